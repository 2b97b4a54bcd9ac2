package fit

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/model"
	"github.com/molf-nn/molf/internal/network"
	"github.com/molf-nn/molf/internal/score"
)

// buildInitialEnsemble returns the networks from which a warm start trains, and towards which its decay pulls.
// They are those of the initial model, with an offset for each new category and, in a recalibration, a gain.
func (s *trainingSet) buildInitialEnsemble(ctx context.Context) (*network.Ensemble, error) {
	init, schema, training := s.options.Init, s.getSchema(), s.options.Training
	ensemble := convertEnsemble(init, schema)
	if s.isClassification || training.Plain || s.preparationVersion == 1 || !training.OutputOnly && len(schema.Features) == len(init.Schema.Features) {
		return ensemble, nil
	}
	models := score.ResidualModels(score.SelectAllRows(model.New(model.Parts{Schema: schema, Ensemble: *ensemble}), false))
	sample, err := models.SampleResiduals(ctx, s.data.Source, schema)
	if err != nil {
		return nil, err
	}
	newFeatures := schema.Features[len(init.Schema.Features):]
	for j := range schema.Targets {
		target := &schema.Targets[j]
		// The last element holds the rows that have no new category.
		pointsByFeature := make([]calibrationPoints, len(newFeatures)+1)
		for _, sampled := range sample {
			row := &sampled.Values
			k := slices.IndexFunc(newFeatures, func(f encode.Feature) bool { return f.ComputeValue(row.Inputs[f.Input]) != 0 })
			if k < 0 {
				k = len(newFeatures)
			}
			values := []float64{row.Targets[j] - row.Residuals[j], row.Targets[j]}
			if target.EncodeValues(values, values, 0); !row.IsExcluded[j] && !math.IsNaN(values[1]-values[0]) {
				p := &pointsByFeature[k]
				p.outputs, p.residuals, p.weights = append(p.outputs, values[0]), append(p.residuals, values[1]-values[0]), append(p.weights, sampled.Weight)
			}
		}
		known, gain := pointsByFeature[len(newFeatures)], 1.0
		if training.OutputOnly && target.Scale != 0 {
			gain = known.estimateGain(init.Errors[j] / target.ComputeRawScale())
		}
		offset := known.computeOffset(gain)
		for _, net := range ensemble.Nets {
			weights := net.GetOutputLayer().GetRow(j)
			kernel.ScaleVector(weights, gain, weights)
			weights[0] += offset
			for k, f := range newFeatures {
				if points := pointsByFeature[k]; points.weights != nil {
					weights[1+len(init.Schema.Features)+k] = (points.computeOffset(gain) - offset) / f.Gain
				}
			}
		}
	}
	return ensemble, nil
}

// calibrationPoints holds a model's outputs and residuals on new rows, in encoded units.
type calibrationPoints struct{ outputs, residuals, weights []float64 }

// computeOffset returns the mean of target − gain·output, or 0 if there is no point.
func (p calibrationPoints) computeOffset(gain float64) float64 {
	if p.weights == nil {
		return 0
	}
	return stat.Mean(p.residuals, p.weights) + (1-gain)*stat.Mean(p.outputs, p.weights)
}

// estimateGain returns 1 + b for the slope b of the residuals against the outputs. b is shrunk by the
// factor τ²/(τ² + SE²), where τ² = b² − SE² estimates its prior variance, and is at most 1.
// minNoise bounds the noise from below, since a few points can be collinear by chance.
func (p calibrationPoints) estimateGain(minNoise float64) float64 {
	n := float64(len(p.weights))
	if n < 2 {
		return 1
	}
	offset, slope := stat.LinearRegression(p.outputs, p.residuals, p.weights, false)
	squaredErrors := make([]float64, len(p.weights))
	for i, output := range p.outputs {
		residual := p.residuals[i] - offset - slope*output
		squaredErrors[i] = residual * residual
	}
	noiseVariance := max(minNoise*minNoise, stat.Mean(squaredErrors, p.weights)*n/max(n-2, 1))
	slopeVariance := noiseVariance / (n * stat.PopVariance(p.outputs, p.weights))
	if priorVariance := min(slope*slope-slopeVariance, 1); priorVariance > 0 {
		return 1 + slope*priorVariance/(priorVariance+slopeVariance)
	}
	return 1
}

// convertEnsemble returns copies of the networks of m that make the same predictions under an extension of its schema.
func convertEnsemble(m *model.Model, schema *encode.Schema) *network.Ensemble {
	featureIndices, outputIndices := make([]int, len(m.Schema.Features)), make([]int, m.Schema.CountOutputs())
	for k := range featureIndices {
		featureIndices[k] = k
	}
	for o := range outputIndices {
		if outputIndices[o] = o; m.IsClassifier() {
			outputIndices[o] = slices.Index(schema.GetClasses(), m.Schema.GetClasses()[o])
		}
	}
	expanded := m.ExpandBasis()
	ensemble := &network.Ensemble{Weights: slices.Clone(expanded.Weights)}
	for k, original := range expanded.Nets {
		net := original.ExpandInputs(featureIndices, len(schema.Features)).ExpandOutputs(outputIndices, schema.CountOutputs())
		for j, target := range schema.Targets {
			if originalScale := m.Schema.Targets[j].Scale; originalScale != target.Scale {
				row := net.GetOutputLayer().GetRow(j)
				kernel.ScaleVector(row, originalScale/target.Scale, row)
			}
		}
		if m.Weights != nil && net.Outputs > original.Outputs { // a network has one weight in all classes
			ensemble.Weights[k] = slices.Repeat(m.Weights[k][:1], net.Outputs)
		}
		ensemble.Nets = append(ensemble.Nets, net)
	}
	return ensemble
}
