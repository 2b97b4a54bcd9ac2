// Package suggest chooses the next runs of an experiment: to fill a space, to reduce the
// uncertainty of Gaussian processes, or to optimise a target. See docs/solve.md.
package suggest

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/molf-nn/molf/internal/gp"
	"github.com/molf-nn/molf/internal/linalg"
	"github.com/molf-nn/molf/internal/parallel"
	"github.com/molf-nn/molf/internal/space"
	"github.com/molf-nn/molf/internal/usage"
)

// Run is an earlier run. It is pending while all its targets are NaN. The targets of a failed run are not read.
type Run struct {
	Point     []float64
	Targets   []float64
	HasFailed bool
}

// Goal prefers low values of Sign times a target. As a constraint, it requires that product to be at most Sign·Limit.
type Goal struct {
	Target      int
	Sign, Limit float64
}

// Problem describes an experiment.
type Problem struct {
	Space       space.Space
	Runs        []Run
	TargetCount int
	// Objective is nil to reduce the uncertainty of all targets. Constraints need an objective.
	Objective   *Goal
	Constraints []Goal
	Seed        uint64
	Pool        *parallel.Pool
}

// Result holds new points. It has fewer than were requested only if the space has no more.
type Result struct {
	Points [][]float64
	// IsModelled is false if no target had enough distinct results, so that the points only fill the space.
	IsModelled bool
}

const (
	// MinResultCount is the fewest results of a target that are modelled.
	MinResultCount  = 4
	maxFeatureCount = 200
)

// planner chooses the points of one batch in sequence.
type planner struct {
	Problem
	random *rand.Rand
	// hull holds the space and the runs, and defines the features. metric defines the distances: it is the space,
	// except that it has the hull's variable in place of a fixed one.
	hull, metric space.Space
	mixtures     [][]*gp.Emulator // of each target; nil if it is not modelled
	// The unit coordinates of the runs with a result, of those without one yet, and of the failed ones.
	finished, pending, failed [][]float64
	// planned holds the allowed point nearest to each run that has not failed, and then the points of the batch.
	planned     [][]float64
	acquisition acquisition // of the next point
}

// ChooseRuns returns count new points, the most useful first. The result does not depend on the thread count.
func ChooseRuns(ctx context.Context, problem Problem, count int) (*Result, error) {
	p := &planner{Problem: problem, random: rand.New(rand.NewPCG(problem.Seed, uint64(len(problem.Runs))))}
	if len(p.Runs) == 0 {
		return &Result{Points: p.Space.GenerateDesign(int(min(float64(count), p.Space.CountPoints())), p.random)}, nil
	}
	p.hull, p.metric = problem.buildHull(), slices.Clone(p.Space)
	for _, k := range p.Space.ListIndices((*space.Variable).IsFixed) {
		p.metric[k] = p.hull[k]
	}
	if featureCount := countFeatures(p.hull); p.TargetCount > 0 && featureCount > maxFeatureCount {
		return nil, usage.Errorf("there must be at most %d inputs, with each category counted as one, got %d", maxFeatureCount, featureCount)
	}
	for _, run := range p.Runs {
		unit := p.metric.EncodePoint(run.Point)
		switch {
		case run.HasFailed:
			p.failed = append(p.failed, unit)
			continue
		case slices.ContainsFunc(run.Targets, func(v float64) bool { return !math.IsNaN(v) }):
			p.finished = append(p.finished, unit)
		default:
			p.pending = append(p.pending, unit)
		}
		p.planned = append(p.planned, p.Space.RoundPoint(run.Point))
	}
	result := &Result{IsModelled: p.fitMixtures(ctx)}
	for len(result.Points) < count && ctx.Err() == nil {
		p.acquisition = p.newAcquisition()
		point := p.maximizeAcquisition(count)
		if point == nil {
			break
		}
		result.Points, p.planned, p.pending = append(result.Points, point), append(p.planned, point), append(p.pending, p.metric.EncodePoint(point))
		for _, e := range slices.Concat(p.mixtures...) {
			e.AddPoint(p.buildFeatures(point))
		}
	}
	return result, ctx.Err()
}

// buildHull returns the smallest ranges and sets of categories that hold the space and the runs.
func (p *Problem) buildHull() space.Space {
	hull := make(space.Space, len(p.Space))
	for k, v := range p.Space {
		values := append([]float64{v.Low, v.High}, v.Values...)
		for _, run := range p.Runs {
			values = append(values, run.Point[k])
		}
		hull[k] = space.NewList(values, v.IsCategorical)
		hull[k].IsLog = v.IsLog
	}
	return hull
}

// fitMixtures models the targets that the acquisition reads, and reports whether there is any.
func (p *planner) fitMixtures(ctx context.Context) (isModelled bool) {
	p.mixtures = make([][]*gp.Emulator, p.TargetCount)
	for target := range p.mixtures {
		var sign float64
		switch {
		case p.Objective == nil:
		case p.Objective.Target == target:
			sign = p.Objective.Sign
		case !slices.ContainsFunc(p.Constraints, func(c Goal) bool { return c.Target == target }):
			continue
		}
		var points, withoutResult [][]float64
		var values []float64
		for _, run := range p.Runs {
			if value := run.Targets[target]; math.IsNaN(value) || run.HasFailed {
				withoutResult = append(withoutResult, run.Point)
			} else {
				points, values = append(points, run.Point), append(values, value)
			}
		}
		if len(values) < MinResultCount || slices.Min(values) == slices.Max(values) {
			continue
		}
		p.mixtures[target] = gp.FitEmulators(p.buildFeatures(points...), values, sign, gp.Options{Pool: p.Pool, ShouldStop: func() bool { return ctx.Err() != nil }})
		for _, e := range p.mixtures[target] {
			for _, point := range withoutResult {
				e.AddPoint(p.buildFeatures(point))
			}
			isModelled = true
		}
	}
	return isModelled
}

// countFeatures returns the number of inputs of the Gaussian processes: one for each free variable, or for each of three or more categories.
func countFeatures(s space.Space) (count int) {
	for k := range s {
		count += countVariableFeatures(&s[k])
	}
	return count
}

func countVariableFeatures(v *space.Variable) int {
	switch {
	case v.IsFixed():
		return 0
	case v.IsCategorical && len(v.Values) > 2:
		return len(v.Values)
	}
	return 1
}

// buildFeatures returns a column of features for each point.
func (p *planner) buildFeatures(points ...[]float64) linalg.Dense {
	features, row := linalg.New[float64](countFeatures(p.hull), len(points)), 0
	for k := range p.hull {
		v := &p.hull[k]
		for level := range countVariableFeatures(v) {
			for i, point := range points {
				if !v.IsCategorical {
					features.SetElement(row, i, v.EncodeValue(point[k]))
				} else if point[k] == v.Values[level] {
					features.SetElement(row, i, 0.5)
				}
			}
			row++
		}
	}
	return features
}
