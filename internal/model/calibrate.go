package model

import (
	"math"
	"slices"

	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/linalg"
	"github.com/molf-nn/molf/internal/network"
)

// Calibration uses at most maxCalibrationRows rows and, for wide tables, about maxCalibrationCells cells.
const (
	maxCalibrationRows    = 10000
	minCalibrationRows    = 200
	maxTrainingSampleRows = 3000
	maxCalibrationCells   = 1 << 20
	// From minRowsPerWeight training rows for each weight, a network's training errors are within a few percent of its test errors.
	minRowsPerWeight = 40
	foldKeyOffset    = 0x9e3779b97f4a7c15
)

// CalibrationSample holds bounded samples of the validation and training rows of the fold models.
// A row is the fold index, the raw inputs and the raw targets. It is serializable by gob.
type CalibrationSample struct {
	Validation, Training *encode.Sample
	// IsOrdered is true if the validation rows are later than the training rows.
	IsOrdered bool
	// IsDistilled is true if the fold models are right only on their validation rows.
	IsDistilled bool
}

// NewCalibrationSample returns empty samples of rows of a schema. The counts are those of the distinct rows
// that will be added to it and to the samples that it is merged with, so that together they stay near its size.
func NewCalibrationSample(s *encode.Schema, validationRowCount, trainingRowCount int) *CalibrationSample {
	newSample := func(size, rowCount int) *encode.Sample {
		sample := encode.NewSample(size)
		if rowCount > size {
			sample.Limit = math.MaxUint64 / uint64(rowCount) * uint64(size)
		}
		return sample
	}
	size := max(maxCalibrationCells/(max(s.CountFeaturesBeforeRamps(), len(s.Inputs))+s.CountOutputs()), 1)
	return &CalibrationSample{
		Validation: newSample(min(max(size, minCalibrationRows), maxCalibrationRows), validationRowCount),
		Training:   newSample(min(size, maxTrainingSampleRows), trainingRowCount),
	}
}

// AddRow adds a training or validation row of a fold. key is from encode.ComputeRowKeys.
// getRow returns the raw inputs and targets, and is called only if the row is sampled.
func (c *CalibrationSample) AddRow(foldIndex int, isTraining bool, key uint64, weight float64, getRow func() (inputs, targets []float64)) {
	sample := c.Validation
	if isTraining {
		sample = c.Training
	}
	// The offset gives each fold a different sample.
	if key += uint64(foldIndex) * foldKeyOffset; key <= sample.Limit && weight > 0 {
		inputs, targets := getRow()
		sample.Add(encode.SampledRow{Key: key, Weight: weight, Values: slices.Concat([]float64{float64(foldIndex)}, inputs, targets)})
	}
}

// Merge adds the rows of other.
func (c *CalibrationSample) Merge(other *CalibrationSample) {
	c.Validation.Merge(other.Validation)
	c.Training.Merge(other.Training)
}

// calibrationData holds the fold models' predictions for sampled rows. Matrices have a column for each row.
type calibrationData struct {
	x, outputs             linalg.Dense
	variance               linalg.Dense // between ensemble members
	targets                [][]float64  // raw
	weights                []float64
	extrapolationDistances []float64
	binnedFeatures         []binnedFeature // see binFeatures
}

// Calibrate sets a classifier's temperature, or else the intervals and the trends' limits, from
// the validation rows of its fold models. It must precede any other use of m.
func (m *Model) Calibrate(c *CalibrationSample, models []*Model) {
	c.Validation.Compact()
	c.Training.Compact()
	if len(c.Validation.Rows) == 0 {
		return
	}
	models = convertAll(models, func(fold *Model) *Model { // without a temperature or trends
		return New(Parts{Schema: fold.Schema, Ensemble: fold.Ensemble})
	})
	validation := m.evaluateFolds(c.listCalibrationRows(models), models, !m.IsClassifier())
	if m.IsClassifier() {
		m.Temperature = validation.fitTemperature()
		m.compileProgram()
		return
	}
	m.limitTrends(slices.Concat(c.Training.Rows, c.Validation.Rows))
	m.Noise = make([]Noise, len(m.Schema.Targets))
	for j := range m.Noise {
		m.Noise[j] = validation.fitNoise(j, &m.Schema.Targets[j])
	}
	if !c.IsDistilled {
		m.rescaleQuantiles(c, models)
	}
}

