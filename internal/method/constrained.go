package method

import (
	"math"
	"slices"

	"github.com/molf-nn/molf/internal/checkpoint"
	"github.com/molf-nn/molf/internal/evaluator"
	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/linalg"
	"github.com/molf-nn/molf/internal/network"
)

// ConstrainedLM is Levenberg-Marquardt on observed values and slopes, with an active set for sign
// constraints on the weights. It reads its own rows, and not the problem's evaluator. It minimises
//
//	Σ value residuals² + slopeWeight·Σ slope residuals² + rowCount·penalty
//
// and sets slopeWeight and the decays by the evidence (MacKay, 1992).
type ConstrainedLM struct {
	defaultHooks
	state     checkpoint.ConstrainedLMRecord
	signs     []float64 // see ListWeightSigns
	residuals *residualEvaluator
	system    linalg.Dense
}

// NewConstrainedLM returns the method for networks of one shape. inputSigns is as in ListWeightSigns.
func NewConstrainedLM(observations *Observations, shape network.Shape, inputSigns []float64) *ConstrainedLM {
	return &ConstrainedLM{
		state: checkpoint.ConstrainedLMRecord{Damping: 0.01 * float64(len(observations.Weights))},
		signs: ListWeightSigns(shape, inputSigns), residuals: newResidualEvaluator(observations, shape),
		system: linalg.New[float64](shape.CountWeights(), shape.CountWeights()),
	}
}

// ListWeightSigns returns the sign that each weight must have, or 0 if it is free, for the outputs to
// increase in each input whose sign is 1, and to decrease in each whose sign is −1. Every path from
// such an input then has that sign, whatever the other inputs are (Sill, 1997; Daniels and Velikova, 2010).
func ListWeightSigns(shape network.Shape, inputSigns []float64) []float64 {
	signs := make([]float64, shape.CountWeights())
	if !slices.ContainsFunc(inputSigns, func(sign float64) bool { return sign != 0 }) {
		return signs
	}
	for l := range shape.GetDepth() + 1 {
		layer := network.ViewLayer(shape, l, signs)
		for k := range layer.Rows {
			row := layer.GetRow(k)[1:]
			if l == 0 || l == shape.GetDepth() {
				row = row[copy(row, inputSigns):]
			}
			for i := range row {
				row[i] = 1
			}
		}
	}
	return signs
}

// InitRun implements Method. start must satisfy the constraints.
func (m *ConstrainedLM) InitRun(problem *Problem, start *network.Net, _ bool) {
	m.computeSums(problem, start, false)
	m.acceptNetwork(problem, start)
}

func (m *ConstrainedLM) getRowCount() float64 { return float64(len(m.residuals.Weights)) }

func (m *ConstrainedLM) acceptNetwork(problem *Problem, net *network.Net) {
	problem.Point = Point{Net: net, Error: m.residuals.sums[valueKind].squares / m.getRowCount()}
}

func (m *ConstrainedLM) computeSums(problem *Problem, net *network.Net, needsJacobian bool) {
	m.residuals.computeSums(net, needsJacobian)
	size := float64(len(net.Weights))
	multiplies := m.getRowCount() * float64(len(m.residuals.Quantities)) * size
	if needsJacobian {
		multiplies *= 8 + size/2
	}
	problem.Spent.Add(evaluator.Cost{Multiplies: multiplies, Work: 2 * multiplies})
}

// computeObjective returns the objective at net, which must be the network of the last sums.
func (m *ConstrainedLM) computeObjective(problem *Problem, net *network.Net) float64 {
	sums := &m.residuals.sums
	return sums[valueKind].squares + problem.Prior.SlopeWeight*sums[slopeKind].squares + m.getRowCount()*problem.Prior.computePenalty(net.Weights)
}

