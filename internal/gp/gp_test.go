package gp

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/molf-nn/molf/internal/linalg"
	"github.com/molf-nn/molf/internal/parallel"
)

var serialOptions = Options{ShouldStop: func() bool { return false }}

// generateDesign returns uniformly random rows in [low, high], in ten folds.
func generateDesign(seed uint64, rowCount, inputCount int, low, high float64, f func(x []float64) float64) *Design {
	random, inputs := rand.New(rand.NewPCG(seed, 0)), linalg.New[float64](inputCount, rowCount)
	targets, folds, x := make([]float64, rowCount), make([]int, rowCount), make([]float64, inputCount)
	for i := range rowCount {
		for k := range x {
			x[k] = low + (high-low)*random.Float64()
			inputs.SetElement(k, i, x[k])
		}
		targets[i], folds[i] = f(x), i%10
	}
	space := Space{Groups: slices.Repeat([]int{Continuous}, inputCount)} // without IsRaw, so there is no trend
	for k := range inputCount {
		space.InputTransforms = append(space.InputTransforms, NewInputTransform(inputs.GetRow(k)))
	}
	return NewDesign(space, inputs, targets, slices.Repeat([]float64{1}, rowCount), folds)
}

func computeWave(x []float64) float64 { return 2 + math.Sin(2*x[0])*x[1]/3 }

func distilTeacher(teacher *Teacher, options Options) *Student {
	return teacher.DistilStudent(ChooseVariables([]*Teacher{teacher}), MaxUnitCount, options)
}

// computeRelativeError returns the RMSE of scaled predictions over the standard deviation of the targets.
func computeRelativeError(teacher *Teacher, predicted []float64, test *Design) float64 {
	decoded := make([]float64, len(predicted))
	for i, z := range predicted {
		decoded[i] = teacher.GetTargetScaling().DecodeValue(z)
	}
	return floats.Distance(decoded, test.Targets, 2) / math.Sqrt(float64(len(decoded))) / stat.StdDev(test.Targets, nil)
}

func TestGradientMatchesFiniteDifferences(t *testing.T) {
	d := generateDesign(1, 30, 2, 0.5, 3, computeWave)
	d.Weights[3] = 4
	for _, h := range buildHypotheses(d, powers{0.3, -0.4, 0.7}, addMaternTerm, addSmoothQuadraticAndAdditiveTerms, addPolynomialTerm, addTwoSmoothTerms) {
		checkGradient(t, h, d)
	}
}

// checkGradient compares the gradient of the loss with central differences.
func checkGradient(t *testing.T, h *hypothesis, d *Design) {
	t.Helper()
	n := d.countObservations()
	gradient := newProcess(h, d, linalg.Dense{}).computeGradient(linalg.New[float64](n, n), linalg.New[float64](n, n))
	for i, p := range h.priors {
		computeLoss := func(step float64) float64 {
			parameters := slices.Clone(h.parameters)
			parameters[i] += step
			return newProcess(h.replaceParameters(parameters), d, linalg.Dense{}).loss
		}
		if expected := (computeLoss(1e-5) - computeLoss(-1e-5)) / 2e-5; p.isFree() && !(math.Abs(gradient[i]-expected) < 1e-4*(1+math.Abs(expected))) {
			t.Errorf("%d terms, parameter %d: gradient is %g, expected %g", len(h.terms), i, gradient[i], expected)
		}
	}
}

func TestPosteriorMatchesGonum(t *testing.T) {
	const n = 20
	d := generateDesign(2, n+1, 2, -1, 1, computeWave)
	p := newProcess(buildHypotheses(d, nil, addMaternTerm)[0], d.filterRows(func(i int) bool { return i < n }), linalg.Dense{})
	x, k := p.encodePoints(d.Inputs), mat.NewDense(n+1, n+1, nil)
	k.Apply(func(i, j int, _ float64) float64 {
		a, b := []float64{x.GetElement(0, i), x.GetElement(1, i)}, []float64{x.GetElement(0, j), x.GetElement(1, j)}
		r := math.Sqrt(5.0/2) * initialRate * floats.Distance(a, b, 2)
		covariance := (1+r+r*r/3)*math.Exp(-r) + (1+floats.Dot(a, b)/2)/math.E
		if i == j && i < n {
			covariance += 1e-3
		}
		return covariance
	}, k)
	var weights mat.VecDense
	cross := mat.NewVecDense(n, k.RawRowView(n)[:n])
	if err := weights.SolveVec(k.Slice(0, n, 0, n), cross); err != nil {
		t.Fatal(err)
	}
	expectedMean := floats.Dot(weights.RawVector().Data, p.targetScaling.EncodeValues(d.Targets[:n]))
	expectedVariance := p.variance * (k.At(n, n) - mat.Dot(&weights, cross))
	if means, variances := p.predictScaled(d.Inputs); math.Abs(means[n]-expectedMean) > 1e-9 || math.Abs(variances[n]/expectedVariance-1) > 1e-7 {
		t.Errorf("mean and variance are %g and %g, expected %g and %g", means[n], variances[n], expectedMean, expectedVariance)
	}
}

