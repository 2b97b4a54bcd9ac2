package suggest

import (
	"cmp"
	"math"
	"slices"
)

// Distances are in unit coordinates.
const (
	// A new run is at least finishedSeparation from a finished one, and pendingSeparation from one that has no result yet.
	finishedSeparation = 1e-3
	pendingSeparation  = 0.02
	// It is at least failedSeparation from a failed run, and failedDistanceRatio times as far from it as from a finished one.
	failedSeparation    = 0.1
	failedDistanceRatio = 1.5
)

// The tiers of a candidate, the preferred first. A lower tier is used only if the search finds no better one.
const (
	tierAllowed = iota
	tierNearFailure
	tierNearRun
	tierRepeat // never used
)

// candidate is a scored point.
type candidate struct {
	point, unit []float64
	score       float64
	tier        int
}

func compareCandidates(a, b candidate) int {
	return cmp.Or(a.tier-b.tier, cmp.Compare(b.score, a.score))
}

// findNearest returns the squared distance from a point to the nearest of others, or +Inf.
func (p *planner) findNearest(unit []float64, others [][]float64) float64 {
	nearest := math.Inf(1)
	for _, other := range others {
		nearest = min(nearest, p.metric.ComputeSquaredDistance(unit, other))
	}
	return nearest
}

// classifyCandidate sets the tier. In a lower tier, the distance replaces the score.
func (p *planner) classifyCandidate(c *candidate) {
	const roundingError = 1e-7
	finished, pending, failed := math.Sqrt(p.findNearest(c.unit, p.finished)), math.Sqrt(p.findNearest(c.unit, p.pending)), math.Sqrt(p.findNearest(c.unit, p.failed))
	switch nearest := min(finished, pending, failed); {
	case nearest < roundingError:
		c.tier = tierRepeat
	case finished < finishedSeparation || pending < pendingSeparation || nearest < p.acquisition.separation:
		c.tier, c.score = tierNearRun, nearest
	case failed < failedSeparation || p.finished != nil && failed < failedDistanceRatio*finished:
		c.tier, c.score = tierNearFailure, nearest
	}
}

// selectBest scores points, and returns the best count that are at least separation apart. It omits those that do not beat bound, unless that is nil.
func (p *planner) selectBest(points [][]float64, scores []float64, count int, separation float64, bound *candidate) (best []candidate) {
	var rejected []candidate
	for _, i := range sortIndices(len(points), func(a, b int) int { return cmp.Compare(scores[b], scores[a]) }) {
		c := candidate{point: points[i], unit: p.metric.EncodePoint(points[i]), score: scores[i]}
		if len(best) == count || bound != nil && compareCandidates(c, *bound) >= 0 {
			break
		}
		if slices.ContainsFunc(best, func(b candidate) bool { return p.metric.ComputeSquaredDistance(c.unit, b.unit) < separation*separation }) {
			continue
		}
		if p.classifyCandidate(&c); c.tier == tierAllowed {
			best = append(best, c)
		} else if bound == nil || compareCandidates(c, *bound) < 0 {
			rejected = append(rejected, c)
		}
	}
	if best == nil && rejected != nil {
		return []candidate{slices.MinFunc(rejected, compareCandidates)}
	}
	return best
}

// maximizeAcquisition returns the best point that it finds, or nil if all are repeats. It samples the space and the incumbents'
// neighbourhoods, and improves the best samples by an evolution strategy, which needs no derivatives and treats all kinds of variable alike.
func (p *planner) maximizeAcquisition(batchSize int) []float64 {
	a := &p.acquisition
	const childCount, parentSeparation = 16, 0.1
	sampleCount, parentCount, roundCount := 1000, 4, 16+2*min(p.Space.CountFree(), 20)
	if !a.isLocal || batchSize > 20 {
		sampleCount, parentCount, roundCount = 400, 2, roundCount/2
	}
	points := p.Space.SamplePoints(sampleCount+len(p.planned)+len(p.failed), p.random)
	for _, point := range points {
		p.Space.ShortenPoint(point)
	}
	if p.Space.CountPoints() == float64(len(points)) {
		roundCount = 0
	}
	for _, incumbent := range a.incumbents {
		for range sampleCount / 10 {
			points = append(points, p.mutatePoint(incumbent, 0.3*math.Pow(0.005, p.random.Float64())))
		}
	}
	parents := p.selectBest(points, a.scorePoints(points), parentCount, parentSeparation, nil)
	stepSizes := slices.Repeat([]float64{0.05}, len(parents))
	for range roundCount {
		var children [][]float64
		for i, parent := range parents {
			for range childCount {
				children = append(children, p.mutatePoint(parent.point, stepSizes[i]*math.Exp(p.random.NormFloat64())))
			}
		}
		scores := a.scorePoints(children)
		for i := range parents {
			if best := p.selectBest(children[i*childCount:][:childCount], scores[i*childCount:], 1, 0, &parents[i]); best != nil {
				parents[i] = best[0]
			} else {
				stepSizes[i] *= 0.4
			}
		}
	}
	if best := slices.MinFunc(parents, compareCandidates); best.tier != tierRepeat {
		return best.point
	}
	return nil
}

// mutatePoint returns a point at about stepSize from an allowed parent in a few unit coordinates.
func (p *planner) mutatePoint(parent []float64, stepSize float64) []float64 {
	const meanChangeCount, jumpProbability = 3, 0.2
	child, changeProbability := slices.Clone(parent), meanChangeCount/float64(p.Space.CountFree())
	for k := range p.Space {
		v := &p.Space[k]
		if v.IsFixed() || p.random.Float64() >= changeProbability {
			continue
		}
		if !v.IsCategorical {
			child[k] = v.RoundValue(v.DecodeValue(v.EncodeValue(child[k]) + stepSize*p.random.NormFloat64()))
		}
		if neighbours := v.ListNeighbours(child[k]); neighbours != nil && p.random.Float64() < jumpProbability {
			child[k] = neighbours[p.random.IntN(len(neighbours))]
		}
	}
	p.Space.ShortenPoint(child)
	return child
}