// TakeStep implements Method.
func (m *ConstrainedLM) TakeStep(problem *Problem) Outcome {
	const (
		// The evidence is updated every few steps, once the network has left its random start.
		evidencePeriod = 4
		tolerance      = 1e-6
		minDamping     = 1e-14
	)
	net := problem.Net
	m.computeSums(problem, net, true)
	if m.state.StepCount++; problem.UsesEvidence && m.state.StepCount%evidencePeriod == 0 {
		m.updateEvidence(problem)
	}
	objective, gradient := m.computeObjective(problem, net), slices.Clone(m.residuals.sums[valueKind].gradient.GetRow(0))
	kernel.Axpy(gradient, problem.Prior.SlopeWeight, m.residuals.sums[slopeKind].gradient.GetRow(0))
	for i, weight := range net.Weights {
		gradient[i] -= m.getRowCount() * problem.Prior.getDecay(i) * weight
	}
	for range maxTrialCount {
		trial := m.solveStep(problem, gradient)
		m.computeSums(problem, trial, false)
		if reduction := objective - m.computeObjective(problem, trial); reduction > 0 {
			m.acceptNetwork(problem, trial)
			m.state.Damping = max(m.state.Damping/2.5, minDamping)
			// Only a step after an update shows that the evidence has converged too.
			if reduction < tolerance*objective && m.state.StepCount%evidencePeriod == 0 {
				return Converged
			}
			return Moved
		}
		m.state.Damping *= 4
	}
	return Converged
}

// solveStep returns the network after a damped step. A weight that would change its sign is set to 0, and the others are solved again.
func (m *ConstrainedLM) solveStep(problem *Problem, gradient []float64) *network.Net {
	const maxPassCount = 3
	weights, trial := problem.Net.Weights, problem.Net.Clone()
	isFixed, step := make([]bool, len(weights)), make([]float64, len(weights))
	for i, sign := range m.signs {
		isFixed[i] = sign != 0 && weights[i] == 0 && sign*gradient[i] <= 0
	}
	for pass, hasCrossed := 0, true; pass < maxPassCount && hasCrossed; pass++ {
		copy(step, gradient)
		m.assembleSystem(problem, m.state.Damping)
		for j, weight := range weights {
			for i := 0; isFixed[j] && weight != 0 && i < len(step); i++ {
				step[i] += m.system.GetElement(max(i, j), min(i, j)) * weight
			}
		}
		m.factorSystem(problem, isFixed)
		linalg.SolveLower(m.system, step)
		linalg.SolveUpper(m.system, step)
		hasCrossed = false
		for i, weight := range weights {
			if trial.Weights[i] = weight + step[i]; !isFixed[i] && m.signs[i]*trial.Weights[i] < 0 {
				isFixed[i], hasCrossed = true, true
			}
			if isFixed[i] {
				trial.Weights[i] = 0
			}
		}
	}
	return trial
}

// assembleSystem sets the lower triangle of m.system to the objective's Gauss-Newton matrix, plus damping·I.
func (m *ConstrainedLM) assembleSystem(problem *Problem, damping float64) {
	copy(m.system.Data, m.residuals.sums[valueKind].gram.Data)
	kernel.Axpy(m.system.Data, problem.Prior.SlopeWeight, m.residuals.sums[slopeKind].gram.Data)
	for i := range m.system.Rows {
		m.system.GetRow(i)[i] += damping + m.getRowCount()*problem.Prior.getDecay(i)
	}
}

// factorSystem factors m.system without the fixed weights, whose zero pivots make the factorisation drop them.
func (m *ConstrainedLM) factorSystem(problem *Problem, isFixed []bool) {
	for i := range isFixed {
		if isFixed[i] {
			clear(m.system.GetRow(i))
		}
	}
	linalg.FactorCholesky(problem.Pool, m.system, 0)
	problem.addSolveCost(math.Pow(float64(m.system.Rows), 3) / 6)
}

