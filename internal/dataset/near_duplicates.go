package dataset

import (
	"context"
	"math"
	"slices"
	"sort"

	"github.com/molf-nn/molf/internal/encode"
)

const (
	// maxClusteredRows and maxClusteredCells bound the tables that are searched for near-duplicates.
	maxClusteredRows, maxClusteredCells = 20000, 1 << 20
	// minClusterCount is the number of clusters below which they are design points, too few to hold any out.
	minClusterCount = 20
)

// GroupNearDuplicates finds clusters of rows with nearly equal inputs and similar targets, such as repeated
// readings of one specimen, which would leak into a validation set as exact duplicates do. It returns a source
// that keeps each cluster in one partition, and the number of clusters; or nil if there are none.
// The source must be bound, and have about distinctRowCount distinct rows.
func (s Source) GroupNearDuplicates(ctx context.Context, distinctRowCount int) (_ *Source, clusterCount int, _ error) {
	maxRowCount := min(maxClusteredRows, maxClusteredCells/(len(s.schema.Inputs)+len(s.schema.Targets)))
	if s.Grouped || s.Ordered || s.KeepDuplicates || s.inferGroup != nil || distinctRowCount <= minClusterCount || distinctRowCount > maxRowCount {
		return nil, 0, nil
	}
	rows, err := s.listDistinctRows(ctx, maxRowCount)
	if rows == nil {
		return nil, 0, err
	}
	points := rows.buildPoints()
	radius := points.findClusterRadius()
	if radius == 0 {
		radius = rows.findOverlappingRadius(points)
	}
	if radius == 0 {
		return nil, 0, nil
	}
	leaders, clusterCount := points.assignLeaders(radius)
	if clusterCount < minClusterCount || !rows.hasContinuousClusters(clusterCount) || !rows.hasSimilarTargets(leaders) {
		return nil, 0, nil
	}
	leaderByKey := make(map[uint64]int, len(leaders))
	for i, leader := range leaders {
		leaderByKey[rows.rows[i].Key] = leader
	}
	s.inferGroup = func(b *Batch, row int) int { return leaderByKey[b.ComputeKeys()[row]] }
	return &s, clusterCount, nil
}

// points holds scaled inputs, in which the distance between two rows is the largest difference in any input.
type points [][]float64

// buildPoints scales each number to a range of 1 between its 5% and 95% quantiles.
// Different categories, and a missing and a present value, are at least 1 apart.
func (d *DistinctRows) buildPoints() points {
	const missingCoordinate = -1e150
	inputs := d.source.schema.Inputs
	p := points(slices.Collect(slices.Chunk(make([]float64, len(d.rows)*len(inputs)), len(inputs))))
	for j, input := range inputs {
		column, scale := d.getColumn(j), 1.0
		if present := slices.DeleteFunc(slices.Clone(column), math.IsNaN); input.Kind != encode.Category && len(present) > 0 {
			slices.Sort(present)
			last := len(present) - 1
			if scale = present[last-last/20] - present[last/20]; scale == 0 {
				scale = present[last] - present[0]
			}
		}
		for i, v := range column {
			switch {
			case input.Unused:
			case math.IsNaN(v):
				p[i][j] = missingCoordinate
			case scale > 0:
				p[i][j] = v / scale
			}
		}
	}
	return p
}

// computeDistance returns the distance between rows a and b, or some value above limit if it exceeds limit.
func (p points) computeDistance(a, b int, limit float64) (distance float64) {
	other := p[b]
	for j, v := range p[a] {
		if difference := math.Abs(v - other[j]); difference > distance {
			if distance = difference; distance > limit {
				break
			}
		}
	}
	return distance
}

// findClusterRadius looks for a gap in the distribution of distances: a power of two r such that at
// least a third of the rows have a neighbor within r, and no other within 4r. Of uniformly distributed rows,
// however dense, at most 11% do. It returns 2r for the r that most rows support, or 0.
func (p points) findClusterRadius() float64 {
	const probeCount, minExponent, maxExponent = 96, -40, -4
	var probeCountByExponent [maxExponent - minExponent + 1]int
	probes := p[:min(probeCount, len(p))] // a random sample, since rows are in the order of their keys
	limit := math.Ldexp(4, maxExponent)
	for probe := range probes {
		var occupied uint64 // bit k is set if a distance is in [2^(k−1), 2^k)·2^minExponent; bit 0 includes all smaller ones
		for other := range p {
			if distance := p.computeDistance(probe, other, limit); distance < limit && other != probe {
				_, exponent := math.Frexp(max(distance, math.Ldexp(0.5, minExponent)))
				occupied |= 1 << (exponent - minExponent)
			}
		}
		for k := range probeCountByExponent {
			if occupied&(2<<k-1) != 0 && occupied>>(k+1)&3 == 0 {
				probeCountByExponent[k]++
			}
		}
	}
	maxCount := slices.Max(probeCountByExponent[:])
	if 3*maxCount < len(probes) {
		return 0
	}
	return math.Ldexp(2, minExponent+slices.Index(probeCountByExponent[:], maxCount))
}

