package sysid

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/linalg"
)

// proposeUnit returns a random unit that varies over samples, whose rows are [1, u, x]. Its direction is one
// along which plants are often nonlinear, or that of an existing unit, or a random one.
func (s *system) proposeUnit(samples linalg.Dense, random *rand.Rand) unit {
	w, fanIn, firstState := s.viewMatrices(s.weights), s.getFanIn(), 1+s.controlCount
	direction, output := make([]float64, fanIn), w.outputs.GetRow(s.order+random.IntN(s.targetCount))
	switch choice := random.IntN(7 + 4*min(len(s.kinds), 1)); choice {
	case 0: // a target
		copy(direction[firstState:], output[firstState:])
	case 1: // its rate of change
		for i, coefficient := range output[firstState:fanIn] {
			kernel.Axpy(direction[firstState:], coefficient, w.outputs.GetRow(i)[firstState:])
			direction[firstState+i] -= coefficient
		}
	case 2: // a control
		direction[1+random.IntN(s.controlCount)] = 1
	case 6: // a state
		direction[firstState+random.IntN(s.order)] = 1
	case 3, 4, 5:
		for k := []int{1, firstState, firstState}[choice-3]; k < fanIn; k++ {
			direction[k] = random.NormFloat64()
		}
	default:
		copy(direction[1:], w.units.GetRow(random.IntN(len(s.kinds)))[1:])
	}
	clear(direction[fanIn-s.levelCount:])
	values := make([]float64, samples.Rows)
	multiplyVector(values, samples, direction)
	centre, deviation := stat.MeanStdDev(values, nil)
	kind, gain := unitKind(random.IntN(2)), 1.0
	if random.IntN(3) == 0 {
		kind += cube
	} else if gain = 0.5 * math.Pow(32, random.Float64()); random.IntN(3) > 0 {
		centre = values[random.IntN(len(values))]
	}
	direction[0] = -centre
	kernel.ScaleVector(direction, gain/max(deviation, 1e-12), direction)
	return unit{kind, direction}
}

// addUnits returns a copy of s with count more units: those of a random pool whose output weights
// most lower the linearized objective when every other weight adapts too.
func (s *system) addUnits(data *Data, classes []class, count int, random *rand.Rand) (grown *system, work float64) {
	const poolSize, damping = 32, 1e-9
	segments := data.listSegments(classes[0].sampling)
	s = s.clone()
	s.whitenStates(s.sampleStates(data, segments))
	samples := s.sampleStates(data, segments)
	var pool, selected []unit
	for range poolSize {
		pool = append(pool, s.proposeUnit(samples, random))
	}
	pooled := s.appendUnits(pool)
	o, errors := newObjective(pooled, data, classes, allWeights)
	equations := o.buildEquations(pooled, errors, false)
	linalg.MirrorLower(equations.curvature)

	// The weights are ordered with the existing ones first, and then the output weights of each candidate.
	blockSize, existingCount := s.order+s.targetCount, len(s.kinds)
	var order, candidateIndices []int
	basisSize := pooled.getFanIn() + len(pooled.kinds)
	for k := range pooled.weights {
		isOutput := k < blockSize*basisSize
		if isOutput && k%basisSize < basisSize-poolSize || !isOutput && k < blockSize*basisSize+existingCount*s.getFanIn() || k >= pooled.countDynamicWeights() {
			order = append(order, k)
		}
	}
	for candidate := range poolSize {
		for i := range blockSize {
			candidateIndices = append(candidateIndices, (i+1)*basisSize-poolSize+candidate)
		}
	}
	// Each row is a weight's curvatures and then its gradient. Eliminating a block leaves its Schur complement.
	all := slices.Concat(order, candidateIndices)
	system := linalg.New[float64](len(all)+1, len(all)+1)
	for i, k := range all {
		for j, l := range all {
			system.SetElement(i, j, equations.curvature.GetElement(k, l))
		}
		system.GetRow(i)[i] *= 1 + damping
		system.SetElement(len(all), i, equations.gradient[k])
	}
	solveBlock := func(start, size, firstRow int) linalg.Dense {
		solved := linalg.New[float64](system.Rows-firstRow, size)
		for i := range solved.Rows {
			copy(solved.GetRow(i), system.GetRow(firstRow + i)[start:])
		}
		linalg.SolveLowerRows(nil, factorDamped(system.SliceBlock(start, start+size, start, start+size), 0), solved)
		return solved
	}
	eliminateBlock := func(start, size int) {
		solved := solveBlock(start, size, len(order))
		linalg.AddDots(system.SliceBlock(len(order), system.Rows, len(order), system.Rows), -1, solved, solved)
	}
	eliminateBlock(0, len(order))
	for range count {
		best, bestGain := -1, 0.0
		for candidate := range pool {
			gradient := solveBlock(len(order)+candidate*blockSize, blockSize, len(all)).GetRow(0)
			if gain := kernel.Dot(gradient, gradient); gain > bestGain && pool[candidate].weights != nil {
				best, bestGain = candidate, gain
			}
		}
		if best < 0 {
			break
		}
		selected, pool[best] = append(selected, pool[best]), unit{}
		eliminateBlock(len(order)+best*blockSize, blockSize)
	}
	return s.appendUnits(selected), pooled.estimateWork(allWeights, errors.rowCount)
}
