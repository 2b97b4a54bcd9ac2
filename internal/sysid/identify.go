package sysid

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/linalg"
	"github.com/molf-nn/molf/internal/model"
	"github.com/molf-nn/molf/internal/parallel"
)

// Options configure a Search.
type Options struct {
	Horizon   int     // the longest free run, or 0 for no limit
	Effort    float64 // multiplies the budget
	Seed      uint64
	Pool      *parallel.Pool
	IsStopped func() bool // safe for concurrent use
}

const (
	growthWork    = 4e11 // see estimateWork
	growthHorizon = 1024
	maxHorizon    = 32768
	// A table with fewer rows cannot spare the held-out ones when its units are selected.
	minLargeRowCount = 2000
	// These limit the logarithm of a mean squared error, and its excess over the leader's in the race, at its end, and in the longest runs.
	maxScore, maxRaceGap, maxFinalGap, maxLongRunGap = -0.7, 2.5, 1.2, 2
)

// candidate is a system that gains units, round after round.
type candidate struct {
	*system
	random     *rand.Rand
	score      float64
	best       *system
	bestScore  float64
	stallCount int  // the rounds since bestScore
	diverges   bool // see canDiverge
	work       float64
}

// Search races systems of several orders, and averages the best.
type Search struct {
	Options
	data        *Data
	rowCount    int
	warmup      int
	rows        subset // that are trained on
	isValidated bool   // false once the held-out rows are trained on
	members     []*candidate
}

// NewSearch returns a search that has not started.
func NewSearch(data *Data, options Options) *Search {
	rowCount, _ := data.countRows(selectAll)
	options.Horizon = min(cmp.Or(options.Horizon, maxHorizon), maxHorizon)
	return &Search{Options: options, data: data, rowCount: rowCount, warmup: min(32, rowCount/32)}
}

// FitTrainingRows returns the weights of a model that was not trained on the held-out rows, or nil if the controls explain too little.
func (s *Search) FitTrainingRows() *model.StateSpace {
	s.rows, s.isValidated = selectTraining, true
	s.members = s.raceCandidates()
	return s.finishMembers()
}

// FitAllRows follows FitTrainingRows, and returns the weights of a model of all rows, or nil if training fails.
func (s *Search) FitAllRows() *model.StateSpace {
	if s.rows, s.isValidated = selectAll, false; s.isSmall() {
		s.members = s.raceCandidates()
	}
	return s.finishMembers()
}

func (s *Search) isSmall() bool { return s.rowCount < minLargeRowCount }

func (s *Search) getGrowthHorizon() int { return min(s.Horizon, growthHorizon) }

func (s *Search) newClass(c *candidate, warmup, horizon, rowCount int, share float64) class {
	overlap := 2
	if horizon < 100 { // short runs are for their many origins
		overlap = 16
	}
	return class{sampling{s.rows, warmup, min(horizon, s.Horizon), rowCount, overlap, c.random.Float64()}, share}
}

// listClasses returns long runs, and many short ones, without which the weights would fit the few origins of the long ones.
// The last have no warm-up, and train the initial state.
func (s *Search) listClasses(c *candidate, rowCount int) []class {
	return []class{
		s.newClass(c, s.warmup, growthHorizon, rowCount, 1),
		s.newClass(c, s.warmup, 48, max(rowCount/4, 1200), 0.3),
		s.newClass(c, 0, 24, max(rowCount/8, 600), 0.1),
	}
}

// countIterationRows returns the rows of an iteration, which are fewer for a larger system.
func (s *Search) countIterationRows(sys *system) int {
	const iterationWork, minRowCount = 4e8, 6000
	return min(max(int(iterationWork/sys.estimateWork(allWeights, minRowCount)*minRowCount), minRowCount/sys.targetCount), 2*s.rowCount)
}

func (s *Search) trainCandidate(c *candidate, classes []class, p part, maxIterations int) {
	o, errors := newObjective(c.system, s.data, classes, p)
	result, work := o.minimize(c.system, errors, maxIterations, s.IsStopped)
	c.system, c.work = result.system, c.work+work
}

func (s *Search) listScoredSegments(horizon int) []segment {
	rows := selectAll
	if s.isValidated {
		rows = selectValidation
	}
	return s.data.listSegments(sampling{rows, s.warmup, horizon, max(12000, min(2*horizon, 2*s.rowCount)), 4, 0})
}

// canDiverge reports whether a run with larger controls leaves the range of the targets by far,
// or whether runs without a warm-up are worse than a constant.
func (s *Search) canDiverge(sys *system) bool {
	const overdrive, rowCount, maxError, coldHorizon = 0.4, 16000, 20, 32
	segments := s.data.listSegments(sampling{s.rows, s.warmup, min(rowCount, s.Horizon), rowCount, 1, 0})
	for i := range segments {
		segments[i].overdrive = overdrive
	}
	coldStarts := s.data.listSegments(sampling{selectAll, 0, coldHorizon, rowCount / 2, coldHorizon, 0})
	return sys.scoreRuns(s.data, segments) > 2*math.Log(maxError) || sys.scoreRuns(s.data, coldStarts) > 0
}