// listCalibrationRows returns the validation rows. If the folds of a small regression table leave
// some rows out, and their networks are too small to overfit, it adds those rows from the training sample.
func (c *CalibrationSample) listCalibrationRows(foldModels []*Model) []encode.SampledRow {
	rows, rowsPerFold := slices.Clone(c.Validation.Rows), c.Training.EstimateDistinctCount()/float64(len(foldModels))
	canOverfit := func(fold *Model) bool {
		return fold.Schema.HasEffects() || slices.ContainsFunc(fold.Nets, func(net *network.Net) bool { return float64(minRowsPerWeight*len(net.Weights)) > rowsPerFold })
	}
	if len(foldModels) == 1 || foldModels[0].IsClassifier() || slices.ContainsFunc(foldModels, canOverfit) {
		return rows
	}
	isListed := map[uint64]bool{}
	for i, row := range slices.Concat(rows, c.Training.Rows) {
		key := row.Key - uint64(row.Values[0])*foldKeyOffset
		if i >= len(c.Validation.Rows) && !isListed[key] {
			rows = append(rows, row)
		}
		isListed[key] = true
	}
	return rows
}

// evaluateFolds runs each fold model on its rows. It sets variance only if needsVariance is true.
func (m *Model) evaluateFolds(rows []encode.SampledRow, foldModels []*Model, needsVariance bool) *calibrationData {
	n, inputs, outputs := len(rows), len(m.Schema.Inputs), m.Schema.CountOutputs()
	data := &calibrationData{
		x: linalg.New[float64](m.Schema.CountFeaturesBeforeRamps(), n), outputs: linalg.New[float64](outputs, n),
		variance: linalg.New[float64](outputs, n), targets: NewColumns(len(m.Schema.Targets), n),
	}
	for s, foldModel := range foldModels {
		first, raw := len(data.weights), make([][]float64, inputs)
		for _, row := range rows {
			if row.Values[0] != float64(s) {
				continue
			}
			for i := range raw {
				raw[i] = append(raw[i], row.Values[1+i])
			}
			for j, column := range data.targets {
				column[len(data.weights)] = row.Values[1+inputs+j]
			}
			data.weights, data.extrapolationDistances = append(data.weights, row.Weight), append(data.extrapolationDistances, m.computeExtrapolationDistance(row.Values[1:]))
		}
		foldModel.forEachBlock(raw, func(b *block, start int) {
			start += first
			b.computeOutputs(foldModel.program)
			for o := range outputs {
				copy(data.outputs.GetRow(o)[start:], b.y.GetRow(o))
			}
			for k := range data.x.Rows {
				copy(data.x.GetRow(k)[start:], b.x.GetRow(1+k))
			}
		})
		if !needsVariance {
			continue
		}
		// A single network has no ensemble variance, so use the final model's, as its intervals will.
		if len(foldModel.Nets) == 1 {
			foldModel = m
		}
		foldModel.forEachBlock(raw, func(b *block, start int) {
			b.computeEnsembleVariance(data.variance.SliceBlock(0, outputs, first+start, first+start+b.x.Cols), foldModel)
		})
	}
	return data
}

// logTemperatureStdDev is the prior standard deviation of log T. Without the prior,
// a few correctly classified rows would drive T to 0.
const logTemperatureStdDev = 0.4

// fitTemperature returns the MAP estimate of T in softmax(logits/T), by bisection
// on the derivative of the log posterior with respect to log(1/T).
func (data *calibrationData) fitTemperature() float64 {
	logits, n := data.outputs, len(data.weights)
	p, scratch := linalg.New[float64](logits.Rows, n), make([]float64, n)
	var totalWeight, actual float64
	for i, class := range data.targets[0] {
		if !(class >= 0) {
			data.weights[i] = 0
			continue
		}
		totalWeight += data.weights[i]
		actual += data.weights[i] * logits.GetElement(int(class), i)
	}
	low, high := -2.5, 2.5
	for range 14 {
		middle := (low + high) / 2
		for c := range logits.Rows {
			kernel.ScaleVector(p.GetRow(c), math.Exp(middle), logits.GetRow(c))
		}
		applySoftmaxToColumns(p, scratch)
		var expected float64
		for c := range logits.Rows {
			kernel.MultiplyElements(scratch, p.GetRow(c), logits.GetRow(c))
			expected += kernel.Dot(scratch, data.weights)
		}
		if float64(n)*math.Exp(middle)*(actual-expected) > totalWeight*middle/(logTemperatureStdDev*logTemperatureStdDev) {
			low = middle
		} else {
			high = middle
		}
	}
	return math.Exp(-(low + high) / 2)
}
