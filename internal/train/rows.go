package train

import (
	"errors"

	"github.com/molf-nn/molf/internal/cluster"
	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/evaluator"
	"github.com/molf-nn/molf/internal/linalg"
	"github.com/molf-nn/molf/internal/parallel"
	"github.com/molf-nn/molf/internal/split"
)

var errNoRows = errors.New("there are no rows to train on")

// builderBytes is the approximate working memory of an evaluator.Builder.
const builderBytes = 20 << 20

// selection specifies rows to load.
type selection struct {
	Encoding encode.Encoding
	split.Subset
	// SampleFactor, if not 0, also collects a Sample of the rows whose key is a multiple of it.
	SampleFactor uint64
	// IsSampleOnly loads no rows but the sample.
	IsSampleOnly bool
	Inputs       []int // nil selects all
	// IsDistilled replaces the rows by Session.distilledBatch, which only rank 0 has.
	IsDistilled bool
}

// rowSet is the loaded rows of a selection.
type rowSet struct {
	*evaluator.Rows
	selection selection
	sample    *Sample
	id        int
	byteCount int64 // in memory
}

// loadRows loads a selection on every rank, and whitens it if w is not nil.
func (s *Session) loadRows(selected selection, w *whitening) (*rowSet, error) {
	if err := s.broadcastCommand(command{Opcode: opLoadRows, Selection: selected}); err != nil {
		return nil, err
	}
	rows, err := s.loadLocalRows(selected)
	if err == nil && w != nil {
		err = s.transformInputs(rows, w.getMatrix())
	}
	return rows, err
}

// loadLocalRows is one rank's part of loadRows.
func (s *Session) loadLocalRows(selected selection) (*rowSet, error) {
	data := columnSubset{Data: s.Data, inputs: selected.Inputs}
	inputCount, outputCount := data.GetDimensions(selected.Encoding)
	memory := s.getFreeMemory()
	builder := evaluator.NewBuilder(inputCount, outputCount, s.IsClassification, memory, s.Pool, s.Data.CountRows())
	sampled := sampleBuilder{Columns: make([][]float64, inputCount+outputCount)}
	var readErr error
	if !selected.IsDistilled {
		readErr = data.VisitBatches(selected.Encoding, selected.Subset, func(batch evaluator.Batch) {
			if sampled.addBatch(batch, selected.SampleFactor); !selected.IsSampleOnly {
				builder.AddBatch(batch)
			}
		})
	} else if s.distilledBatch != nil {
		builder.AddBatch(*s.distilledBatch)
	}
	loaded, err := builder.BuildRows()
	rows := &rowSet{Rows: loaded, selection: selected, byteCount: min(memory, 8*int64(loaded.RowCount)*int64(2+inputCount+outputCount))}
	s.mutex.Lock()
	rows.id, s.rowSets = len(s.rowSets), append(s.rowSets, rows)
	s.mutex.Unlock()
	if err := cluster.SynchronizeError(s.Peers, errors.Join(readErr, err)); err != nil {
		return nil, err
	}
	type rankSummary struct {
		Info    evaluator.Info
		Sampled sampleBuilder
	}
	summaries, err := cluster.AllGather(s.Peers, rankSummary{rows.Info, sampled})
	if err != nil {
		return nil, err
	}
	rows.Info, sampled = summaries[0].Info, summaries[0].Sampled
	for _, rank := range summaries[1:] {
		rows.RowCount += rank.Info.RowCount
		rows.SegmentCount = max(rows.SegmentCount, rank.Info.SegmentCount)
		rows.HasMissingTargets = rows.HasMissingTargets || rank.Info.HasMissingTargets
		sampled.appendRows(rank.Sampled)
	}
	if selected.SampleFactor != 0 {
		rows.sample = sampled.buildSample(inputCount)
	}
	return rows, nil
}

// getFreeMemory returns the bytes that are left for more rows.
func (s *Session) getFreeMemory() int64 {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	free := s.Memory - s.reservedBytes - builderBytes
	for _, rows := range s.rowSets {
		free -= rows.byteCount
	}
	return max(free, 0)
}

func (s *Session) transformInputs(rows *rowSet, matrix linalg.Dense) error {
	if err := s.broadcastCommand(command{Opcode: opTransformInputs, RowSetID: rows.id, Matrix: matrix}); err != nil {
		return err
	}
	return cluster.SynchronizeError(s.Peers, rows.TransformInputs(s.Pool, matrix))
}

// releaseRows frees row sets on every rank. A failure loses no data, so it is ignored.
func (s *Session) releaseRows(rowSets ...*rowSet) {
	for _, rows := range rowSets {
		if rows != nil {
			_ = s.broadcastCommand(command{Opcode: opReleaseRows, RowSetID: rows.id})
			s.releaseLocalRows(rows)
		}
	}
}

func (s *Session) releaseLocalRows(rows *rowSet) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	_ = rows.Close()
	rows.byteCount, rows.sample = 0, nil
}

func (s *Session) closeRowSets() {
	for _, rows := range s.rowSets {
		s.releaseLocalRows(rows)
	}
}

func (s *Session) newEvaluator(rows *rowSet, threads *parallel.Pool, expectedWork float64) evaluator.Evaluator {
	if s.Backend != nil && s.Peers == nil {
		return s.Backend.NewEvaluator(rows.Rows, threads, expectedWork)
	}
	return s.newCPUEvaluator(rows, threads)
}

func (s *Session) newCPUEvaluator(rows *rowSet, threads *parallel.Pool) *evaluator.CPU {
	cpu := &evaluator.CPU{Rows: rows.Rows, Pool: threads}
	if s.Peers != nil {
		cpu.Peers = remoteRows{s, rows.id}
	}
	return cpu
}

// computeSums runs a single sweep, which would not repay copying the rows to a device.
func (s *Session) computeSums(rows *rowSet, threads *parallel.Pool, request *evaluator.Request) (*evaluator.Sums, error) {
	e, sums := s.newCPUEvaluator(rows, threads), new(evaluator.Sums)
	e.ComputeSums(sums, request)
	return sums, e.Err()
}
