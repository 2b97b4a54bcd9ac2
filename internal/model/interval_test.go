package model_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/model"
	"github.com/molf-nn/molf/internal/model/modeltest"
	"github.com/molf-nn/molf/internal/network"
)

var twoNets = []modeltest.Layers{{Activation: network.Tanh, Hidden: []int{4}}, {}}

// calibrateModel calibrates m on rows, with targets that generateTargets derives from its predictions.
func calibrateModel(m *model.Model, rows [][]float64, generateTargets func(row, results []float64) []float64) {
	uncalibrated := m.BuildFoldModel(m.Schema, m.Ensemble)
	sample, results := model.NewCalibrationSample(m.Schema, 0, 0), make([]float64, m.Schema.CountOutputs())
	for i, row := range rows {
		uncalibrated.PredictRow(results, row)
		targets := generateTargets(row, results)
		sample.AddRow(0, false, uint64(i), 1, func() (_, _ []float64) { return row, targets })
	}
	m.Calibrate(sample, []*model.Model{uncalibrated})
}

func computeHalfWidths(m *model.Model, rows [][]float64, level float64) []float64 {
	halfWidths := model.NewColumns(len(m.Schema.Targets), len(rows))
	m.ComputeHalfWidths(halfWidths, transposeRows(rows), level)
	return halfWidths[0]
}

// The noise has heavy tails, and is ten times as large at one end of the first input as at the other.
func TestIntervalsCoverHeteroscedasticNoise(t *testing.T) {
	m, random := modeltest.NewNumericTable(3, 1).BuildModel(encode.Clipped, twoNets[0]), rand.New(rand.NewPCG(1, 2))
	noise := func(row []float64) float64 {
		return math.Pow(10, row[0]) * random.ExpFloat64() * float64(2*random.IntN(2)-1)
	}
	rows := modeltest.GenerateRows(m.Schema, 12000, false)
	calibrateModel(m, rows[:3000], func(row, results []float64) []float64 { return []float64{results[0] + noise(row)} })
	rows = rows[3000:]
	for level, tolerance := range map[float64]float64{0.5: 0.06, 0.9: 0.035, 0.99: 0.01} {
		var covered, counts [3]float64 // by thirds of the first input
		for i, halfWidth := range computeHalfWidths(m, rows, level) {
			third := int(3 * rows[i][0])
			if counts[third]++; math.Abs(noise(rows[i])) <= halfWidth {
				covered[third]++
			}
		}
		for third := range counts {
			if coverage := covered[third] / counts[third]; math.Abs(coverage-level) > tolerance {
				t.Errorf("intervals at %v cover %.3f in third %d", level, coverage, third)
			}
		}
	}
}

func TestIntervalsCoverEachRegionOfUnevenNoise(t *testing.T) {
	selectNoise := func(isNoisy bool) float64 { return map[bool]float64{false: 0.1, true: 1}[isNoisy] }
	for name, computeStdDev := range map[string]func(x float64) float64{
		"constant":    func(float64) float64 { return 1 },
		"peak":        func(x float64) float64 { return 0.02 + math.Exp(-(x-0.5)*(x-0.5)/0.0144) },
		"periodic":    func(x float64) float64 { return 1.1 + math.Sin(6*math.Pi*x) },
		"step":        func(x float64) float64 { return selectNoise(x > 0.8) },
		"square wave": func(x float64) float64 { return selectNoise(int(10*x)%2 == 1) },
	} {
		const regionCount, seedCount, calibrationRowCount = 10, 5, 1000
		var covered, counts [regionCount]float64
		for seed := range uint64(seedCount) {
			m, random := modeltest.NewNumericTable(3, 1).BuildModel(encode.Clipped, twoNets[0]), rand.New(rand.NewPCG(seed, 2))
			rows := modeltest.GenerateRows(m.Schema, 4000, false)
			calibrateModel(m, rows[:calibrationRowCount], func(row, results []float64) []float64 {
				return []float64{results[0] + computeStdDev(row[0])*random.NormFloat64()}
			})
			rows = rows[calibrationRowCount:]
			for i, halfWidth := range computeHalfWidths(m, rows, 0.9) {
				region := int(regionCount * rows[i][0])
				covered[region] += math.Erf(halfWidth / computeStdDev(rows[i][0]) / math.Sqrt2)
				counts[region]++
			}
		}
		if coverage := floats.Sum(covered[:]) / floats.Sum(counts[:]); math.Abs(coverage-0.9) > 0.015 {
			t.Errorf("%s: coverage is %.3f, expected 0.9", name, coverage)
		}
		floats.Div(covered[:], counts[:])
		if floats.Min(covered[:]) < 0.75 {
			t.Errorf("%s: coverage by region is %.3f, expected at least 0.75 in each", name, covered)
		}
	}
}

