package gp

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/molf-nn/molf/internal/linalg"
	"github.com/molf-nn/molf/internal/network"
	"github.com/molf-nn/molf/internal/parallel"
)

func allowTrend(d *Design) *Design {
	d.IsRaw = slices.Repeat([]bool{true}, d.Inputs.Rows)
	return d
}

func TestTrendRecoversSparseExpansions(t *testing.T) {
	for _, c := range []struct {
		name                 string
		rowCount, inputCount int
		low, high            float64
		f                    func(x []float64) float64
	}{
		{"polynomial", 30, 5, -2, 2, func(x []float64) float64 { return x[0]*x[0]*x[1] - 3*x[2]*x[3] + math.Pow(x[4], 4)/2 }},
		{"power laws", 40, 4, 1, 3, func(x []float64) float64 { return math.Pow(x[0], 1.7)/math.Sqrt(x[1]) - 2*x[2]*math.Pow(x[3], -1.3) }},
		{"root of a sum", 30, 3, 1, 3, func(x []float64) float64 { return math.Hypot(x[0]*x[1], 5/x[2]) }},
		{"peak", 40, 3, -1, 1, func(x []float64) float64 { return x[2] - math.Exp(-3*x[0]*x[0]-2*(x[1]-0.3)*(x[1]-0.3)) }},
		{"wave", 30, 3, -1, 1, func(x []float64) float64 { return math.Sin(3*x[0]-2*x[1]+1) + x[2]*x[2] }},
	} {
		teacher := FitTeacher(allowTrend(generateDesign(1, c.rowCount, c.inputCount, c.low, c.high, c.f)), serialOptions)
		test := generateDesign(2, 300, c.inputCount, c.low, c.high, c.f)
		if actual := computeRelativeError(teacher, distilTeacher(teacher, serialOptions).predictPoints(test.Inputs), test); !(actual < 1e-4) {
			t.Errorf("%s: the relative error is %g, expected under 1e-4", c.name, actual)
		}
	}
}

func TestJacobianMatchesFiniteDifferences(t *testing.T) {
	d := generateDesign(1, 10, 2, 0.5, 3, computeWave)
	v := newVariableSet(d).evaluateVariables(d.Inputs)
	a := atom{[]int{2, -1}, []atomWeight{
		{variable{logVariable, 0}, false, 0.3}, {variable{squareVariable, 1}, false, -0.4}, {phaseVariable, true, 0.5}, {variable{linearVariable, 1}, true, 2},
	}}
	values, phaseDerivatives := v.evaluateAtoms([]atom{a})
	jacobian := v.buildJacobian([]atom{a}, values, phaseDerivatives)
	for j := range a.weights {
		above, below := a.clone(), a.clone()
		above.weights[j].value += 1e-6
		below.weights[j].value -= 1e-6
		shifted, _ := v.evaluateAtoms([]atom{above, below})
		expected := floats.SubTo(make([]float64, shifted.Cols), shifted.GetRow(0), shifted.GetRow(1))
		if floats.Scale(0.5e6, expected); !floats.EqualApprox(jacobian.GetRow(1+j), expected, 1e-7) {
			t.Errorf("weight %d: the derivatives are %v, expected %v", j, jacobian.GetRow(1+j), expected)
		}
	}
}

func TestTrendGradientMatchesFiniteDifferences(t *testing.T) {
	for _, d := range []*Design{generateDesign(1, 15, 2, 0.5, 3, computeWave), generateSlopeDesign(15)} {
		p := listPursuits(d, 1)[0]
		p.advance(0, serialOptions.ShouldStop)
		p.best = p.fitCoefficients([]atom{p.newConstantAtom(), {[]int{0, 1}, []atomWeight{{phaseVariable, true, 1}, {variable{linearVariable, 0}, true, 1}}}})
		checkGradient(t, newTrendHypothesis(d, p, []float64{0.5, 1}), d)
	}
}

func TestSlopesAgreeWithAnExactTrend(t *testing.T) {
	teacher, test := FitTeacher(allowTrend(generateSlopeDesign(20)), serialOptions), generateDesign(2, 200, 2, 0.5, 3, computeWave)
	if actual := computeRelativeError(teacher, teacher.predictPoints(test.Inputs, teacher.GetTargetScaling()).means, test); teacher.processes[0].trend == nil || !(actual < 1e-6) {
		t.Errorf("the trend is %v and the relative error %g, expected a trend and under 1e-6", teacher.processes[0].trend, actual)
	}
}

// An atom that fits a few large values may grow without bound where there is no row.
func TestTrendDoesNotDivergeOnSparsePeaks(t *testing.T) {
	f := func(x []float64) float64 { return 1/(0.05+floats.Dot(x[:3], x[:3])) + math.Abs(x[3]*x[4]) }
	test := generateDesign(100, 1000, 5, -1, 1, f)
	for seed := range uint64(4) {
		random := rand.New(rand.NewPCG(seed, 1))
		teacher := FitTeacher(allowTrend(generateDesign(seed, 20, 5, -1, 1, func(x []float64) float64 { return f(x) + 0.1*random.NormFloat64() })), serialOptions)
		if actual := computeRelativeError(teacher, teacher.predictPoints(test.Inputs, teacher.GetTargetScaling()).means, test); !(actual < 1.5) {
			t.Errorf("seed %d: the relative error is %g, expected under 1.5", seed, actual)
		}
	}
}

func TestTrendIsIndependentOfThreadCount(t *testing.T) {
	d, options := allowTrend(generateDesign(7, 20, 2, 0.5, 3, computeWave)), serialOptions
	options.Pool = parallel.NewPool(3)
	defer options.Pool.Close()
	if serial, threaded := distilTeacher(FitTeacher(d, serialOptions), serialOptions), distilTeacher(FitTeacher(d, options), options); !slices.Equal(serial.Net.Weights, threaded.Net.Weights) {
		t.Error("the weights differ between 1 and 3 threads")
	}
}

func TestOrderingUnitsKeepsTheFunctionAndTheDraws(t *testing.T) {
	units := [][]float64{{0, 1}, {1, -1}, {0.1, 1}}
	s := &Student{units: units, Net: buildNetwork(units, []float64{1, 2, 100, 3, -100}), draws: [][]float64{{1, 2, 100, 3, -100}}}
	computeOutput := func(net *network.Net) float64 {
		block := network.NewBlock[float64](net.Shape, 1)
		block.X.SetElement(0, 0, 0.7)
		block.RunForward(net.Weights)
		return block.Y.GetElement(0, 0)
	}
	expected := computeOutput(s.Net)
	s.orderUnits(linalg.NewView(2, 3, []float64{1, 1, 1, -1, 0, 1}))
	if actual := computeOutput(s.Net); math.Abs(actual-expected) > 1e-12 || !slices.Equal(s.draws[0], s.Net.GetOutputLayer().GetRow(0)) {
		t.Errorf("the output is %g and the draw %v, expected %g and the output weights", actual, s.draws[0], expected)
	}
}
