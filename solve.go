package molf

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/parallel"
	"github.com/molf-nn/molf/internal/solve"
	"github.com/molf-nn/molf/internal/space"
	"github.com/molf-nn/molf/internal/textlist"
	"github.com/molf-nn/molf/internal/usage"
	"github.com/molf-nn/molf/table"
)

// SolveOptions states a problem for [Model.Solve]. An objective or a constraint names a
// target, a numeric input, or the probability of a class, as "prob_CLASS" or "CLASS".
type SolveOptions struct {
	// Minimize and Maximize name at most two objectives in all. Without any, the constraints are solved.
	Minimize, Maximize []string
	Constraints        []Constraint
	// Ranges and Fixed restrict inputs. Any other input varies over its training range, without outliers.
	Ranges []Range
	Fixed  map[string]any
	// Interval is the coverage of the prediction intervals. Zero is 0.9 if the model has intervals.
	Interval float64
	// MaxSolutions limits the rows. Zero allows 5 local optima, 25 points of a Pareto front,
	// 20 points of a continuum, or 1,000 isolated solutions.
	MaxSolutions int
	// Starts is the number of local searches. Zero chooses it from the model's size.
	Starts int
	Seed   uint64
	// Threads is the number of threads, which does not affect the result. Zero uses every core.
	Threads int
}

// Solutions holds a row for each solution, the best first. A Pareto front is sorted by its first objective, from Minimize and then Maximize.
type Solutions struct {
	// Inputs has a column for each of [Model.Inputs].
	Inputs *table.Table
	*Predictions
	// Feasible is false if no point satisfies the constraints. The one row is then the nearest point.
	Feasible bool
	Notes    []string
}

const (
	defaultSolveInterval = 0.9
	maxSolutionCount     = 10_000
)

// Solve finds inputs that minimise or maximise the model's results, or that give required ones. A model with
// lags needs all its lagged inputs fixed, and is solved for the next step.
func (m *Model) Solve(ctx context.Context, options SolveOptions) (*Solutions, error) {
	if err := options.validate(); err != nil {
		return nil, err
	}
	if m.validateLevel(defaultSolveInterval) == nil {
		options.Interval = cmp.Or(options.Interval, defaultSolveInterval)
	}
	predictor, err := m.NewPredictor(PredictOptions{Interval: options.Interval})
	if err != nil {
		return nil, err
	}
	problem, err := m.buildProblem(options)
	if err != nil {
		return nil, err
	}
	domains := m.describeDomains()
	solutions := new(Solutions)
	if problem.Space, solutions.Notes, err = m.buildSolveSpace(domains, appendFixed(options.Ranges, options.Fixed)); err != nil {
		return nil, err
	}
	pool := parallel.NewPool(options.Threads)
	defer pool.Close()
	result, err := solve.Solve(ctx, problem, solve.Options{MaxSolutionCount: options.MaxSolutions, StartCount: options.Starts, Seed: options.Seed, Pool: pool})
	if err != nil {
		return nil, err
	}
	raw := make([][]float64, len(domains))
	for k := range raw {
		raw[k] = convertValues(result.Points, k, func(v float64) float64 { return v })
	}
	solutions.Feasible, solutions.Predictions = result.IsFeasible, predictor.allocatePredictions(len(result.Points))
	predictor.predictRange(solutions.Predictions, raw, 0)
	switch {
	case result.IsContinuum:
		solutions.Notes = append(solutions.Notes, "the solutions form a continuum, and these are spread over it; fix inputs or add an objective to select one")
	case result.OmittedCount > 0:
		solutions.Notes = append(solutions.Notes, fmt.Sprintf("%d of %d solutions are shown", len(result.Points), len(result.Points)+result.OmittedCount))
	case problem.ObjectiveCount == 2 && result.IsFeasible && len(result.Points) == 1 && options.MaxSolutions != 1:
		solutions.Notes = append(solutions.Notes, "the objectives do not conflict: one point is best in both")
	}
	solutions.Inputs, err = buildPointTable(domains, result.Points)
	return solutions, err
}

func (o *SolveOptions) validate() error {
	switch objectiveCount := len(o.Minimize) + len(o.Maximize); {
	case objectiveCount == 0 && len(o.Constraints) == 0:
		return usage.Errorf("there is nothing to solve: give an objective to minimize or maximize, or a constraint")
	case objectiveCount > 2:
		return usage.Errorf("there must be at most 2 objectives, got %d: make the others constraints", objectiveCount)
	case o.MaxSolutions < 0 || o.MaxSolutions > maxSolutionCount:
		return usage.Errorf("MaxSolutions must be between 0 and %d, got %d", maxSolutionCount, o.MaxSolutions)
	case o.Starts < 0 || o.Starts > maxSolutionCount:
		return usage.Errorf("Starts must be between 0 and %d, got %d", maxSolutionCount, o.Starts)
	case o.Threads < 0:
		return usage.Errorf("Threads must be at least 0, got %d", o.Threads)
	}
	return nil
}

