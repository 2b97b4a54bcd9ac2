package train

import (
	"fmt"
	"math"

	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/linalg"
	"github.com/molf-nn/molf/internal/method"
	"github.com/molf-nn/molf/internal/network"
	"github.com/molf-nn/molf/internal/parallel"
	"github.com/molf-nn/molf/internal/split"
)

// Knowledge is what is known of a regression beside its targets: slopes, and monotone inputs. See docs/engineering.md.
type Knowledge struct {
	Encoding encode.Encoding
	// Signs has 1 for each feature that all outputs increase in, −1 for each that they decrease in, and otherwise 0.
	Signs      []float64
	Quantities []method.Quantity
	// Rows is a bounded sample from all ranks, sorted by key.
	Rows []ObservedRow
}

// ObservedRow is an encoded row.
type ObservedRow struct {
	Features  []float64
	Values    []float64 // for each quantity; a missing value is NaN
	Weight    float64
	Partition int
}

// selectObservations returns the rows outside the excluded partitions.
func (k *Knowledge) selectObservations(excluded split.PartitionMask) *method.Observations {
	var rows []ObservedRow
	var totalWeight float64
	for _, row := range k.Rows {
		if excluded>>row.Partition&1 == 0 {
			rows, totalWeight = append(rows, row), totalWeight+row.Weight
		}
	}
	o := &method.Observations{Inputs: linalg.New[float64](len(k.Signs), len(rows)), Quantities: k.Quantities, Values: linalg.New[float64](len(k.Quantities), len(rows))}
	for i, row := range rows {
		for feature, v := range row.Features {
			o.Inputs.SetElement(feature, i, v)
		}
		for quantity, v := range row.Values {
			o.Values.SetElement(quantity, i, v)
		}
		o.Weights = append(o.Weights, row.Weight/totalWeight*float64(len(rows)))
	}
	return o
}

// MaxConstrainedWeights bounds a network that Constrained trains, since its steps cost the cube of that.
const MaxConstrainedWeights = 2000

// Constrained trains a tanh network, or a linear model, on the problem's Knowledge.
type Constrained struct{}

// TrainNetwork implements Spec.
func (Constrained) TrainNetwork(s *Session, task Task, threads *parallel.Pool) (*Run, error) {
	const initialDecay, maxIterations, maxStallIterations = 0.01, 400, 30
	if count := task.Shape.CountWeights(); count > MaxConstrainedWeights {
		return nil, fmt.Errorf("a network with slopes or monotone inputs must have at most %d weights, got %d for %s", MaxConstrainedWeights, count, formatLayout(task.Shape))
	}
	observations := s.Knowledge.selectObservations(task.Fold.ValidationPartitions)
	if len(observations.Weights) == 0 {
		return nil, errNoRows
	}
	j := s.newJob(task, initialDecay)
	j.name, j.method = j.name+" with constraints", method.NewConstrainedLM(observations, task.Shape, s.Knowledge.Signs)
	j.usesEvidence, j.maxWork, j.maxIterations = s.Decay == nil, task.Work, s.getIterationLimit(maxIterations)
	if task.Shape.GetDepth() == 0 { // the problem is convex
		j.validation, j.maxWork = nil, 0
	}
	if j.validation != nil {
		j.maxStallIterations = maxStallIterations
	}
	if j.prior.SlopeWeight = 1; task.Previous != nil {
		j.prior = task.Previous.BestPrior
	} else if task.Shape.GetDepth() > 0 {
		initFeasible(j.start, s.Knowledge.Signs)
	}
	return s.runJob(j, threads)
}

// initFeasible gives random weights their required signs. The output weights start above
// zero, since a unit whose weight the constraint holds at zero would get no gradient.
func initFeasible(net *network.Net, inputSigns []float64) {
	initLowGain(net)
	output, unitCount := net.GetOutputLayer(), net.Hidden[net.GetDepth()-1]
	for o := range output.Rows {
		weights := output.GetRow(o)[1+net.Inputs:]
		kernel.ApplyQuadratic(weights, weights, 1/float64(unitCount), 0, 0)
	}
	for i, sign := range method.ListWeightSigns(net.Shape, inputSigns) {
		if sign != 0 {
			net.Weights[i] = math.Copysign(net.Weights[i], sign)
		}
	}
	for l := 1; l < net.GetDepth(); l++ { // weights of one sign add up
		layer := net.GetLayer(l)
		kernel.ScaleVector(layer.Data, 0.5, layer.Data)
		spreadBiases(layer)
	}
}
