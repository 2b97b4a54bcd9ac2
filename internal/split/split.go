// Package split assigns rows to partitions, for validation and cross-validation.
//
// The unit of assignment is a group of rows, or all copies of one row.
// PartitionStats reads every row once, and its Partitioning then gives the
// partition of any row. Memory does not grow with the number of rows.
package split

import (
	"cmp"
	"maps"
	"slices"
)

// Rule configures a partitioning.
type Rule struct {
	PartitionCount int
	// Grouped makes each group a unit. Otherwise identical rows are one.
	Grouped bool
	// Ordered makes the partitions consecutive in the table, with each group at the
	// index of its first row. Identical rows are then one unit only if they are
	// adjacent. Otherwise the partitioning depends on Seed, and not on the row order.
	Ordered bool
	Seed    uint64
}

// Row holds the attributes that determine a row's partition.
type Row struct {
	Index  int     // the row index in the table
	Key    uint64  // a hash that is equal for identical rows
	Group  uint64  // a hash of the group
	Class  int     // 0 if there are no classes
	Weight float64 // positive
}

// maxBalancedUnits is the number of units that are assigned individually, to balance the
// partitions; the rest are assigned by hash. minUnitsPerClass is each class's minimum quota.
const (
	maxBalancedUnits = 1 << 13
	minUnitsPerClass = 64
)

// PartitionStats accumulates the statistics of a partitioning. Its fields are exported for gob.
type PartitionStats struct {
	Rule
	Classes     []sample       // shuffled: the units of each class, or the groups of all
	Distinct    sample         // grouped: the distinct rows
	GroupStarts map[uint64]int // ordered and grouped: where each group starts
	Runs        []run          // ordered: ranges of rows
	Stride      int            // the number of units that a new run holds
	LastKey     uint64         // the key of the latest row
}

// run is a range of adjacent rows.
type run struct{ Start, Units int }

// NewPartitionStats returns empty statistics.
func NewPartitionStats(rule Rule) *PartitionStats {
	rule.Seed = MixHash(rule.Seed, uint64(rule.PartitionCount))
	return &PartitionStats{Rule: rule, Stride: 1, GroupStarts: map[uint64]int{}}
}

// AddRow counts a row. Rows come in the table's order.
func (c *PartitionStats) AddRow(r Row) {
	if c.Grouped {
		c.Distinct.add(unit{Hash: MixHash(MixHash(0, r.Key), r.Group), Group: r.Group}, maxBalancedUnits)
	}
	switch {
	case c.Ordered && c.Grouped:
		if _, seen := c.GroupStarts[r.Group]; !seen {
			c.GroupStarts[r.Group] = r.Index
		}
	case c.Ordered:
		c.extendRuns(r)
	case c.Grouped:
		c.getClassSample(0).add(unit{Hash: c.hashUnit(r), Class: r.Class, Weight: r.Weight}, c.getClassQuota())
	default:
		c.getClassSample(r.Class).add(unit{Hash: c.hashUnit(r), Class: r.Class}, c.getClassQuota())
	}
}

// Merge counts the rows of later, which follow these.
func (c *PartitionStats) Merge(later *PartitionStats) {
	for class := range later.Classes {
		c.getClassSample(class).merge(&later.Classes[class], c.getClassQuota())
	}
	c.Distinct.merge(&later.Distinct, maxBalancedUnits)
	for group, start := range later.GroupStarts {
		if _, seen := c.GroupStarts[group]; !seen {
			c.GroupStarts[group] = start
		}
	}
	c.Runs = append(c.Runs, later.Runs...)
	c.coarsenRuns()
}

func (c *PartitionStats) getClassSample(class int) *sample {
	for len(c.Classes) <= class {
		c.Classes = append(c.Classes, sample{})
	}
	return &c.Classes[class]
}

// getClassQuota returns the number of units of each class that are assigned individually. It never increases.
func (c *PartitionStats) getClassQuota() int {
	return max(maxBalancedUnits/len(c.Classes), minUnitsPerClass, c.PartitionCount)
}

// hashUnit returns the hash of a row's unit.
func (rule *Rule) hashUnit(r Row) uint64 {
	if rule.Grouped {
		return MixHash(rule.Seed, r.Group)
	}
	return MixHash(rule.Seed, r.Key)
}

// extendRuns adds a row to the last run or starts a new one.
func (c *PartitionStats) extendRuns(r Row) {
	n := len(c.Runs)
	if n > 0 && r.Key == c.LastKey {
		return
	}
	c.LastKey = r.Key
	if n > 0 && c.Runs[n-1].Units < c.Stride {
		c.Runs[n-1].Units++
		return
	}
	c.Runs = append(c.Runs, run{r.Index, 1})
	c.coarsenRuns()
}

// coarsenRuns merges adjacent runs while there are too many.
func (c *PartitionStats) coarsenRuns() {
	for len(c.Runs) > 4*max(maxBalancedUnits, c.PartitionCount) {
		c.Stride *= 2
		kept := c.Runs[:1]
		for _, r := range c.Runs[1:] {
			if last := &kept[len(kept)-1]; last.Units+r.Units <= c.Stride {
				last.Units += r.Units
			} else {
				kept = append(kept, r)
			}
		}
		c.Runs = kept
	}
}

