package checkpoint

import (
	"github.com/molf-nn/molf/internal/linalg"
	"github.com/molf-nn/molf/internal/network"
)

// The record types are the stored format. gob matches fields by name and decodes an
// absent field as zero, so a field here is never renamed, retyped or removed.

// RunRecord is the state of one training run. The method's record follows it.
type RunRecord struct {
	State         StateRecord
	Best          *NetRecord
	BestPrior     PriorRecord
	Score         float64
	BestIteration int
	LastGain      int // the last iteration that improved Score
	History       []IterationRecord
	Spent         CostRecord
	Stop          string
}

// StateRecord is the optimizer state that all methods share.
type StateRecord struct {
	Point  PointRecord
	Prior  PriorRecord
	Groups int
	Single bool // the sums are computed in float32
}

// PointRecord is the current iterate.
type PointRecord struct {
	Net      *NetRecord
	Error    float64
	Factors  []MatrixRecord
	Gradient []float64
}

// PriorRecord is the L2 penalty.
type PriorRecord struct {
	Decay, Centre []float64
	Warmth        float64 // the annealed decay
	WarmFrom      int     // the first weight index that Warmth applies to
	Frozen        int
	SlopeWeight   float64
}

// IterationRecord is one entry of a run's history.
type IterationRecord struct {
	Error, Multiplies, Seconds float64
	Groups                     int
}

// CostRecord is counted work.
type CostRecord struct{ Multiplies, Work float64 }

// MatrixRecord is a row-major matrix.
type MatrixRecord struct {
	Rows, Cols, Stride int
	Data               []float64
}

// NetRecord is a network.
type NetRecord struct {
	Shape   ShapeRecord
	Weights []float64
}

// ShapeRecord is the layout of a network.
type ShapeRecord struct {
	Inputs     int
	Hidden     []int
	Outputs    int
	Activation string
}

// TrustRecord is the Levenberg-Marquardt damping.
type TrustRecord struct{ Damping float64 }

// LBFGSRecord is the state of L-BFGS.
type LBFGSRecord struct{ Secants SecantsRecord }

// SecantsRecord holds the steps and their gradient differences.
type SecantsRecord struct{ Steps, Falls [][]float64 }

// ConjugateGradientRecord is the state of CG and, with Scale, of SCG.
type ConjugateGradientRecord struct {
	Conjugate DirectionRecord
	Scale     float64
}

// DirectionRecord is a search direction and the gradient that it was computed from.
type DirectionRecord struct{ Direction, Last []float64 }

// LMRecord is the state of Levenberg-Marquardt.
type LMRecord struct {
	Trust TrustRecord
	Scale float64
}

// OLLRecord is the state of OLL.
type OLLRecord struct{ Mu float64 }

// TwoStageRecord is the state of Adapt-MOLF and the other OWO methods.
type TwoStageRecord struct {
	Iteration, Groups int
	GainPerMultiply   float64
	Trust             TrustRecord
	Scale             float64
}

// ProjectedRecord is the state of the variable projection method.
type ProjectedRecord struct {
	Iteration                  int
	Trust                      TrustRecord
	Scale, Theta, Sample, Next float64
	Last                       []float64
	Fallback                   LBFGSRecord
}

// AdamRecord is the state of Adam.
type AdamRecord struct {
	Epoch, Updates  int
	Mean, Square    []float64
	Halvings, Stall int
	Lowest          float64
}

// NewNetRecord returns the record of net, which shares its weights.
func NewNetRecord(net *network.Net) *NetRecord {
	return &NetRecord{ShapeRecord{net.Inputs, net.Hidden, net.Outputs, string(net.Activation)}, net.Weights}
}

// BuildNet returns the stored network.
func (r *NetRecord) BuildNet() *network.Net {
	s := r.Shape
	return &network.Net{Inputs: s.Inputs, Hidden: s.Hidden, Outputs: s.Outputs, Activation: network.Activation(s.Activation), Weights: r.Weights}
}

// NewMatrixRecords returns the records of matrices, which share their data.
func NewMatrixRecords(matrices []linalg.Dense) (records []MatrixRecord) {
	for _, m := range matrices {
		records = append(records, MatrixRecord{m.Rows, m.Cols, m.Stride, m.Data})
	}
	return records
}

// BuildMatrices returns the stored matrices.
func BuildMatrices(records []MatrixRecord) (matrices []linalg.Dense) {
	for _, r := range records {
		matrices = append(matrices, linalg.Dense{Rows: r.Rows, Cols: r.Cols, Stride: r.Stride, Data: r.Data})
	}
	return matrices
}

// ConstrainedLMRecord is the state of method.ConstrainedLM.
type ConstrainedLMRecord struct {
	Damping   float64
	StepCount int
}

// EmbeddingRecord is the state of embedding.Trainer.
type EmbeddingRecord struct {
	UpdateCount                                 int
	Weights, Average, FirstMoment, SecondMoment []float32
}
