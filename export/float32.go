package export

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/molf-nn/molf/internal/encode"
)

// A single-precision export is accepted if its RMS rounding error meets either limit.
const (
	// maxErrorRatio is relative to the model's RMSE, which then increases by at most 0.5%.
	maxErrorRatio = 0.1
	// maxScaleRatio is relative to the target's standard deviation, for models more accurate than float32.
	maxScaleRatio = 1e-5
)

const (
	// minClassifierError replaces the RMSE of a classifier that makes no errors.
	minClassifierError = 1e-3
	testRowCount       = 200
)

// enableFloat32 switches d to single precision if the rounding error is acceptable, and adds a note for each target.
func (d *description) enableFloat32() error {
	if name := d.findOverflowingColumn(); name != "" {
		return fmt.Errorf("single precision is refused: the values of %q are beyond its range; export in double precision", name)
	}
	rows := d.generateTestRows()
	rmsErrors, maxErrors := compareResults(d.Predict.computeResults[float32](rows), d.predictRows(rows))
	for _, f := range d.ListFunctions() {
		_, maxCheckErrors := compareResults(f.computeResults[float32](f.CheckRows), f.CheckResults)
		for o := range f.Tolerances {
			// Another compiler or tanhf has different rounding errors of similar magnitude.
			f.Tolerances[o] = 10*max(maxErrors[o], maxCheckErrors[o]) + 1e-6*d.computeResultMagnitude(f, o)
		}
	}
	for j, t := range d.model.Schema.Targets {
		rmsError, maxError, modelError := rmsErrors[j], maxErrors[j], d.model.Errors[j]
		if d.IsClassifier {
			rmsError, maxError, modelError = slices.Max(rmsErrors), slices.Max(maxErrors), max(modelError, minClassifierError)
		}
		if limit := max(maxErrorRatio*modelError, maxScaleRatio*t.ComputeRawScale()); !(rmsError <= limit) && t.Scale != 0 {
			return fmt.Errorf("single precision is refused: the RMS rounding error of %q must be at most %.2g, got %.2g; %s",
				t.Name, limit, rmsError, d.diagnoseRoundingError(rows[0], j, rmsError))
		}
		d.notes = append(d.notes, fmt.Sprintf("single precision changes %q by %.2g (RMS; maximum %.2g); the model's RMSE is %.2g", t.Name, rmsError, maxError, modelError))
	}
	if d.Step != nil && !d.IsClassifier {
		stepRows := d.Step.buildStepRows(rows, checkWarmupCount)
		runErrors, _ := compareResults(d.Step.computeResults[float32](stepRows), d.Step.computeResults[float64](stepRows))
		for j, name := range d.ResultNames {
			d.notes = append(d.notes, fmt.Sprintf("in a run of %d steps, single precision changes %q by %.2g (RMS)", len(rows), name, runErrors[j]))
		}
	}
	d.IsFloat32 = true
	return nil
}

// findOverflowingColumn returns the name of a column whose constants overflow float32, or "".
func (d *description) findOverflowingColumn() string {
	overflows := func(parameters []float64, values ...float64) bool {
		return slices.ContainsFunc(append(values, parameters...), func(v float64) bool { return math.Abs(v) > math.MaxFloat32/4 })
	}
	for _, f := range d.model.Schema.Features {
		if in := d.Predict.Inputs[f.Input]; overflows(f.Transform.GetSpec().Parameters, f.Shift, f.Rate, in.InlierRange.Low, in.InlierRange.High) {
			return in.Name
		}
	}
	for _, t := range d.model.Schema.Targets {
		if overflows(nil, t.Centre, t.Scale, t.DecodeOutput(0), t.ComputeRawScale()) {
			return t.Name
		}
	}
	return ""
}

// generateTestRows returns rows on the lines through pairs of probes, with about the variance of the training rows.
func (d *description) generateTestRows() [][]float64 {
	random, probes := rand.New(rand.NewPCG(1, 2)), d.model.Schema.Probes
	rows := make([][]float64, testRowCount)
	for r := range rows {
		from, to := probes[r%len(probes)], probes[random.IntN(len(probes))]
		fraction := 2*random.Float64() - 1
		rows[r] = slices.Clone(from)
		for i, in := range d.Predict.Inputs {
			if in.Kind == encode.Number || in.Kind == encode.Time {
				// The jitter varies the rounding errors if there are few probes.
				rows[r][i] += fraction*(to[i]-from[i]) + 1e-3*in.StdDev*random.NormFloat64()
			}
		}
	}
	return rows
}

// compareResults returns the RMS and the maximum difference over the rows, for each result.
func compareResults(actual, expected [][]float64) (rmsErrors, maxErrors []float64) {
	rmsErrors, maxErrors = make([]float64, len(expected[0])), make([]float64, len(expected[0]))
	for r, results := range expected {
		for o, value := range results {
			absError := math.Abs(actual[r][o] - value)
			rmsErrors[o], maxErrors[o] = math.Hypot(rmsErrors[o], absError/math.Sqrt(float64(len(expected)))), max(maxErrors[o], absError)
		}
	}
	return rmsErrors, maxErrors
}

// diagnoseRoundingError returns the cause of the rounding error of target j, and a remedy.
func (d *description) diagnoseRoundingError(row []float64, j int, rmsError float64) string {
	const unitRoundoff = 0x1p-24
	for _, in := range d.Predict.Inputs {
		if magnitude := max(math.Abs(in.InlierRange.Low), math.Abs(in.InlierRange.High)); in.StdDev > 0 && magnitude*unitRoundoff > 1e-4*in.StdDev {
			return fmt.Sprintf("input %q varies too little relative to its magnitude for 7 digits: subtract a constant from it and fit again, or export in double precision", in.Name)
		}
	}
	if !d.IsClassifier && rmsError < 4*unitRoundoff*math.Abs(d.predictRows([][]float64{row})[0][j]) {
		return "the target varies too little relative to its magnitude for 7 digits: subtract a constant from it and fit again, or export in double precision"
	}
	return "the weights are large and cancel: fit again with weight decay, or export in double precision"
}
