package search

import (
	"slices"

	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/gp"
	"github.com/molf-nn/molf/internal/linalg"
	"github.com/molf-nn/molf/internal/train"
	"github.com/molf-nn/molf/internal/transform"
)

// designTable holds every row, fold after fold, in the form that package gp reads. Matrices have a column for each row.
type designTable struct {
	space gp.Space
	// inputs holds raw values where space.IsRaw, and otherwise features. targets are raw.
	inputs, targets linalg.Dense
	weights         []float64
	samples         []*train.Sample // of each fold, under encode.Clipped
	foldStarts      []int           // and then the row count
}

func (p *Profile) loadDesignTable() (*designTable, error) {
	t := &designTable{foldStarts: []int{0}}
	var unscaled []*train.Sample
	for _, partitions := range p.folds {
		sample, err := p.LoadSample(encode.Clipped, partitions)
		if err != nil {
			return nil, err
		}
		raw, err := p.LoadSample(encode.Unscaled, partitions)
		if err != nil {
			return nil, err
		}
		t.samples, unscaled, t.weights = append(t.samples, sample), append(unscaled, raw), append(t.weights, sample.Weights...)
		t.foldStarts = append(t.foldStarts, len(t.weights))
	}
	joinSamples := func(samples []*train.Sample, getMatrix func(*train.Sample) linalg.Dense) linalg.Dense {
		joined := linalg.New[float64](getMatrix(samples[0]).Rows, len(t.weights))
		for fold, sample := range samples {
			for k := range joined.Rows {
				copy(joined.GetRow(k)[t.foldStarts[fold]:], getMatrix(sample).GetRow(k))
			}
		}
		return joined
	}
	getInputs := func(s *train.Sample) linalg.Dense { return s.Inputs }
	t.inputs, t.targets = joinSamples(t.samples, getInputs), joinSamples(unscaled, func(s *train.Sample) linalg.Dense { return s.Targets })
	t.describeInputs(p.Schema, joinSamples(unscaled, getInputs))
	return t, nil
}

// describeInputs sets the space, and gives the plain numbers their raw values.
func (t *designTable) describeInputs(schema *encode.Schema, raw linalg.Dense) {
	t.space = gp.Space{InputTransforms: make([]*transform.BoxCox, raw.Rows), Groups: make([]int, raw.Rows), IsRaw: make([]bool, raw.Rows)}
	for k, f := range schema.Features {
		_, isIdentity := f.Transform.(transform.Identity)
		if t.space.Groups[k] = f.Input; isIdentity && schema.Inputs[f.Input].Kind != encode.Boolean {
			t.space.Groups[k] = gp.Continuous
		}
		hasMissingValues := false
		for i, v := range raw.GetRow(k) { // both encodings give 0 for a missing value
			hasMissingValues = hasMissingValues || v == 0 && t.inputs.GetElement(k, i) == 0
		}
		if schema.IsPlainNumber(k) && !hasMissingValues {
			t.space.InputTransforms[k], t.space.IsRaw[k] = gp.NewInputTransform(raw.GetRow(k)), true
			copy(t.inputs.GetRow(k), raw.GetRow(k))
		}
	}
}

// splitFolds returns the columns of m that belong to each fold.
func (t *designTable) splitFolds(m linalg.Dense) (parts []linalg.Dense) {
	for fold := range t.samples {
		parts = append(parts, m.SliceBlock(0, m.Rows, t.foldStarts[fold], t.foldStarts[fold+1]))
	}
	return parts
}

// buildDesign returns the design of a target.
func (t *designTable) buildDesign(target int) *gp.Design {
	var folds []int
	for fold, sample := range t.samples {
		folds = append(folds, slices.Repeat([]int{fold}, len(sample.Weights))...)
	}
	return gp.NewDesign(t.space, t.inputs, t.targets.GetRow(target), t.weights, folds)
}
