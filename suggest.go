package molf

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/molf-nn/molf/internal/parallel"
	"github.com/molf-nn/molf/internal/suggest"
	"github.com/molf-nn/molf/internal/usage"
	"github.com/molf-nn/molf/table"
)

// SuggestOptions describes an experiment for [Suggest].
type SuggestOptions struct {
	// Runs is the number of new runs.
	Runs int
	// Table holds the earlier runs, or is nil. A run whose targets are missing is pending, unless it is in FailedRows.
	Table *table.Table
	// FailedRows holds the indices of the runs that failed. New runs keep away from them.
	FailedRows []int
	// Targets names the columns of results, beside those of the objective and the constraints.
	// Every other column is an input, unless it is in Ignore, or is empty, a row index, an identifier or a time.
	Targets, Ignore []string
	// Minimize or Maximize names a target to optimise, subject to inequalities on targets.
	// Without either, the new runs reduce the uncertainty of all targets most.
	Minimize, Maximize string
	Constraints        []Constraint
	// Ranges and Fixed restrict inputs. Any other input varies over its range in Table. Without a table they define the inputs.
	Ranges []Range
	Fixed  map[string]any
	Seed   uint64
	// Threads is the number of threads, which does not affect the result. Zero uses every core.
	Threads int
}

// Suggestions holds new runs.
type Suggestions struct {
	// Inputs has a row for each run, and a column for each input.
	Inputs *table.Table
	Notes  []string
}

// The limits of Suggest. The time of a Gaussian process grows with the cube of its rows.
const (
	maxDesignRunCount  = 100_000
	maxEarlierRunCount = 2_000
	maxBatchRunCount   = 1_000
)

// Suggest chooses the next runs of an experiment: a space-filling design if there is no table, a batch
// for Bayesian optimisation if there is an objective, and otherwise the runs that reduce the uncertainty most.
// No run repeats another, so there are fewer than requested if the ranges hold no more.
func Suggest(ctx context.Context, options SuggestOptions) (*Suggestions, error) {
	if err := options.validate(); err != nil {
		return nil, err
	}
	e := &experiment{options: options, ranges: appendFixed(options.Ranges, options.Fixed), Seed: options.Seed}
	describeInputs := e.readTable
	if options.Table == nil {
		describeInputs = e.declareInputs
	}
	if err := describeInputs(); err != nil {
		return nil, err
	}
	if err := e.buildSpace(); err != nil {
		return nil, err
	}
	e.Pool = parallel.NewPool(options.Threads)
	defer e.Pool.Close()
	result, err := suggest.ChooseRuns(ctx, e.Problem, options.Runs)
	switch {
	case err != nil:
		return nil, err
	case len(result.Points) == 0:
		return nil, errors.New("there is no new run to suggest: the table has every point of the ranges")
	case len(result.Points) < options.Runs:
		e.addNote("the ranges hold only %d of the %d new runs", len(result.Points), options.Runs)
	}
	if e.TargetCount > 0 && !result.IsModelled {
		e.addNote("these runs only fill the space, since a model needs at least %d results that are not all equal", suggest.MinResultCount)
	}
	inputs, err := buildPointTable(e.domains, result.Points)
	return &Suggestions{inputs, e.notes}, err
}

func (o *SuggestOptions) validate() error {
	maxRunCount, hasObjective := maxDesignRunCount, o.Minimize != "" || o.Maximize != ""
	if o.Table != nil && o.Table.Rows() > 0 {
		maxRunCount = maxBatchRunCount
	}
	switch {
	case o.Runs < 1 || o.Runs > maxRunCount:
		return usage.Errorf("Runs must be between 1 and %d, got %d", maxRunCount, o.Runs)
	case o.Threads < 0:
		return usage.Errorf("Threads must be at least 0, got %d", o.Threads)
	case o.Minimize != "" && o.Maximize != "":
		return usage.Errorf("there must be at most 1 objective, got %q and %q: make one a constraint", o.Minimize, o.Maximize)
	case len(o.Constraints) > 0 && !hasObjective:
		return usage.Errorf("constraints need an objective to minimize or maximize")
	case o.Table == nil && len(o.Ranges) == 0:
		return usage.Errorf("without a table, the inputs need ranges, such as x=0:1")
	case o.Table == nil && len(o.FailedRows) > 0:
		return usage.Errorf("FailedRows needs a table")
	case o.Table != nil && o.Table.Rows() > maxEarlierRunCount:
		return usage.Errorf("the table must have at most %d runs, got %d: fit a model and solve it instead", maxEarlierRunCount, o.Table.Rows())
	}
	return nil
}

// experiment converts the options of Suggest to a problem.
type experiment struct {
	suggest.Problem
	options SuggestOptions
	ranges  []Range
	domains []inputDomain
	notes   []string
}

func (e *experiment) addNote(format string, args ...any) {
	e.notes = append(e.notes, fmt.Sprintf(format, args...))
}

// declareInputs gives an input to each range that has values.
func (e *experiment) declareInputs() error {
	for _, r := range e.ranges {
		if r.Input == "" {
			return usage.Errorf("a range must name its input")
		}
		if r.hasValues() && !slices.ContainsFunc(e.domains, func(d inputDomain) bool { return d.Name == r.Input }) {
			e.domains = append(e.domains, declareDomain(r))
		}
	}
	return nil
}

// declareDomain returns the domain of an input without data. Its kind is the first in which the range's values can be read.
func declareDomain(r Range) inputDomain {
	d := inputDomain{Name: r.Input, Kind: table.Number, isOpen: true, low: math.NaN(), high: math.NaN()}
	isNotNumber := func(value any) bool {
		if text, isText := value.(string); isText { // "5mm" and "007" are labels
			return !isPlainNumber(text)
		}
		_, err := d.parseValue(value)
		return value != nil && err != nil
	}
	asTime := d
	asTime.Kind = table.Time
	start, timeError := asTime.parseValue(r.Low)
	switch {
	case slices.ContainsFunc(r.Values, isNotNumber):
		d.Kind = table.Text
	case isNotNumber(r.Low) && timeError == nil:
		if d = asTime; isInteger(start / secondsPerDay) {
			d.step = secondsPerDay
		}
	}
	return d
}

func (e *experiment) buildSpace() error {
	names := make([]string, len(e.domains))
	for k, d := range e.domains {
		names[k] = d.Name
	}
	merged, err := mergeRanges(names, e.ranges)
	if err != nil {
		return err
	}
	s, notes, err := buildSpace(e.domains, merged)
	if err != nil {
		return err
	}
	for k, d := range e.domains {
		if s[k].IsLog && d.low <= 0 {
			return usage.Errorf("input %q cannot be logarithmic, since the table has the value %g", d.Name, d.low)
		}
	}
	if s.CountFree() == 0 {
		return usage.Errorf("no input varies: give one a range")
	}
	e.Space, e.notes = s, append(e.notes, notes...)
	return nil
}
