package evaluator

import "github.com/molf-nn/molf/internal/parallel"

// Evaluator computes sums over one set of rows. It is not safe for concurrent use.
type Evaluator interface {
	// GetInfo describes the rows.
	GetInfo() Info
	// ComputeSums sets sums to the quantities that the request selects.
	ComputeSums(sums *Sums, request *Request)
	// GetMaxSolverOrder returns the largest order of H for which it sets Sums.Solver, or 0.
	GetMaxSolverOrder() int
	// Err returns the first failure. Every sum after it is NaN.
	Err() error
	// Close frees device memory, which invalidates Sums.Solver.
	Close()
}

// Backend creates evaluators on one kind of device. It is safe for concurrent use.
type Backend interface {
	// NewEvaluator returns an evaluator of rows that may use the threads of pool. expectedWork estimates the
	// Cost.Work of the run that it is for.
	NewEvaluator(rows *Rows, pool *parallel.Pool, expectedWork float64) Evaluator
	// GetUsage describes what its evaluators have used so far.
	GetUsage() DeviceUsage
}

// DeviceUsage reports a backend's use of its device.
type DeviceUsage struct {
	Name string // empty if the CPU computed every sum
	Err  error  // the failure after which the CPU took over
}

// GetInfo implements Evaluator for the types that embed Info.
func (info Info) GetInfo() Info { return info }
