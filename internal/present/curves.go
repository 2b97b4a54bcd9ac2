package present

import (
	"github.com/molf-nn/molf"
	"github.com/molf-nn/molf/internal/chart"
)

// CostAxis is a measure of training cost.
type CostAxis string

// The cost measures.
const (
	ByIterations CostAxis = "iterations"
	ByMultiplies CostAxis = "multiplies"
	BySeconds    CostAxis = "seconds"
)

// BuildLearningCurves plots each method's training error against its cost, on log axes.
func BuildLearningCurves(methods []molf.MethodResult, axis CostAxis) chart.Chart {
	c := chart.Chart{X: chart.Axis{Label: string(axis), Log: true}, Y: chart.Axis{Label: "training error", Log: true}}
	for _, m := range methods {
		s := chart.Series{Name: m.Method}
		for i, step := range m.History {
			x := float64(i + 1)
			switch axis {
			case ByMultiplies:
				x = step.Multiplies
			case BySeconds:
				x = step.Seconds
			}
			s.X, s.Y = append(s.X, x), append(s.Y, step.TrainMSE)
		}
		c.Series = append(c.Series, s)
	}
	return c
}
