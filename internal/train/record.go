package train

import (
	"fmt"

	"github.com/molf-nn/molf/internal/checkpoint"
	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/evaluator"
	"github.com/molf-nn/molf/internal/method"
	"github.com/molf-nn/molf/internal/network"
	"github.com/molf-nn/molf/internal/split"
)

// Run names are stored in checkpoint keys, so their text is frozen. Progress shows them too.
const (
	constantRunName = "a constant"
	sizingRunName   = "sizing by pruning"
)

func formatRunName(s network.Shape) string {
	if s.GetDepth() == 0 {
		return "a linear model"
	}
	return fmt.Sprintf("%s %s units", network.FormatLayers(s.Hidden), s.Activation)
}

// ImportedRun is a run in a checkpoint of the first release.
type ImportedRun struct {
	*Run
	Name     string
	Encoding encode.Encoding
	Training split.Subset
}

// ListImportedRuns returns the runs of the first release's search that no job of this Session has resumed.
func (s *Session) ListImportedRuns() ([]ImportedRun, error) {
	stored, err := s.store.ListUnclaimedRuns()
	runs := make([]ImportedRun, len(stored))
	for i, r := range stored {
		runs[i] = ImportedRun{new(restoreRun(r.Run)), r.Key.Name, encode.Encoding(r.Key.Encoding), r.Key.Subset}
	}
	return runs, err
}

// buildRecord converts a run to its stored form.
func (r *Run) buildRecord() *checkpoint.RunRecord {
	record := &checkpoint.RunRecord{
		State: checkpoint.StateRecord{
			Point: checkpoint.PointRecord{
				Net: checkpoint.NewNetRecord(r.Net), Error: r.Error, Factors: checkpoint.NewMatrixRecords(r.Factors), Gradient: r.Gradient,
			},
			Prior: buildPriorRecord(r.Prior), Groups: r.Groups, Single: r.Float32,
		},
		Best: checkpoint.NewNetRecord(r.Best), BestPrior: buildPriorRecord(r.BestPrior),
		Score: r.Score, BestIteration: r.BestIteration, LastGain: r.LastImprovedIteration,
		Spent: checkpoint.CostRecord{Multiplies: r.Spent.Multiplies, Work: r.Spent.Work}, Stop: string(r.Stop),
	}
	for _, i := range r.History {
		record.History = append(record.History, checkpoint.IterationRecord{Error: i.Error, Multiplies: i.Multiplies, Seconds: i.Seconds, Groups: i.Groups})
	}
	return record
}

// restoreRun is the inverse of buildRecord.
func restoreRun(record *checkpoint.RunRecord) Run {
	state, point := record.State, record.State.Point
	r := Run{
		Net: point.Net.BuildNet(), Error: point.Error, Factors: checkpoint.BuildMatrices(point.Factors), Gradient: point.Gradient,
		Prior: restorePrior(state.Prior), Groups: state.Groups, Float32: state.Single,
		Best: record.Best.BuildNet(), BestPrior: restorePrior(record.BestPrior),
		Score: record.Score, BestIteration: record.BestIteration, LastImprovedIteration: record.LastGain,
		Spent: evaluator.Cost{Multiplies: record.Spent.Multiplies, Work: record.Spent.Work}, Stop: Stop(record.Stop),
	}
	for _, i := range record.History {
		r.History = append(r.History, Iteration{Error: i.Error, Multiplies: i.Multiplies, Seconds: i.Seconds, Groups: i.Groups})
	}
	return r
}

func buildPriorRecord(p method.Prior) checkpoint.PriorRecord {
	return checkpoint.PriorRecord{Decay: p.Decay, Centre: p.Centre, Warmth: p.AnnealedDecay, WarmFrom: p.AnnealedStartIndex, Frozen: p.FrozenWeightCount, SlopeWeight: p.SlopeWeight}
}

func restorePrior(r checkpoint.PriorRecord) method.Prior {
	return method.Prior{Decay: r.Decay, Centre: r.Centre, AnnealedDecay: r.Warmth, AnnealedStartIndex: r.WarmFrom, FrozenWeightCount: r.Frozen, SlopeWeight: r.SlopeWeight}
}
