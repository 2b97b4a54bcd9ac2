package train

import (
	"time"

	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/split"
)

// LoadSample returns every distinct row of the partitions, from all ranks.
func (s *Session) LoadSample(e encode.Encoding, partitions split.PartitionMask) (*Sample, error) {
	rows, err := s.loadRows(selection{Encoding: e, Partitions: partitions, SubsampleFactor: 1, SampleFactor: 1, IsSampleOnly: true}, nil)
	if err != nil {
		return nil, err
	}
	defer s.releaseRows(rows)
	return rows.sample, nil
}

// GetElapsedTime returns the time since the session began.
func (s *Session) GetElapsedTime() time.Duration { return time.Since(s.startTime) }

// ReportStage calls Progress for a stage that has no iterations, and returns its record.
func (s *Session) ReportStage(stage string, trainingError float64) Iteration {
	iteration := Iteration{Error: trainingError, Seconds: s.GetElapsedTime().Seconds()}
	s.reportIteration(stage, iteration, 0)
	return iteration
}