// buildProblem returns the objectives and constraints, without the space.
func (m *Model) buildProblem(options SolveOptions) (problem solve.Problem, _ error) {
	var quantities []solve.Quantity
	for i, name := range slices.Concat(options.Minimize, options.Maximize) {
		q, _, err := m.findQuantity(name)
		if err != nil {
			return problem, err
		}
		if i > 0 && q.Index == quantities[0].Index && q.IsInput == quantities[0].IsInput {
			return problem, usage.Errorf("%q is an objective twice", name)
		}
		if i >= len(options.Minimize) {
			q.Sign = -1
		}
		quantities = append(quantities, q)
	}
	problem.ObjectiveCount = len(quantities)
	for _, c := range options.Constraints {
		q, domain, err := m.findQuantity(c.Name)
		if err != nil {
			return problem, err
		}
		if q.Sign, err = c.getSign(); err != nil {
			return problem, err
		}
		value, err := domain.parseValue(c.Value)
		if err != nil {
			return problem, err
		}
		limit := q.EncodeValue(m.inner, value)
		if !q.IsInput && m.inner.IsClassifier() && !(value > 0 && value < 1) {
			return problem, usage.Errorf("a limit on the probability %q must be above 0 and below 1, got %g", c.Name, value)
		} else if !(math.Abs(limit) < 1e100) {
			return problem, usage.Errorf("the limit on %q is too far from the model's values to be scaled, got %g", c.Name, value)
		}
		problem.Constraints = append(problem.Constraints, solve.Constraint{Quantity: len(quantities), Limit: limit, IsEquality: c.Relation == EqualTo})
		quantities = append(quantities, q)
	}
	problem.QuantityCount, problem.Cost = len(quantities), solve.EstimateModelCost(m.inner)
	problem.NewFunction = func() solve.Function { return solve.NewModelFunction(m.inner, quantities) }
	return problem, nil
}

// findQuantity returns the result or input that a name denotes, and the domain that parses its values.
func (m *Model) findQuantity(name string) (q solve.Quantity, domain inputDomain, err error) {
	names, description := m.Outputs(), "the targets and inputs"
	if m.inner.IsClassifier() {
		if description = "the class probabilities and inputs"; slices.Contains(names, name) && !slices.Contains(m.Inputs(), name) {
			name = "prob_" + name
		}
		for i, class := range names {
			names[i] = "prob_" + class
		}
	}
	q.Sign = 1
	if q.Index, err = findName(slices.Concat(names, m.Inputs()), name, description); err != nil {
		return q, domain, err
	}
	if q.IsInput = q.Index >= len(names); !q.IsInput {
		kind := encode.Number
		if !m.inner.IsClassifier() && m.inner.Schema.Targets[q.Index].Kind == encode.Time {
			kind = encode.Time
		}
		return q, inputDomain{Reading: m.findReading(names[q.Index], kind)}, nil
	}
	q.Index -= len(names)
	if domain = m.describeDomains()[q.Index]; domain.Kind == table.Text || domain.Kind == table.Boolean || math.IsNaN(domain.low) {
		err = usage.Errorf("input %q is not a number, so it cannot be an objective or have a constraint; fix it or list its values", name)
	}
	return q, domain, err
}

func (m *Model) findReading(column string, kind encode.Kind) table.Reading {
	reading, readings := table.Reading{Name: column}, m.Readings()
	if index := slices.IndexFunc(readings, func(r table.Reading) bool { return r.Name == column }); index >= 0 {
		reading = readings[index]
	}
	reading.Kind = table.Kind(kind)
	return reading
}

// describeDomains returns the domain of each input. The probes show whether its data are integers, in a model of any version.
func (m *Model) describeDomains() []inputDomain {
	schema := m.inner.Schema
	domains := make([]inputDomain, len(schema.Inputs))
	for k, in := range schema.Inputs {
		d := &domains[k]
		*d = inputDomain{Reading: m.findReading(in.GetColumnName(), in.Kind), levels: in.Levels, low: in.InlierRange.Low, high: in.InlierRange.High}
		switch d.Name = in.Name; {
		case in.Unused && schema.WasEmpty(in.Name):
			d.Kind, d.low, d.high = table.Number, math.NaN(), math.NaN()
		case in.Kind == encode.Category:
			d.low, d.high = 0, float64(len(in.Levels)-1)
		case in.Kind == encode.Boolean:
			d.low, d.high = in.TrainingRange.Low, in.TrainingRange.High
		default:
			d.inferScale(convertValues(schema.Probes, k, func(v float64) float64 { return v }), encode.ProbeDenominator)
		}
	}
	return domains
}

func (m *Model) buildSolveSpace(domains []inputDomain, ranges []Range) (space.Space, []string, error) {
	merged, err := mergeRanges(m.Inputs(), ranges)
	if err != nil {
		return nil, nil, err
	}
	s, notes, err := buildSpace(domains, merged)
	if err != nil {
		return nil, nil, err
	}
	var freeLags []string
	for k, in := range m.inner.Schema.Inputs {
		switch {
		case s[k].IsFixed():
		case in.Unused && merged[k].hasValues():
			return nil, nil, usage.Errorf("input %q did not vary in training, so the model does not know its effect", in.Name)
		case in.Unused:
			s[k] = space.Variable{Low: s[k].Low, High: s[k].Low}
		case in.Lag > 0:
			freeLags = append(freeLags, in.Name)
		}
	}
	if freeLags != nil {
		return nil, nil, usage.Errorf("a model with lags is solved for its next step, so its past values must be fixed: %s", textlist.Format(freeLags, 10, strconv.Quote))
	}
	return s, notes, nil
}