func TestStudentAccuracy(t *testing.T) {
	for _, c := range []struct {
		name                 string
		rowCount, inputCount int
		low, high, maxError  float64
		f                    func(x []float64) float64
	}{
		{"power law", 25, 4, 1, 5, 1e-4, func(x []float64) float64 { return x[0] * x[0] * math.Sqrt(x[1]) / (x[2] * x[3] * x[3]) }},
		{"smooth curve", 30, 1, -1, 1, 1e-6, func(x []float64) float64 { return math.Sin(3*x[0]) * math.Exp(x[0]) }},
		{"additive", 50, 4, -1, 1, 0.02, func(x []float64) float64 {
			return math.Sin(3*x[0]) + math.Cos(3*x[1]) + x[2]*x[2]*x[2] + math.Exp(x[3])
		}},
		{"high frequency", 150, 1, -1, 1, 0.01, func(x []float64) float64 { return x[0] + 0.2*math.Sin(50*x[0]) }},
	} {
		teacher := FitTeacher(generateDesign(3, c.rowCount, c.inputCount, c.low, c.high, c.f), serialOptions)
		test := generateDesign(4, 300, c.inputCount, c.low+0.2, c.high-0.2, c.f)
		if actual := computeRelativeError(teacher, distilTeacher(teacher, serialOptions).predictPoints(test.Inputs), test); !(actual < c.maxError) {
			t.Errorf("%s: the relative error is %g, expected under %g", c.name, actual, c.maxError)
		}
	}
}

// generateGrid returns a full factorial design on the unit cube of three inputs.
func generateGrid(levelCount int, f func(x []float64) float64) *Design {
	d := generateDesign(9, levelCount*levelCount*levelCount, 3, 0, 1, f)
	for i := range d.Targets {
		x := []float64{float64(i % levelCount), float64(i / levelCount % levelCount), float64(i / levelCount / levelCount)}
		floats.Scale(1/float64(levelCount-1), x)
		for k, v := range x {
			d.Inputs.SetElement(k, i, v)
		}
		d.Targets[i] = f(x)
	}
	for k := range d.InputTransforms {
		d.InputTransforms[k] = NewInputTransform(d.Inputs.GetRow(k))
	}
	return NewDesign(d.Space, d.Inputs, d.Targets, d.Weights, d.Folds)
}

func TestGridIsInterpolatedBetweenLevels(t *testing.T) {
	f := func(x []float64) float64 { return math.Sin(3*x[0])*math.Exp(x[1]) + 1/(1+4*x[2]*x[2]) }
	teacher, test := FitTeacher(generateGrid(5, f), serialOptions), generateDesign(10, 300, 3, 0, 1, f)
	if actual := computeRelativeError(teacher, teacher.predictPoints(test.Inputs, teacher.GetTargetScaling()).means, test); !teacher.IsGrid() || !(actual < 0.03) {
		t.Errorf("IsGrid is %t and the relative error %g, expected true and under 0.03", teacher.IsGrid(), actual)
	}
}

// The logarithm of this product is additive, so the likelihood finds an exact fit whose variance is negligible.
func TestGridVarianceCoversErrorsBetweenLevels(t *testing.T) {
	f := func(x []float64) float64 {
		a, b, c := x[0]-0.2, x[1]-0.4, x[2]-0.8
		return 1 / (0.25 + a*a) / (0.25 + b*b) / (0.25 + c*c)
	}
	teacher, test, coveredCount := FitTeacher(generateGrid(3, f), serialOptions), generateDesign(10, 300, 3, 0, 1, f), 0
	posterior := teacher.predictPoints(test.Inputs, teacher.GetTargetScaling())
	for i, z := range teacher.GetTargetScaling().EncodeValues(test.Targets) {
		if math.Abs(z-posterior.means[i]) < 1.645*math.Sqrt(posterior.variances[i]) {
			coveredCount++
		}
	}
	if coveredCount < 240 {
		t.Errorf("90%% intervals cover %d of 300 points, expected at least 240", coveredCount)
	}
}

