package train

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/molf-nn/molf/internal/method"
	"github.com/molf-nn/molf/internal/network"
)

// Limits on a requested network.
const (
	MaxLayers = 8
	MaxUnits  = 1 << 16
)

// MaxEffort bounds Config.Effort.
const MaxEffort = 10000

// methodEntry is one row of the method registry.
type methodEntry struct {
	name              string
	defaultIterations int
	newMethod         func(seed uint64) method.Method
}

// methods is the registry, with the stronger method of each kind first.
var methods = []methodEntry{
	{"auto", 1000, func(uint64) method.Method { return new(method.Projected) }},
	{"adapt-molf", 200, func(uint64) method.Method { return method.NewTwoStage(method.Adaptive) }},
	{"owo-molf", 200, func(uint64) method.Method { return method.NewTwoStage(method.EachUnit) }},
	{"owo-newton", 200, func(uint64) method.Method { return method.NewTwoStage(method.EachWeight) }},
	{"owo-bp", 1000, func(uint64) method.Method { return method.NewTwoStage(method.AllWeights) }},
	{"oll", 200, func(uint64) method.Method { return new(method.OLL) }},
	{"lm", 200, func(uint64) method.Method { return new(method.LM) }},
	{"lbfgs", 1000, func(uint64) method.Method { return new(method.LBFGS) }},
	{"scg", 1000, func(uint64) method.Method { return new(method.SCG) }},
	{"cg", 1000, func(uint64) method.Method { return new(method.CG) }},
	{"adam", 500, func(seed uint64) method.Method { return method.NewAdam(seed, method.Schedule{}) }},
}

// ListMethods returns the names of the methods.
func ListMethods() []string {
	names := make([]string, len(methods))
	for i, m := range methods {
		names[i] = m.name
	}
	return names
}

// IsAutoMethod reports whether the choice of optimizer is left to molf.
func (c *Config) IsAutoMethod() bool { return c.Method == "" || c.Method == "auto" }

// getMethod returns the selected registry entry. c must be valid.
func (c *Config) getMethod() methodEntry {
	return methods[max(slices.Index(ListMethods(), c.Method), 0)]
}

// getIterationLimit returns Iterations if it is set, and else defaultLimit.
func (c *Config) getIterationLimit(defaultLimit int) int { return cmp.Or(c.Iterations, defaultLimit) }

// Validate reports an option that is out of range or conflicts with another.
func (c *Config) Validate() error {
	switch {
	case !c.IsAutoMethod() && !slices.Contains(ListMethods(), c.Method):
		return fmt.Errorf("method must be one of %s, got %q", strings.Join(ListMethods(), ", "), c.Method)
	case c.Activation != "" && !slices.Contains(network.ListActivations(), c.Activation):
		return fmt.Errorf("activation must be one of %q, got %q", network.ListActivations(), c.Activation)
	case c.Method == "oll" && c.Activation == network.ReLU:
		return errors.New(`method "oll" requires a nonzero second derivative: activation is "relu", expected "tanh" or "logistic"`)
	case len(c.Hidden) > MaxLayers:
		return fmt.Errorf("hidden must have at most %d layers, got %d", MaxLayers, len(c.Hidden))
	case slices.ContainsFunc(c.Hidden, func(n int) bool { return n < 1 || n > MaxUnits }):
		return fmt.Errorf("each hidden layer must have from 1 to %d units, got %s", MaxUnits, network.FormatLayers(c.Hidden))
	case c.Iterations < 0:
		return fmt.Errorf("iterations must be at least 0, got %d", c.Iterations)
	case c.MaxWeights < 0:
		return fmt.Errorf("max-weights must be at least 0, got %d", c.MaxWeights)
	case c.Time < 0:
		return fmt.Errorf("time must be at least 0, got %v", c.Time)
	case !isFiniteAndNonNegative(c.Goal):
		return fmt.Errorf("goal must be finite and at least 0, got %v", c.Goal)
	case !(c.Effort >= 0 && c.Effort <= MaxEffort):
		return fmt.Errorf("effort must be above 0 and at most %d, got %v", MaxEffort, c.Effort)
	case c.Effort != 0 && c.Plain:
		return errors.New("effort does not apply to plain training, which has no search")
	case c.Decay != nil && !isFiniteAndNonNegative(*c.Decay):
		return fmt.Errorf("decay must be finite and at least 0, got %v", *c.Decay)
	case c.Decay != nil && c.Plain:
		return errors.New("decay does not apply to plain training, which has no penalty")
	case c.Init == nil && c.OutputOnly:
		return errors.New("output-only requires an initial model (init)")
	case c.Init != nil && (c.Hidden != nil || c.Activation != "" || c.MaxWeights > 0):
		return errors.New("hidden, activation and max-weights do not apply with an initial model (init), whose shape is kept")
	case c.OutputOnly && !c.IsAutoMethod():
		return fmt.Errorf("method does not apply to output-only, got %q", c.Method)
	}
	return nil
}

func isFiniteAndNonNegative(v float64) bool { return v >= 0 && !math.IsInf(v, 1) }

// ChooseDefaultUnitCount sizes one hidden layer from the table alone: one weight for every five target values.
func ChooseDefaultUnitCount(inputCount, outputCount, rowCount int) int {
	return min(max(rowCount*outputCount/(5*(inputCount+outputCount+1)), 2), 30)
}
