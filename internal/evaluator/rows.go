// Package evaluator computes the error, its gradient and its curvature in sweeps: single passes over the
// rows. It is the only code that reads rows during training, so it encapsulates threads, tables larger than
// memory and clusters.
//
// With J the Jacobian of the outputs, r the residuals and N the rows' total
// weight, the sums describe the Gauss-Newton model
//
//	E(w+d) ≈ E − 2·Gᵀd + dᵀHd,  E = rᵀr/N,  G = Jᵀr/N,  H = JᵀJ/N
//
// For classification E is the deviance, twice the cross-entropy, which preserves that form.
package evaluator

import (
	"cmp"
	"sync"

	"github.com/molf-nn/molf/internal/linalg"
	"github.com/molf-nn/molf/internal/parallel"
	"github.com/molf-nn/molf/internal/spool"
)

const (
	// BlockRows is the maximum number of rows that a thread processes at once.
	BlockRows = 256
	// SegmentRows is the maximum number of rows in a minibatch segment.
	SegmentRows = 32
)

// Info describes rows without holding them. In a cluster it covers the rows of all ranks.
type Info struct {
	Inputs, Outputs   int
	IsClassification  bool // the targets are one-hot, and the outputs are logits
	HasMissingTargets bool // some targets are missing
	RowCount          int  // distinct rows
	SegmentCount      int  // minibatch segments; in a cluster, the maximum over ranks
}

// Rows is a numeric table, stored in blocks of pseudo-randomly assigned rows.
type Rows struct {
	Info
	// IsWeighted is true if the weight of some local row is not 1.
	IsWeighted bool

	store *spool.Spool
	// A full sweep reads blocks in storage order, which is sequential on disk. Minibatches use shuffledBlocks.
	blocks, shuffledBlocks []block

	segmentsOnce      sync.Once
	minibatchSegments []segment

	replicaMutex sync.Mutex
	replica      Replica
}

// Replica is a copy of rows in a device's memory.
type Replica interface{ Release() }

// block describes one record of the spool. The record is column-major: the square roots of the row weights,
// each input, each target, and the sample positions in increasing order.
type block struct {
	recordIndex, rowCount    int32
	isWeighted               bool // some weight is not 1
	minPosition, maxPosition float64
}

// segment is the rows [from, to) of a block.
type segment struct {
	block
	from, to int32
}

// Close frees the rows.
func (r *Rows) Close() error {
	r.releaseReplica()
	return r.store.Close()
}

// GetReplica returns the result of create, which it caches until the rows change or are closed.
func (r *Rows) GetReplica(create func() Replica) Replica {
	r.replicaMutex.Lock()
	defer r.replicaMutex.Unlock()
	if r.replica == nil {
		r.replica = create()
	}
	return r.replica
}

func (r *Rows) releaseReplica() {
	if r.replica != nil {
		r.replica.Release()
		r.replica = nil
	}
}

// CountBlocks returns the number of blocks.
func (r *Rows) CountBlocks() int { return len(r.blocks) }

// GetBlockSize returns the number of rows in a block, and the number of values in its record.
func (r *Rows) GetBlockSize(index int) (rowCount, valueCount int) {
	rowCount = int(r.blocks[index].rowCount)
	return rowCount, rowCount * (2 + r.Inputs + r.Outputs)
}

// ReadBlock returns a block's record. buffer is reused for records that were spilled to disk.
func (r *Rows) ReadBlock(index int, buffer *[]float64) (linalg.Dense, error) {
	values, err := r.store.ReadRecord(index, *buffer)
	if err != nil {
		return linalg.Dense{}, err
	}
	if !r.store.IsInMemory(index) {
		*buffer = values
	}
	return linalg.NewView(2+r.Inputs+r.Outputs, int(r.blocks[index].rowCount), values), nil
}

// getMinibatchSegment returns segment i modulo the number of segments.
func (r *Rows) getMinibatchSegment(i int32) segment {
	r.segmentsOnce.Do(func() {
		for _, b := range r.shuffledBlocks {
			for from := int32(0); from < b.rowCount; from += SegmentRows {
				r.minibatchSegments = append(r.minibatchSegments, segment{b, from, min(from+SegmentRows, b.rowCount)})
			}
		}
	})
	return r.minibatchSegments[int(i)%len(r.minibatchSegments)]
}

// TransformInputs replaces each row's inputs x by transform·[1, x]. transform has a row for each input.
func (r *Rows) TransformInputs(pool *parallel.Pool, transform linalg.Dense) error {
	r.releaseReplica()
	errs := make([]error, min(pool.CountThreads(), linalg.CeilDiv(len(r.blocks), chunkCountMultiple)))
	pool.RunTasks(len(errs), func(_, task int) {
		errs[task] = r.transformBlocks(transform, task*len(r.blocks)/len(errs), (task+1)*len(r.blocks)/len(errs))
	})
	return cmp.Or(errs...)
}

// transformBlocks is TransformInputs for the blocks [from, to).
func (r *Rows) transformBlocks(transform linalg.Dense, from, to int) error {
	var buffer []float64
	original := linalg.New[float64](1+r.Inputs, BlockRows)
	for i := range original.GetRow(0) {
		original.SetElement(0, i, 1)
	}
	for index := from; index < to; index++ {
		record, err := r.ReadBlock(index, &buffer)
		if err != nil {
			return err
		}
		original.Cols = record.Cols
		for n := 1; n <= r.Inputs; n++ {
			copy(original.GetRow(n), record.GetRow(n))
		}
		linalg.MultiplyMatrices(record.SliceRows(1, 1+r.Inputs), transform, original)
		if err := r.store.ReplaceRecord(index, record.Data); err != nil {
			return err
		}
	}
	return nil
}