// updateEvidence re-estimates the decay of each group of weights, and slopeWeight. γ counts the
// weights that the data determine. Each estimate has one prior observation, which keeps it finite.
func (m *ConstrainedLM) updateEvidence(problem *Problem) {
	const minSlopeWeight, maxSlopeWeight, minDecay = 1e-8, 1e3, 1e-12
	net, sums, size := problem.Net, &m.residuals.sums, m.system.Rows
	isFixed := make([]bool, size)
	for i, sign := range m.signs {
		isFixed[i] = sign != 0 && net.Weights[i] == 0
	}
	m.assembleSystem(problem, 0)
	m.factorSystem(problem, isFixed)
	inverseFactor := linalg.New[float64](size, size)
	linalg.InvertLower(problem.Pool, inverseFactor, m.system)
	problem.addSolveCost(math.Pow(float64(size), 3) / 6)

	groups := listDecayGroups(net.Shape)
	gammas, squares, totalGamma := make([]float64, slices.Max(groups)+1), make([]float64, slices.Max(groups)+1), 0.0
	for i, variance := range linalg.SumLowerColumnSquares(inverseFactor) {
		if variance > 0 {
			gamma := max(1-m.getRowCount()*problem.Prior.getDecay(i)*variance, 0)
			gammas[groups[i]], squares[groups[i]], totalGamma = gammas[groups[i]]+gamma, squares[groups[i]]+net.Weights[i]*net.Weights[i], totalGamma+gamma
		}
	}
	valueSquares, slopeSquares := sums[valueKind].squares, problem.Prior.SlopeWeight*sums[slopeKind].squares
	noise := (valueSquares + slopeSquares) / max(sums[valueKind].weight+sums[slopeKind].weight-totalGamma, 1)
	decays := slices.Clone(problem.Prior.Decay) // earlier iterates keep theirs
	for i, decay := range decays {
		// The geometric mean with the old value damps the update, and keeps the outputs' biases free.
		decays[i] = math.Sqrt(decay * max(noise*(gammas[groups[i]]+1)/(squares[groups[i]]+1), minDecay) / m.getRowCount())
	}
	if problem.Prior.Decay = decays; slopeSquares == 0 {
		return
	}
	// The values' share of γ is the trace of their hat matrix, L⁻¹·Gram·L⁻ᵀ.
	linalg.MirrorLower(sums[valueKind].gram)
	linalg.MultiplyMatrices(m.system, inverseFactor, sums[valueKind].gram)
	problem.addSolveCost(math.Pow(float64(size), 3) / 2)
	valueGamma := kernel.Dot(m.system.Data, inverseFactor.Data)
	valueNoise := (valueSquares + noise) / (max(sums[valueKind].weight-valueGamma, 0) + 1)
	slopeNoise := (slopeSquares + noise) / (max(sums[slopeKind].weight-totalGamma+valueGamma, 0) + 1)
	problem.Prior.SlopeWeight = min(max(problem.Prior.SlopeWeight*math.Sqrt(valueNoise/slopeNoise), minSlopeWeight), maxSlopeWeight)
}

// listDecayGroups returns each weight's group. Each input of the first layer has one, as do each later layer and the bypass.
func listDecayGroups(shape network.Shape) (groups []int) {
	for l := range shape.GetDepth() + 1 {
		for i := range shape.CountUnits(l) * shape.GetFanIn(l) {
			switch column := i % shape.GetFanIn(l); {
			case l == shape.GetDepth() && column <= shape.Inputs:
				groups = append(groups, 1+shape.Inputs)
			case l == 0:
				groups = append(groups, column)
			default:
				groups = append(groups, 1+shape.Inputs+l)
			}
		}
	}
	return groups
}

// EstimateMemory implements Method.
func (*ConstrainedLM) EstimateMemory(_ evaluator.Info, shape network.Shape, _ int) int64 {
	size := int64(shape.CountWeights())
	return 8 * size * ((kindCount+2)*size + residualBlockRows)
}

// SaveState implements Method.
func (m *ConstrainedLM) SaveState() any { return m.state }

// LoadState implements Method.
func (m *ConstrainedLM) LoadState(decode func(record any) error) error {
	m.state = checkpoint.ConstrainedLMRecord{}
	return decode(&m.state)
}