// assignLeaders returns the index of each row's leader: the first leader within radius, or else the row itself.
func (p points) assignLeaders(radius float64) (leaderByRow []int, leaderCount int) {
	var leaders []int
	for i := range p {
		k := slices.IndexFunc(leaders, func(leader int) bool { return p.computeDistance(i, leader, radius) <= radius })
		if k < 0 {
			k, leaders = len(leaders), append(leaders, i)
		}
		leaderByRow = append(leaderByRow, leaders[k])
	}
	return leaderByRow, len(leaders)
}

// hasContinuousClusters reports whether the numeric inputs have too many distinct values for the
// clusters to be the cells of a grid, and no category or class identifies them.
// Otherwise new rows fall in the same clusters.
func (d *DistinctRows) hasContinuousClusters(clusterCount int) bool {
	if 2*len(d.source.schema.GetClasses()) > clusterCount {
		return false
	}
	valueCount := 0
	for j, input := range d.source.schema.Inputs {
		if input.Kind != encode.Category {
			valueCount += d.countValues(j) - 1
		} else if 2*len(input.Levels) > clusterCount {
			return false
		}
	}
	return 2*valueCount >= 3*clusterCount
}

// hasSimilarTargets reports whether, for some target, the mean squared difference between
// a row and its leader is less than half that between random rows.
func (d *DistinctRows) hasSimilarTargets(leaderByRow []int) bool {
	var toLeader, toRandom []rowPair
	for i, leader := range leaderByRow {
		if leader != i {
			toLeader, toRandom = append(toLeader, rowPair{i, leader}), append(toRandom, rowPair{i, i - 1})
		}
	}
	for j := range d.source.schema.Targets {
		if 2*d.computeMeanLoss(j, toLeader) < d.computeMeanLoss(j, toRandom) {
			return true
		}
	}
	return false
}

type rowPair [2]int

// computeMeanLoss returns the mean squared difference of target j within pairs of rows, or the fraction whose classes differ.
func (d *DistinctRows) computeMeanLoss(j int, pairs []rowPair) float64 {
	target, column := &d.source.schema.Targets[j], len(d.source.schema.Inputs)+j
	var sum, count float64
	for _, pair := range pairs {
		difference := (d.rows[pair[0]].Values[column] - d.rows[pair[1]].Values[column]) / target.Scale
		if target.Classes != nil {
			difference = min(math.Abs(difference), 1)
		}
		if !math.IsNaN(difference) {
			sum, count = sum+difference*difference, count+1
		}
	}
	return sum / count
}

// findOverlappingRadius finds clusters that are too wide to leave a gap. If dₖ is the median distance to
// the kth neighbor, d₄ₖ/dₖ is the same at every k for unclustered rows of any dimension. Clusters of over k rows
// raise it above d₁₆ₖ/d₄ₖ. A target must also be similar at neighbor k, and nearly unrelated at 4k. It returns 0 if no k qualifies.
func (d *DistinctRows) findOverlappingRadius(p points) float64 {
	const probeCount, maxRank, minExcess, maxRadius = 96, 8, 1.5, 0.25
	type neighbor struct {
		row      int
		distance float64
	}
	// Rows are in the order of their keys, so the first are a random sample.
	neighborsByProbe := make([][]neighbor, min(probeCount, len(p)))
	for probe := range neighborsByProbe {
		nearest, limit := make([]neighbor, 0, 16*maxRank+2), math.Inf(1)
		for row := range p {
			if distance := p.computeDistance(probe, row, limit); distance < limit && row != probe {
				i := sort.Search(len(nearest), func(i int) bool { return nearest[i].distance > distance })
				if nearest = slices.Insert(nearest, i, neighbor{row, distance}); len(nearest) > 16*maxRank {
					nearest, limit = nearest[:16*maxRank], nearest[16*maxRank-1].distance
				}
			}
		}
		neighborsByProbe[probe] = nearest
	}
	listNeighbors := func(rank int) (medianDistance float64, pairs []rowPair) {
		var distances []float64
		for probe, nearest := range neighborsByProbe {
			distances, pairs = append(distances, nearest[rank-1].distance), append(pairs, rowPair{probe, nearest[rank-1].row})
		}
		slices.Sort(distances)
		return distances[len(distances)/2], pairs
	}
	randomPairs := make([]rowPair, len(p)-1)
	for i := range randomPairs {
		randomPairs[i] = rowPair{i, i + 1}
	}
	for rank := maxRank; rank >= 1; rank /= 2 {
		if 16*rank >= len(p) {
			continue
		}
		inner, innerPairs := listNeighbors(rank)
		outer, outerPairs := listNeighbors(4 * rank)
		far, _ := listNeighbors(16 * rank)
		radius := 1.5 * math.Sqrt(inner*outer)
		for j := 0; j < len(d.source.schema.Targets) && radius < maxRadius && outer/inner > minExcess*far/outer; j++ {
			if outerLoss := d.computeMeanLoss(j, outerPairs); 2*d.computeMeanLoss(j, innerPairs) < outerLoss && 2*outerLoss > d.computeMeanLoss(j, randomPairs) {
				return radius
			}
		}
	}
	return 0
}
