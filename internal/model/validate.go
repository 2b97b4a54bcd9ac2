package model

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/network"
)

const (
	// maxDepth is the maximum number of hidden layers of a network.
	maxDepth = 100
	// maxUnitCount is the maximum number of hidden units in all networks. It bounds a block's buffers.
	maxUnitCount = 1 << 20
)

// validate checks the consistency of parts that were read from a file.
func (p *Parts) validate() error {
	if p.Schema == nil || len(p.Nets) == 0 {
		return errors.New("it has no schema or no networks")
	}
	if err := p.Schema.Validate(); err != nil {
		return err
	}
	switch targetCount := len(p.Schema.Targets); {
	case p.Encoding < 0 || int(p.Encoding) >= encode.EncodingCount:
		return fmt.Errorf("encoding must be from 0 to %d, got %d", encode.EncodingCount-1, p.Encoding)
	case p.Basis != nil && (p.Basis.Rows != targetCount || p.Schema.GetClasses() != nil):
		return fmt.Errorf("output_basis has length %d, expected one row for each numeric target", p.Basis.Rows)
	case p.Temperature < 0:
		return fmt.Errorf("temperature must be at least 0, got %g", p.Temperature)
	case len(p.Errors) != targetCount:
		return fmt.Errorf("errors has length %d, expected %d (one for each target)", len(p.Errors), targetCount)
	case p.Noise != nil && p.Schema.GetClasses() != nil:
		return errors.New("noise must be absent from a classifier")
	case p.Noise != nil && len(p.Noise) != targetCount:
		return fmt.Errorf("noise has length %d, expected %d (one for each target)", len(p.Noise), targetCount)
	}
	if p.Calendar != nil {
		if err := p.Calendar.Validate(); err != nil {
			return fmt.Errorf("calendar: %w", err)
		}
	}
	if p.StateSpace != nil {
		if err := p.StateSpace.validate(p.Schema); err != nil {
			return fmt.Errorf("state_space: %w", err)
		}
	}
	unitCount := 0
	for k, n := range p.Nets {
		if err := validateNetwork(n, p.Schema, p.countNetworkOutputs()); err != nil {
			return fmt.Errorf("network %d: %w", k+1, err)
		}
		for _, width := range n.Hidden {
			unitCount += width
		}
	}
	if unitCount > maxUnitCount {
		return fmt.Errorf("the networks must have at most %d hidden units in total, got %d", maxUnitCount, unitCount)
	}
	if err := p.ValidateWeights(); err != nil {
		return err
	}
	if len(p.Trends) > 2*maxTrendInputs {
		return fmt.Errorf("trends must have length at most %d, got %d", 2*maxTrendInputs, len(p.Trends))
	}
	for k, trend := range p.Trends {
		if err := trend.validate(p.Schema); err != nil {
			return fmt.Errorf("trend %d: %w", k+1, err)
		}
	}
	for j, noise := range p.Noise {
		if err := cmp.Or(noise.validate(p.Schema.CountFeaturesBeforeRamps()), p.validateDraws(j)); err != nil {
			return fmt.Errorf("noise %d: %w", j+1, err)
		}
	}
	return nil
}

func validateNetwork(n *network.Net, schema *encode.Schema, outputCount int) error {
	switch {
	case n == nil:
		return errors.New("it is null")
	case n.Inputs != len(schema.Features) || n.Outputs != outputCount:
		return fmt.Errorf("it has %d inputs and %d outputs, expected %d and %d", n.Inputs, n.Outputs, len(schema.Features), outputCount)
	case n.GetDepth() > maxDepth:
		return fmt.Errorf("hidden must have length at most %d, got %d", maxDepth, n.GetDepth())
	case n.GetDepth() > 0 && !slices.Contains(network.ListActivations(), n.Activation):
		return fmt.Errorf("activation is %.40q, expected one of %q", n.Activation, network.ListActivations())
	case slices.ContainsFunc(n.Hidden, func(width int) bool { return width < 1 || width > maxUnitCount }):
		return fmt.Errorf("each element of hidden must be from 1 to %d, got %v", maxUnitCount, n.Hidden)
	case n.CountWeights() != len(n.Weights):
		return fmt.Errorf("weights has length %d, expected %d", len(n.Weights), n.CountWeights())
	}
	return nil
}

func (n *Noise) validate(featureCount int) error {
	if len(n.Quantiles) == 0 || n.Quantiles[0] < 0 || !slices.IsSorted(n.Quantiles) {
		return errors.New("quantiles must be non-empty, non-negative and sorted")
	}
	features := convertAll(n.Terms, func(term Term) int { return term.Feature })
	for _, term := range n.StepTerms {
		if features = append(features, term.Feature); len(term.Values) != len(term.Edges)+1 {
			return fmt.Errorf("values has length %d, expected %d (one more than edges)", len(term.Values), len(term.Edges)+1)
		}
	}
	for _, feature := range features {
		if feature < 0 || feature > featureCount {
			return fmt.Errorf("feature must be from 0 to %d, got %d", featureCount, feature)
		}
	}
	return nil
}