// Partitioning gives each row's partition. It is safe for concurrent use.
type Partitioning struct {
	// UnitCounts and RowCounts count each partition's units and distinct rows, approximately if
	// there are many thousands. No partition is empty unless there are fewer units than partitions.
	UnitCounts, RowCounts []int

	rule            Rule
	partitionByHash map[uint64]int32 // by the unit's hash
	maxHash         uint64           // the largest hash in partitionByHash
	boundaries      []int            // ordered: the first index of each partition after the first
}

// BuildPartitioning assigns the counted units to partitions.
func (c *PartitionStats) BuildPartitioning() *Partitioning {
	d := &Partitioning{rule: c.Rule, UnitCounts: make([]int, c.PartitionCount)}
	switch {
	case c.Ordered && c.Grouped:
		d.assignGroupsInOrder(c.GroupStarts)
	case c.Ordered:
		d.assignRunsInOrder(c.Runs)
	default:
		d.assignShuffled(c)
	}
	for hash := range d.partitionByHash {
		d.maxHash = max(d.maxHash, hash)
	}
	d.RowCounts = d.UnitCounts
	if c.Grouped {
		rows, total := c.Distinct.close(maxBalancedUnits)
		d.RowCounts = make([]int, c.PartitionCount)
		for _, u := range rows {
			d.RowCounts[d.FindPartition(Row{Group: u.Group})]++
		}
		for p, n := range d.RowCounts {
			d.RowCounts[p] = max(n*total/max(len(rows), 1), d.UnitCounts[p])
		}
	}
	return d
}

// FindPartition returns the partition of a row that AddRow counted.
func (d *Partitioning) FindPartition(r Row) int {
	if d.partitionByHash == nil {
		partition, _ := slices.BinarySearch(d.boundaries, r.Index+1)
		return partition
	}
	hash := d.rule.hashUnit(r)
	if hash <= d.maxHash {
		if partition, ok := d.partitionByHash[hash]; ok {
			return int(partition)
		}
	}
	return int(hash % uint64(d.rule.PartitionCount))
}

// getOrderedPartition returns the partition of the nth of total units, counting from 1.
// The last unit is always in the last partition.
func (d *Partitioning) getOrderedPartition(n, total int) int {
	return (n*d.rule.PartitionCount - 1) / total
}

func (d *Partitioning) assignGroupsInOrder(starts map[uint64]int) {
	groups := slices.SortedFunc(maps.Keys(starts), func(a, b uint64) int { return cmp.Compare(starts[a], starts[b]) })
	d.partitionByHash = make(map[uint64]int32, len(groups))
	for i, group := range groups {
		partition := d.getOrderedPartition(i+1, len(groups))
		d.partitionByHash[d.rule.hashUnit(Row{Group: group})] = int32(partition)
		d.UnitCounts[partition]++
	}
}

func (d *Partitioning) assignRunsInOrder(runs []run) {
	total, seen := 0, 0
	for _, r := range runs {
		total += r.Units
	}
	for _, r := range runs {
		seen += r.Units
		partition := d.getOrderedPartition(seen, total)
		for len(d.boundaries) < partition {
			d.boundaries = append(d.boundaries, r.Start)
		}
		d.UnitCounts[partition] += r.Units
	}
}

// assignShuffled assigns units class by class in order of decreasing weight, each to the partition
// with the least weight of its class. Ties go to the partition with the least total weight.
func (d *Partitioning) assignShuffled(c *PartitionStats) {
	var units []unit
	unsampledCount := 0
	for class := range c.Classes {
		sampled, total := c.Classes[class].close(c.getClassQuota())
		units, unsampledCount = append(units, sampled...), unsampledCount+total-len(sampled)
	}
	for i, u := range units {
		// Rounding removes the dependence on the summation order of a group's weights.
		units[i].Weight = 1
		if c.Grouped {
			units[i].Weight = float64(float32(u.Weight))
		}
	}
	if c.Grouped {
		slices.SortStableFunc(units, func(a, b unit) int {
			return cmp.Or(cmp.Compare(a.Class, b.Class), cmp.Compare(b.Weight, a.Weight))
		})
	}
	d.partitionByHash = make(map[uint64]int32, len(units))
	classWeights, totalWeights := make([]float64, c.PartitionCount), make([]float64, c.PartitionCount)
	for i, u := range units {
		if i > 0 && u.Class != units[i-1].Class {
			clear(classWeights)
		}
		best := 0
		for p := range c.PartitionCount {
			if classWeights[p] < classWeights[best] || classWeights[p] == classWeights[best] && totalWeights[p] < totalWeights[best] {
				best = p
			}
		}
		d.partitionByHash[u.Hash] = int32(best)
		classWeights[best] += u.Weight
		totalWeights[best] += u.Weight
		d.UnitCounts[best]++
	}
	for p := range d.UnitCounts {
		d.UnitCounts[p] += unsampledCount / c.PartitionCount
	}
}