func TestIntervalsWidenWithExtrapolationAndImputation(t *testing.T) {
	table := modeltest.NewNumericTable(3, 1)
	table.Columns[0][5] = math.NaN() // one missing value is too few to calibrate its error
	m, random := table.BuildModel(encode.Clipped, twoNets[0]), rand.New(rand.NewPCG(1, 2))
	calibrateModel(m, modeltest.GenerateRows(m.Schema, 500, false), func(_, results []float64) []float64 {
		return []float64{results[0] + 1e-3*random.NormFloat64()}
	})
	buildRow := func(x float64) []float64 { return []float64{x, 11, 21.5} } // x was trained from 0 to 1
	halfWidths := computeHalfWidths(m, [][]float64{buildRow(0.5), buildRow(1.5), buildRow(3), buildRow(1e6), buildRow(math.NaN())}, 0.9)
	if inRange := halfWidths[0]; math.Abs(inRange/1.645e-3-1) > 0.2 || halfWidths[1] < 2*inRange || halfWidths[2] < 2*halfWidths[1] || halfWidths[3] < halfWidths[2] || halfWidths[4] < 10*inRange {
		t.Errorf("half-widths in range, at increasing distances, and for a missing value: %v", halfWidths)
	}
}

// The errors of the networks are independent, so their average is much better than each fold model.
func TestIntervalsAreCalibratedForTheEnsembleMean(t *testing.T) {
	const networks = 4
	m := modeltest.NewNumericTable(40, 1).BuildModel(encode.Linear, slices.Repeat([]modeltest.Layers{{}}, networks)...)
	const slope = 30 // of the true function in the first feature
	for _, net := range m.Nets {
		net.Weights[1] += slope
	}
	m = model.New(m.Parts)
	computeTruth := func(row []float64) float64 {
		return m.Schema.Targets[0].DecodeOutput(slope * m.Schema.Features[0].ComputeValue(row[0]))
	}
	rows, sample := modeltest.GenerateRows(m.Schema, 4000, false), model.NewCalibrationSample(m.Schema, 0, 0)
	random := rand.New(rand.NewPCG(1, 2))
	for i, row := range rows[:2000] {
		key := random.Uint64()
		for s := range networks {
			sample.AddRow(s, s != i%networks, key, 1, func() (_, _ []float64) { return row, []float64{computeTruth(row)} })
		}
	}
	var folds []*model.Model
	for nets := range slices.Chunk(m.Nets, 1) {
		folds = append(folds, m.BuildFoldModel(m.Schema, network.Ensemble{Nets: nets}))
	}
	m.Calibrate(sample, folds)
	rows = rows[2000:]
	covered, result := 0.0, []float64{0}
	for i, halfWidth := range computeHalfWidths(m, rows, 0.9) {
		if m.PredictRow(result, rows[i]); math.Abs(result[0]-computeTruth(rows[i])) <= halfWidth {
			covered += 1 / float64(len(rows))
		}
	}
	if covered < 0.86 || covered > 0.94 {
		t.Errorf("90%% intervals cover %.3f", covered)
	}
}

func TestTemperatureIsRecovered(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	m := modeltest.NewMixedTable(true).BuildModel(encode.Clipped, twoNets...)
	expected := m.Temperature
	calibrateModel(m, modeltest.GenerateRows(m.Schema, 3000, false), func(_, probabilities []float64) []float64 {
		class := 0
		for remaining := random.Float64(); remaining > probabilities[class] && class < len(probabilities)-1; class++ {
			remaining -= probabilities[class]
		}
		return []float64{float64(class)}
	})
	if m.Temperature == expected || math.Abs(m.Temperature/expected-1) > 0.08 {
		t.Errorf("temperature %v, expected about %v", m.Temperature, expected)
	}
}

func TestIntervalsFollowTheTargetTransform(t *testing.T) {
	table, random := modeltest.NewNumericTable(2, 1), rand.New(rand.NewPCG(1, 2))
	for i := range table.Columns[2] {
		table.Columns[2][i] = math.Exp(6 * random.Float64())
	}
	m := table.BuildModelForSpec(modeltest.ExtendedEncoding, twoNets[0])
	target := &m.Schema.Targets[0]
	target.Transform = modeltest.BoundedLog{Maximum: math.MaxFloat64}
	addNoise := func(_, results []float64) []float64 { return []float64{results[0] * math.Exp(random.NormFloat64())} }
	rows := modeltest.GenerateRows(m.Schema, 4000, false)
	calibrateModel(m, rows[:2000], addNoise)
	rows = rows[2000:]
	var below, above float64
	for i, halfWidth := range computeHalfWidths(m, rows, 0.9) {
		prediction := predictReference(m, rows[i])
		low, high := target.ComputeBounds(prediction[0], halfWidth)
		if value := addNoise(nil, prediction)[0]; value < low {
			below += 1 / float64(len(rows))
		} else if value > high {
			above += 1 / float64(len(rows))
		}
	}
	if math.Abs(below-0.05) > 0.02 || math.Abs(above-0.05) > 0.02 {
		t.Errorf("%.3f of log-normal values are below the interval and %.3f above, expected 0.05 each", below, above)
	}
}
