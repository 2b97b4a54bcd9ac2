package method

import (
	"math"

	"github.com/molf-nn/molf/internal/checkpoint"
	"github.com/molf-nn/molf/internal/evaluator"
	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/network"
)

// Most of these constants were tuned to minimise the counted work to a given training error, over 13 tables.
const (
	// Prior.AnnealedDecay of the output weights. After step k it is at most annealedDecayScale·(E/outputs)·annealingRateᵏ.
	initialAnnealedDecay   = 0.002
	overparameterizedDecay = 1e-11 // its initial value if isOverparameterized
	annealedDecayScale     = 0.04
	annealingRate          = 0.66

	projectedInitialDamping = 0.022 // the initial λ divided by the mean of H's diagonal
	outputDampingRatio      = 0.07  // the output layer's damping divided by λ
	absHessianDamping       = 3.2   // the mean diagonal of c·B
	absHessianFloor         = 0.011 // an additional coefficient of B, which halves after absHessianFloorHalfLife steps
	absHessianFloorHalfLife = 100
	maxDampingDecrease      = 4.3  // the maximum divisor of λ, when the actual reduction reaches the predicted one
	neutralReductionRatio   = 0.33 // the ratio of actual to predicted reduction at which λ is unchanged
	dampingIncrease         = 2.3  // the factor on λ after a backtracked step

	momentum = 0.15 // the fraction of the previous step that is added to the next

	thetaSmoothing = 0.95 // the coefficient of θ's exponential moving average
	maxTheta       = 0.6

	initialRowsPerUnknown = 0.7
	sampleGrowth          = 1.07 // applied at each step
	backtrackSampleGrowth = 1.14 // applied in addition after a backtracked step
	maxRowsPerUnknown     = 30
	baseSampleRowCount    = 150 // added to every sample
)

// Projected is Adapt-MOLF with variable projection: the Newton step accounts for the OWO that follows it.
// With S and B the ResidualHessian and AbsResidualHessian of evaluator.Sums, and C the Schur complement term
// of the output layer (see schurComplement), it solves
//
//	(H − C + θ·S + λ·(I + c·B))·z = g
//
// S is the term that Gauss-Newton omits, and θ is estimated from the actual reductions. B damps units that
// have a large second derivative where the residuals are large. An annealed decay on the output weights
// keeps early steps out of poor local minima. The curvature is summed over a growing sample of rows, and
// counted work determines the number of groups; see chooseGroupCount.
type Projected struct {
	iteration      int
	trustRegion    trustRegion
	meanDiagonal   float64 // of H in the last step
	theta          float64
	rowsPerUnknown float64   // the size of the curvature sample
	sampleStart    float64   // Span.Start of the next sample
	previousStep   []float64 // nil unless the previous step was accepted at full length
	fallback       LBFGS     // used while chooseGroupCount returns 0

	isWarmStart, isPlain bool
	system               newtonSystem
}

// NewWarmStartProjected returns the method for a network that is already trained, which needs no annealed decay.
func NewWarmStartProjected() *Projected { return &Projected{isWarmStart: true} }

// NewPlainProjected returns the method for a new network under a fixed prior. With no evidence to maximise,
// it needs no Hessian, and can start with secant steps.
func NewPlainProjected() *Projected { return &Projected{isPlain: true} }

// LBFGSStepsPerNewtonStep is the approximate number of L-BFGS steps that reduce the objective as much as one
// Newton step.
const LBFGSStepsPerNewtonStep = 20

// GetStepsPerNewtonStep implements Method.
func (m *Projected) GetStepsPerNewtonStep(problem *Problem) int {
	switch {
	case problem.Groups > 0:
	case !m.usesSecantSteps(problem):
		return LBFGSStepsPerNewtonStep
	case m.chooseGroupCount(problem) == 0:
		return secantStepCount
	}
	return 1
}

// InitRun implements Method. The first iterate is net for a warm start or an overparameterized network, and
// otherwise its OWO under the annealed decay.
func (m *Projected) InitRun(problem *Problem, net *network.Net, _ bool) {
	problem.Prior.AnnealedStartIndex = net.CountHiddenWeights()
	switch {
	case m.isWarmStart:
		problem.Float32 = true
		problem.Point = problem.EvaluatePoint(net)
	case isOverparameterized(problem, net.Shape):
		problem.Prior.AnnealedDecay = overparameterizedDecay
		problem.Point = problem.EvaluatePoint(net)
	default:
		problem.Float32, problem.Prior.AnnealedDecay = true, initialAnnealedDecay
		problem.Point = problem.SolveOutputWeights(net.Clone())
	}
}

// isOverparameterized reports whether a network has so many units per input that OWO alone fits well. The
// first step is then an OWO with negligible decay.
func isOverparameterized(problem *Problem, shape network.Shape) bool {
	const minUnitsPerFanIn = 25
	return shape.GetDepth() == 1 && shape.Hidden[0] >= minUnitsPerFanIn*shape.GetFanIn(0) && !problem.Info.IsClassification
}