func TestPolishRecoversSmallNetwork(t *testing.T) {
	d := generateDesign(11, 200, 2, -1, 1, func(x []float64) float64 { return math.Tanh(2*x[0]-x[1]+0.3) - 2*math.Tanh(x[0]+1.5*x[1]) })
	function := linalg.NewView(1, d.CountRows(), d.Targets)
	units := polishUnits(d.Inputs, function, d.Weights, 1e-9, [][]float64{{0, 1, -0.2}, {0.2, 0.4, 1}}, serialOptions.ShouldStop)
	if residual := refitUnits(d.Inputs, function, d.Weights, 1e-9, units).computeSquaredResidual(0); !(residual < 1e-12) {
		t.Errorf("the squared residual is %g, expected under 1e-12", residual)
	}
}

func TestPredictionIsMeanOfLogNormalNoise(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 0))
	const noise = 0.7
	teacher := FitTeacher(generateDesign(5, 300, 1, -1, 1, func(x []float64) float64 { return math.Exp(3*x[0] + noise*random.NormFloat64()) }), serialOptions)
	scaling := teacher.GetTargetScaling()
	actual := scaling.DecodeValue(teacher.predictPoints(linalg.New[float64](1, 1), scaling).means[0])
	if expected := math.Exp(noise * noise / 2); math.Abs(actual/expected-1) > 0.1 {
		t.Errorf("the prediction is %g, expected the mean %g and not the median 1", actual, expected)
	}
}

func TestFoldNetworkGivesOutOfFoldPredictions(t *testing.T) {
	d := generateDesign(6, 40, 2, 0.5, 3, computeWave)
	teacher, points := FitTeacher(d, serialOptions), d.filterRows(func(i int) bool { return d.Folds[i] == 0 })
	student, v := distilTeacher(teacher, serialOptions), teacher.ValidateFolds([]linalg.Dense{points.Inputs}, serialOptions)[0]
	scale := floats.Distance(v.Means, teacher.GetTargetScaling().EncodeValues(points.Targets), 2)
	student.Net = student.BuildFoldNetwork(v, points.Inputs)
	if distance := floats.Distance(student.predictPoints(points.Inputs), v.Means, 2); !(distance < 0.01*scale) {
		t.Errorf("the fold network deviates by %g, expected under 1%% of the validation error %g", distance, scale)
	}
}

func TestResultIsIndependentOfThreadCount(t *testing.T) {
	d, options := generateDesign(7, 30, 2, 0.5, 3, computeWave), serialOptions
	options.Pool = parallel.NewPool(3)
	defer options.Pool.Close()
	if serial, threaded := distilTeacher(FitTeacher(d, serialOptions), serialOptions), distilTeacher(FitTeacher(d, options), options); !slices.Equal(serial.Net.Weights, threaded.Net.Weights) {
		t.Error("the weights differ between 1 and 3 threads")
	}
}

func TestLargeNoisyDesignHasNoTeacher(t *testing.T) {
	random := rand.New(rand.NewPCG(8, 0))
	if FitTeacher(generateDesign(8, 400, 4, -1, 1, func(x []float64) float64 { return x[0] + random.NormFloat64() }), serialOptions) != nil {
		t.Error("FitTeacher returned a teacher, expected nil")
	}
}

// The function is negative outside the sample, so a transform that keeps it positive would be wrong there.
func TestAdditiveTargetThatIsPositiveInTheSampleHasNoTransform(t *testing.T) {
	for seed := range uint64(4) {
		design := generateDesign(seed, 30, 3, 0.1, 1, func(x []float64) float64 { return math.Sin(2*x[0]) + x[1]*x[1] + x[2] })
		if scaling := FitTeacher(design, serialOptions).GetTargetScaling(); scaling.Transform != nil {
			t.Errorf("seed %d: got the target transform %+v, expected none", seed, *scaling.Transform)
		}
	}
}
