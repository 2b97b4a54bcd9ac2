package gp

import (
	"math"
	"testing"

	"github.com/molf-nn/molf/internal/linalg"
)

// generateSlopeDesign returns a design of computeWave with its slopes, of which a fifth are missing.
func generateSlopeDesign(rowCount int) *Design {
	d, slopes := generateDesign(1, rowCount, 2, 0.5, 3, computeWave), linalg.New[float64](2, rowCount)
	for i := range rowCount {
		a, b := d.Inputs.GetElement(0, i), d.Inputs.GetElement(1, i)
		slopes.SetElement(0, i, 2*math.Cos(2*a)*b/3)
		if slopes.SetElement(1, i, math.Sin(2*a)/3); i%5 < 2 {
			slopes.SetElement(i%5, i, math.NaN())
		}
	}
	d.AddSlopes(slopes, d.Targets)
	return d
}

func TestSlopeGradientMatchesFiniteDifferences(t *testing.T) {
	d := generateSlopeDesign(15)
	d.Weights[3] = 4
	for _, h := range buildHypotheses(d, powers{0.3, -0.4, 0.7}, addMaternTerm, addSmoothQuadraticAndAdditiveTerms, addPolynomialTerm) {
		checkGradient(t, h, d)
	}
}

func TestSlopesLowerTheTeachersError(t *testing.T) {
	test := generateDesign(2, 200, 2, 0.5, 3, computeWave)
	computeError := func(d *Design) float64 {
		teacher := FitTeacher(d, serialOptions)
		return computeRelativeError(teacher, distilTeacher(teacher, serialOptions).predictPoints(test.Inputs), test)
	}
	if got, baseline := computeError(generateSlopeDesign(15)), computeError(generateDesign(1, 15, 2, 0.5, 3, computeWave)); !(4*got < baseline) {
		t.Errorf("the relative error is %g, expected under a quarter of %g", got, baseline)
	}
}