// TakeStep implements Method. A run that starts in float32 switches to float64 when a step fails, or when
// the rounding error is no longer negligible relative to E and the damping.
func (m *Projected) TakeStep(problem *Problem) Outcome {
	problem.cachesBasis = m.isPlain && problem.Net.GetDepth() == 1 && !problem.Info.IsClassification
	outputWeights := problem.Net.Weights[problem.Net.CountHiddenWeights():]
	if problem.Float32 && m.trustRegion.allowsFloat32(problem, m.meanDiagonal) &&
		problem.Error > 10*float32RoundingError*kernel.Dot(outputWeights, outputWeights) {
		savedTrustRegion := m.trustRegion
		if m.runIteration(problem) == Moved {
			return Moved
		}
		m.trustRegion = savedTrustRegion
	}
	if problem.Float32 {
		problem.Float32 = false
		problem.Point = problem.EvaluatePoint(problem.Net)
	}
	return m.runIteration(problem)
}

func (m *Projected) runIteration(problem *Problem) Outcome {
	if m.rowsPerUnknown == 0 {
		if m.rowsPerUnknown = initialRowsPerUnknown; problem.UsesEvidence || m.isWarmStart || m.usesSecantSteps(problem) {
			// A smaller sample suits only random weights, and would underestimate γ.
			m.rowsPerUnknown = 3
		}
	}
	shape := problem.Net.Shape
	if problem.Prior.AnnealedDecay > 0 && m.iteration > 0 {
		annealed := annealedDecayScale * problem.Error / float64(shape.Outputs) * math.Pow(annealingRate, float64(m.iteration))
		problem.Prior.AnnealedDecay = min(problem.Prior.AnnealedDecay, annealed)
	}
	if m.iteration++; m.iteration == 1 && isOverparameterized(problem, shape) {
		problem.optimizeOutputLayer()
		return Moved
	}
	if m.usesSecantSteps(problem) && problem.Groups == 0 {
		if m.chooseGroupCount(problem) == 0 {
			return takeSecantSteps(problem, &m.fallback.history, 1)
		}
		if !m.prefersNewtonStep(problem) && takeSecantSteps(problem, &m.fallback.history, secantStepCount) == Moved {
			return Moved
		}
	}
	if problem.Groups = m.chooseGroupCount(problem); problem.Groups < getMaxGroupCount(problem.Info, shape) {
		problem.updateNoiseDecay()
	}
	if problem.Groups == 0 {
		m.previousStep, problem.Prior.AnnealedDecay = nil, 0
		return m.fallback.TakeStep(problem)
	}
	m.rowsPerUnknown *= sampleGrowth
	problem.optimizeOutputLayer()
	m.assembleSystem(problem)
	if problem.UsesEvidence && m.system.space.directions == nil && m.iteration%hyperparameterUpdatePeriod == 0 {
		problem.updateHyperparameters(&m.system)
	}
	return m.takeDampedStep(problem)
}

// assembleSystem computes the system from the next sample of rows.
func (m *Projected) assembleSystem(problem *Problem) {
	space := problem.buildSubspace(problem.Groups)
	request := problem.buildHessianRequest(space, m.trustRegion.allowsFloat32(problem, m.meanDiagonal), true)
	request.ResidualHessian = request.Directions == nil && problem.Net.Activation != network.ReLU
	request.Span = evaluator.Span{Start: m.sampleStart, Fraction: m.chooseSampleFraction(problem, space.dimension)}
	m.sampleStart = math.Mod(m.sampleStart+request.Span.Fraction, 1)
	m.system.assemble(problem, space, request)
	if m.meanDiagonal = m.system.computeMeanDiagonal(); m.trustRegion.damping == 0 {
		m.trustRegion.damping = projectedInitialDamping * m.meanDiagonal
		if m.isWarmStart || isOverparameterized(problem, problem.Net.Shape) {
			m.trustRegion.damping *= problem.Error / float64(problem.Net.Outputs)
		}
	}
}

// chooseSampleFraction returns the fraction of rows over which a Hessian of order unknownCount is summed, or
// 0 for all rows.
func (m *Projected) chooseSampleFraction(problem *Problem, unknownCount int) float64 {
	// A sample costs a second sweep for the gradient, so a large one saves nothing.
	const maxSampleFraction = 0.7
	rowCount := max(min(m.rowsPerUnknown, maxRowsPerUnknown)*float64(unknownCount)+baseSampleRowCount, 2*float64(problem.Net.GetBasisSize()))
	if sampleFraction := rowCount / float64(problem.Info.RowCount); sampleFraction < maxSampleFraction {
		return sampleFraction
	}
	return 0
}