// scoreCandidate sets the log of its mean squared error, with penalties for divergence and, if no rows are held out, for weights.
func (s *Search) scoreCandidate(c *candidate, horizon int) {
	const divergencePenalty, weightPenalty = 1.5, 0.5
	errors := c.computeErrors(s.data, [][]segment{s.listScoredSegments(horizon)}, allWeights, nil)
	if c.score = errors.computeScore(); !s.isValidated {
		c.score += weightPenalty * float64(c.countDynamicWeights()) / countIndependentErrors(errors.groups[0], float64(s.rowCount))
	}
	if c.diverges = s.canDiverge(c.system); c.diverges {
		c.score += divergencePenalty
	}
}

func (s *Search) endRound(c *candidate) {
	const minGain = 0.02
	s.scoreCandidate(c, s.getGrowthHorizon())
	if c.stallCount++; c.score < c.bestScore-minGain {
		c.best, c.bestScore, c.stallCount = c.system, c.score, 0
	}
}

func (s *Search) visitCandidates(candidates []*candidate, visit func(*candidate)) {
	s.Pool.RunTasks(len(candidates), func(_, i int) { visit(candidates[i]) })
}

// appendLinearCandidates trains a linear system of each order, on ever longer runs. Its subspace looks stepCount steps ahead.
func (s *Search) appendLinearCandidates(candidates []*candidate, orders []int, stepCount, levelCount int) []*candidate {
	const spareCount = 3
	first, targetCount := len(candidates), s.data.Targets.Cols
	scaleOrder := func(order int) int {
		return max(targetCount, 2) + (order-2)*linalg.CeilDiv(targetCount, 2) + max(levelCount-1, 0)
	}
	directions := s.data.findDirections(stepCount, scaleOrder(slices.Max(orders))+spareCount, levelCount > 0)
	for _, order := range orders {
		order = min(scaleOrder(order), directions.Rows-1+levelCount)
		if directions.Rows > 0 && (len(candidates) == first || candidates[len(candidates)-1].order != order) {
			random := rand.New(rand.NewPCG(s.Seed, uint64(len(candidates))))
			candidates = append(candidates, &candidate{system: s.data.newLinearSystem(directions, order, levelCount), random: random, bestScore: math.Inf(1)})
		}
	}
	s.visitCandidates(candidates[first:], func(c *candidate) {
		const rowCount = 4000
		for horizon := 16; horizon < s.getGrowthHorizon(); horizon *= 8 {
			s.trainCandidate(c, []class{s.newClass(c, s.warmup/4, horizon, rowCount, 1)}, allWeights, 4)
		}
		s.trainCandidate(c, s.listClasses(c, s.countIterationRows(c.system)/2), allWeights, 5)
		s.endRound(c)
	})
	return candidates
}

func (s *Search) listLinearCandidates() (candidates []*candidate) {
	orders, stepCounts := []int{2, 3, 4, 6, 8}, []int{16}
	if s.isSmall() { // more starts are cheap, and high orders overfit
		orders, stepCounts = orders[:3+s.rowCount*3/(2*minLargeRowCount)], []int{16, 32, 8}
	}
	for _, stepCount := range stepCounts {
		candidates = s.appendLinearCandidates(candidates, orders, min(stepCount, 2+s.rowCount/(12*s.data.ControlCount)), 0)
	}
	if len(candidates) > 0 && candidates[0].hasIntegrator(growthHorizon) {
		for _, stepCount := range []int{8, 32} {
			candidates = s.appendLinearCandidates(candidates, orders[:2], stepCount, s.data.Targets.Cols)
		}
	}
	return candidates
}

// raceCandidates returns the best systems. Each round has an equal share of the remaining work, and gives it to the leaders.
func (s *Search) raceCandidates() []*candidate {
	const maxStallCount, maxIterations = 2, 15
	candidates := s.listLinearCandidates()
	compareScores := func(a, b *candidate) int { return cmp.Compare(a.bestScore, b.bestScore) }
	active, unitCounts := slices.Clone(candidates), []int{2, 4, 6, 8, 12, 16, 24}
	if s.isSmall() {
		unitCounts = unitCounts[:5]
	}
	for round, unitCount := range unitCounts {
		active = slices.DeleteFunc(active, func(c *candidate) bool { return c.stallCount >= maxStallCount || math.IsInf(c.score, 1) })
		slices.SortStableFunc(active, compareScores)
		if len(active) == 0 || round > 0 && active[0].bestScore > maxScore || s.IsStopped() {
			break
		}
		budget := growthWork * s.Effort
		for _, c := range candidates {
			budget -= c.work
		}
		budget /= float64(len(unitCounts) - round)
		for i, c := range active {
			grown := c.appendUnits(make([]unit, unitCount-len(c.kinds)))
			// A linear fit does not show which order the nonlinear one needs, so all enter the first round.
			if budget -= float64(maxIterations) * grown.estimateWork(allWeights, s.countIterationRows(grown)); i > 0 && round > 0 && budget < 0 || round > 1 && c.bestScore > active[0].bestScore+maxRaceGap {
				active = active[:i]
				break
			}
		}
		s.visitCandidates(active, func(c *candidate) {
			grown, work := c.addUnits(s.data, s.listClasses(c, s.countIterationRows(c.system)/2), unitCount-len(c.kinds), c.random)
			c.system, c.work = grown, c.work+work
			s.trainCandidate(c, s.listClasses(c, s.countIterationRows(grown)), allWeights, maxIterations)
			s.endRound(c)
		})
	}
	slices.SortStableFunc(candidates, compareScores)
	maxCount, maxGap := 3, maxFinalGap
	if s.isSmall() { // the scores are uncertain, so more members are safer
		maxCount, maxGap = 8, maxRaceGap
	}
	var leaders []*candidate
	for _, c := range candidates[:min(len(candidates), maxCount)] {
		if c.bestScore < min(maxScore, candidates[0].bestScore+maxGap) {
			c.system, leaders = c.best, append(leaders, c)
		}
	}
	return leaders
}

