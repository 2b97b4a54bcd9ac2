package fit

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/molf-nn/molf/internal/checkpoint"
	"github.com/molf-nn/molf/internal/dataset"
	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/method"
	"github.com/molf-nn/molf/internal/network"
	"github.com/molf-nn/molf/internal/split"
	"github.com/molf-nn/molf/internal/train"
	"github.com/molf-nn/molf/internal/usage"
)

// Limits on a fit with slopes or monotone inputs, which holds its rows in memory, and a dense Jacobian for each target.
const (
	maxKnowledgeTargets = 16
	maxKnowledgeRows    = 50000
	maxKnowledgeCells   = 1 << 22
)

// validateKnowledge rejects the options under which slopes would be ignored, or monotonicity lost.
func validateKnowledge(spec dataset.Spec, roles *dataset.ColumnRoles, options Options, isClassification bool) error {
	if init := options.Init; init != nil {
		if i := slices.IndexFunc(init.Schema.Inputs, func(in encode.Input) bool { return in.MonotoneSign != 0 }); i >= 0 {
			return usage.Errorf("Init is monotone in %q, which further training would not preserve; fit a new model", init.Schema.Inputs[i].Name)
		}
	}
	var conflict string
	switch training := options.Training; {
	case !spec.Slopes && len(spec.Increasing)+len(spec.Decreasing) == 0:
		return nil
	case options.Init != nil:
		conflict = "Init"
	case isClassification:
		conflict = "classes; set Task to regress for a true/false target"
	case training.Plain:
		conflict = "Plain"
	case !training.IsAutoMethod():
		conflict = fmt.Sprintf("Method %q", training.Method)
	case training.Activation != "" && training.Activation != network.Tanh:
		conflict = fmt.Sprintf("Activation %q", training.Activation)
	case len(roles.Targets) > maxKnowledgeTargets:
		conflict = fmt.Sprintf("more than %d targets, got %d", maxKnowledgeTargets, len(roles.Targets))
	default:
		return nil
	}
	return usage.Errorf("Slopes, Increasing and Decreasing cannot be combined with %s", conflict)
}

// markMonotoneInputs records the constraints in the inputs of schema.
func (d *preparedDataset) markMonotoneInputs(schema *encode.Schema) {
	for i := range schema.Inputs {
		schema.Inputs[i].MonotoneSign = d.knowledge.Signs[schema.Inputs[i].GetColumnName()]
	}
}

// buildKnowledge encodes the slopes and the constraints, or returns nil if there are none. Under its
// encodings, a numeric input has one increasing feature, and perhaps a missing-value indicator.
func (s *trainingSet) buildKnowledge(ctx context.Context) (*train.Knowledge, error) {
	if s.knowledge.IsEmpty() {
		return nil, nil
	}
	k := &train.Knowledge{Encoding: encode.Clipped}
	if s.data.Source.Ordered { // later rows lie outside the training range
		k.Encoding = encode.Linear
	}
	schema, featureByInput := s.data.GetSchema(k.Encoding), map[string]int{}
	k.Signs = make([]float64, len(schema.Features))
	for index, f := range schema.Features {
		if in := schema.Inputs[f.Input]; !f.IsMissingIndicator() {
			k.Signs[index], featureByInput[in.Name] = float64(in.MonotoneSign), index
		}
	}
	for j := range schema.Targets {
		k.Quantities = append(k.Quantities, method.Quantity{Output: j, Input: method.NoInput})
	}
	var slopeColumns []int
	for _, slope := range s.knowledge.Slopes {
		output := slices.IndexFunc(schema.Targets, func(t encode.Target) bool { return t.Name == slope.Target })
		if feature, isUsed := featureByInput[slope.Input]; isUsed && schema.Targets[output].Scale != 0 {
			k.Quantities, slopeColumns = append(k.Quantities, method.Quantity{Output: output, Input: feature}), append(slopeColumns, slope.Index)
		}
	}
	var schemaByPartition [split.PartitionCount]*encode.Schema // a row's features must not depend on its own target
	for partition := range schemaByPartition {
		schemaByPartition[partition] = s.data.CrossFitting.BuildFoldSchema(schema, 1<<partition)
	}
	featureCount := len(schema.Features)
	maxRowCount := min(maxKnowledgeRows, maxKnowledgeCells/(featureCount+len(k.Quantities)))
	rows, err := sampleRows(ctx, s.data.Source, maxRowCount, func(batch *dataset.Batch, row int) []float64 {
		values := make([]float64, featureCount, featureCount+len(k.Quantities)+1)
		inputs, targets := batch.CopyRow(row)
		schemaByPartition[batch.Partitions[row]].EncodeRow(values, inputs)
		for j := range targets {
			schema.Targets[j].EncodeValues(targets[j:j+1], targets[j:j+1], j)
		}
		values = append(values, targets...)
		for i, q := range k.Quantities[len(targets):] {
			f := &schema.Features[q.Input]
			slope := batch.GetCell(row, slopeColumns[i]) / schema.Targets[q.Output].Scale / f.ComputeDerivative(inputs[f.Input])
			// A missing input has no derivative, a clipped one has almost none, and an outlier's row is suspect.
			if math.IsInf(slope, 0) || f.LinearRange.ComputeDistance(values[q.Input]) > 0 || math.IsNaN(targets[q.Output]) {
				slope = math.NaN()
			}
			values = append(values, slope)
		}
		return append(values, float64(batch.Partitions[row]))
	})
	for _, row := range rows {
		last := len(row.Values) - 1
		k.Rows = append(k.Rows, train.ObservedRow{Features: row.Values[:featureCount], Values: row.Values[featureCount:last], Weight: row.Weight, Partition: int(row.Values[last])})
	}
	return k, err
}

// listKnowledgeProperties returns the part of a checkpoint's fingerprint that describes the slopes and the constraints.
func (s *trainingSet) listKnowledgeProperties(ctx context.Context) ([]checkpoint.Property, error) {
	const none = "none"
	monotone, slopes := checkpoint.Property{Name: "monotone inputs", Value: none, Default: none}, checkpoint.Property{Name: "the slopes", Value: none, Default: none, IsDigest: true}
	if len(s.knowledge.Signs) > 0 {
		monotone.Value = fmt.Sprint(s.knowledge.Signs)
	}
	if len(s.knowledge.Slopes) == 0 {
		return []checkpoint.Property{monotone, slopes}, nil
	}
	k, err := s.buildKnowledge(ctx)
	if err != nil {
		return nil, err
	}
	var hash uint64
	for _, row := range k.Rows {
		for i, v := range row.Values {
			if !math.IsNaN(v) {
				hash = split.MixHash(split.MixHash(hash, uint64(k.Quantities[i].Input)), math.Float64bits(v))
			}
		}
	}
	slopes.Value = fmt.Sprintf("%016x", hash)
	return []checkpoint.Property{monotone, slopes}, nil
}