// takeDampedStep raises the damping until a step reduces the objective.
func (m *Projected) takeDampedStep(problem *Problem) Outcome {
	system, g, theta := &m.system, problem.computeNegativeGradient(), m.theta
	elapsed := float64(m.iteration) / absHessianFloorHalfLife
	floor := absHessianFloor / (1 + elapsed*elapsed)
	for growth := 1.5; growth < 1<<12; growth *= 2 {
		lambda, absHessianCoefficient := m.trustRegion.damping, 0.0
		if trace := system.sums.AbsResidualHessian.ComputeTrace(); trace > 0 {
			absHessianCoefficient = absHessianDamping * lambda * float64(system.space.dimension) / trace
		}
		if !system.factorize(problem, lambda, outputDampingRatio*lambda, func(terms *evaluator.HessianTerms) {
			terms.Blocks = []evaluator.ScaledBlocks{
				{Blocks: system.sums.ResidualHessian, Factor: theta},
				{Blocks: system.sums.AbsResidualHessian, Factor: absHessianCoefficient + floor},
			}
		}) {
			theta /= 2
		} else if m.tryStep(problem, g, absHessianCoefficient) {
			return Moved
		}
		m.previousStep, m.trustRegion.damping = nil, max(growth*lambda, float64DiagonalShift*m.meanDiagonal)
	}
	return Converged
}

// tryStep evaluates the factorised system's step and, if that is rejected, a shorter one. It reports whether
// either reduced the objective.
func (m *Projected) tryStep(problem *Problem, g []float64, absHessianCoefficient float64) bool {
	system := &m.system
	step := system.solveStep(problem, g)
	kernel.Axpy(step[:len(m.previousStep)], momentum, m.previousStep)
	slope, unknownsStep := kernel.Dot(step, g), step[:problem.Info.CountUnknowns(problem.Net.Shape)]
	predictedReduction := slope + system.damping*kernel.Dot(unknownsStep, step) +
		absHessianCoefficient*system.sums.AbsResidualHessian.ComputeQuadraticForm(step)
	point := problem.SolveOutputWeights(problem.buildTrialNet(1, step))
	actualReduction := problem.computeReduction(point)
	// Solve for the θ at which predictedReduction equals actualReduction.
	observedTheta := m.theta + (predictedReduction-actualReduction)/system.sums.ResidualHessian.ComputeQuadraticForm(step)
	if len(system.sums.ResidualHessian) > 0 && !math.IsNaN(observedTheta) {
		m.theta += (1 - thetaSmoothing) * (min(max(observedTheta, 0), maxTheta) - m.theta)
	}
	if actualReduction > 0 {
		problem.Point, m.previousStep = point, unknownsStep
		reductionRatio := actualReduction / predictedReduction
		m.trustRegion.damping *= max(1/maxDampingDecrease,
			1-math.Pow((min(reductionRatio, 1)-neutralReductionRatio)/(1-neutralReductionRatio), 3))
		return true
	}
	length := interpolateStepRatio(slope, actualReduction, 0.2)
	if point = problem.SolveOutputWeights(problem.buildTrialNet(length, step)); !(problem.computeReduction(point) > 0) {
		return false
	}
	problem.Point, m.previousStep = point, nil
	m.trustRegion.damping *= dampingIncrease
	m.rowsPerUnknown *= backtrackSampleGrowth
	return true
}

// EstimateStepWork implements Method.
func (*Projected) EstimateStepWork(info evaluator.Info, shape network.Shape) float64 {
	return min(CountNewtonWork(info, shape), max(stepGradientCount*CountGradientWork(info, shape), minStepWorkLimit))
}

// EstimateMemory implements Method.
func (m *Projected) EstimateMemory(info evaluator.Info, shape network.Shape, threadCount int) int64 {
	return m.fallback.EstimateMemory(info, shape, threadCount)
}

// SaveState implements Method.
func (m *Projected) SaveState() any {
	return checkpoint.ProjectedRecord{
		Iteration: m.iteration, Trust: checkpoint.TrustRecord{Damping: m.trustRegion.damping}, Scale: m.meanDiagonal,
		Theta: m.theta, Sample: m.rowsPerUnknown, Next: m.sampleStart, Last: m.previousStep,
		Fallback: checkpoint.LBFGSRecord{Secants: m.fallback.history.buildRecord()},
	}
}

// LoadState implements Method.
func (m *Projected) LoadState(decode func(record any) error) error {
	var record checkpoint.ProjectedRecord
	err := decode(&record)
	m.iteration, m.trustRegion.damping, m.meanDiagonal = record.Iteration, record.Trust.Damping, record.Scale
	m.theta, m.rowsPerUnknown, m.sampleStart, m.previousStep = record.Theta, record.Sample, record.Next, record.Last
	m.fallback.history.loadRecord(record.Fallback.Secants)
	return err
}