// finishMembers trains each member on the longest runs, then trains its observer, and returns the best mean of them.
func (s *Search) finishMembers() *model.StateSpace {
	const maxRowCount, maxJacobianSize, observerRowCount = 26000, 6 << 20, 2000
	s.visitCandidates(s.members, func(c *candidate) {
		rowCount := min(maxRowCount, maxJacobianSize/(len(c.weights)*c.targetCount), 3*s.rowCount)
		classes := s.listClasses(c, rowCount)
		if s.Horizon > growthHorizon && s.rowCount > 2*growthHorizon { // a slow drift shows only in longer runs
			classes = append(s.listClasses(c, rowCount/2), s.newClass(c, s.warmup, rowCount, rowCount, 0.5))
		}
		s.trainCandidate(c, classes, allWeights, 8)
		s.trainCandidate(c, []class{
			s.newClass(c, s.warmup/4, 64, 2*observerRowCount, 1), s.newClass(c, 0, 32, observerRowCount, 1), s.newClass(c, 4*s.warmup, 64, 4*observerRowCount, 1),
		}, observer, 6)
		observerScore := s.stabilizeObserver(c)
		s.scoreCandidate(c, s.Horizon)
		c.score = (c.score + max(c.score, observerScore)) / 2
		if !(observerScore < 0) {
			c.score = math.Inf(1)
		}
	})
	s.members = slices.DeleteFunc(s.members, func(c *candidate) bool { return math.IsInf(c.score, 1) })
	if slices.ContainsFunc(s.members, func(c *candidate) bool { return !c.diverges }) {
		s.members = slices.DeleteFunc(s.members, func(c *candidate) bool { return c.diverges })
	}
	if len(s.members) == 0 {
		return nil
	}
	slices.SortStableFunc(s.members, func(a, b *candidate) int { return cmp.Compare(a.score, b.score) })
	var systems []*system
	for _, c := range s.members[:s.countUsefulMembers()] {
		systems = append(systems, c.system)
	}
	return mergeSystems(systems)
}

// stabilizeObserver lowers the gain if that improves short runs from new origins on all rows, after warm-ups
// of any length. It returns the highest of their scores.
func (s *Search) stabilizeObserver(c *candidate) (score float64) {
	const horizon, runCount, maxRowCount = 16, 200, 12000
	var classes [][]segment
	for _, warmup := range []int{10, 50, 1000} {
		classes = append(classes, s.data.listSegments(sampling{selectAll, warmup, horizon, min(runCount*(warmup+horizon), maxRowCount), horizon, 0}))
	}
	trained := c.system
	score = math.Inf(1)
	for _, factor := range []float64{1, 0.3, 0} {
		scaled, highest := trained.clone(), math.Inf(-1)
		gain := scaled.viewMatrices(scaled.weights).gain.Data
		kernel.ScaleVector(gain, factor, gain)
		for _, segments := range classes {
			highest = max(highest, scaled.scoreRuns(s.data, segments))
		}
		if highest < score {
			c.system, score = scaled, highest
		}
	}
	return score
}

// countUsefulMembers returns the largest number of leading members whose mean is about as accurate as any. On a small table all count.
func (s *Search) countUsefulMembers() (count int) {
	const tolerance = 1.05
	classes, lowest := [][]segment{s.listScoredSegments(s.getGrowthHorizon())}, math.Inf(1)
	var sum []float64
	for k, c := range s.members {
		if c.score > s.members[0].score+maxLongRunGap {
			break
		}
		if residuals := c.computeErrors(s.data, classes, allWeights, nil).residuals; k == 0 {
			sum = residuals
		} else {
			kernel.Axpy(sum, 1, residuals)
		}
		squares := kernel.Dot(sum, sum) / float64((k+1)*(k+1))
		if lowest = min(lowest, squares); k == 0 || s.isSmall() || squares <= tolerance*lowest {
			count = k + 1
		}
	}
	return count
}
