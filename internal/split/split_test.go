package split

import (
	"flag"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// TestMain makes the property tests repeatable, unless -rapid.seed is given.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

func buildPartitioning(rule Rule, rows []Row) *Partitioning {
	c := NewPartitionStats(rule)
	for _, r := range rows {
		c.AddRow(r)
	}
	return c.BuildPartitioning()
}

func generateRows(n, keys, groups, classes int, seed uint64) []Row {
	random := rand.New(rand.NewPCG(seed, 1))
	rows := make([]Row, n)
	for i := range rows {
		key := random.IntN(keys)
		rows[i] = Row{Index: i, Key: MixHash(1, uint64(key)), Group: MixHash(2, uint64(random.IntN(groups))), Class: key % classes, Weight: 1}
	}
	return rows
}

func TestShuffledPartitioningIgnoresRowOrderAndSharding(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.SampledFrom([]int{3, 50, 700, 30000}).Draw(t, "rows")
		rule := Rule{PartitionCount: rapid.IntRange(2, 12).Draw(t, "partitions"), Grouped: rapid.Bool().Draw(t, "grouped"), Seed: 5}
		rows := generateRows(n, 2*n, rapid.IntRange(1, n).Draw(t, "groups"), rapid.IntRange(1, 5).Draw(t, "classes"), uint64(n))
		expected := buildPartitioning(rule, rows)

		slices.Reverse(rows)
		first, second := NewPartitionStats(rule), NewPartitionStats(rule)
		for i, r := range rows {
			if i < n/3 {
				first.AddRow(r)
			} else {
				second.AddRow(r)
			}
		}
		first.Merge(second)
		got := first.BuildPartitioning()
		if !slices.Equal(got.RowCounts, expected.RowCounts) {
			t.Fatalf("rows %v, expected %v", got.RowCounts, expected.RowCounts)
		}
		for _, r := range rows {
			if got.FindPartition(r) != expected.FindPartition(r) {
				t.Fatalf("row %d moved", r.Index)
			}
		}
	})
}

func TestPartitionsAreStratifiedByClass(t *testing.T) {
	rows := generateRows(100000, 1<<40, 1, 1, 1)
	for i := range 10 {
		rows[i*977].Class = 1
	}
	d := buildPartitioning(Rule{PartitionCount: 10}, rows)
	var common, rare [10]int
	for _, r := range rows {
		common[d.FindPartition(r)]++
		rare[d.FindPartition(r)] += r.Class
	}
	for p := range 10 {
		if rare[p] != 1 || common[p] < 9500 || common[p] > 10500 || d.RowCounts[p] < 9500 || d.RowCounts[p] > 10500 {
			t.Errorf("partition %d has %d rows (counted as %d), %d of them rare", p, common[p], d.RowCounts[p], rare[p])
		}
	}
}

func TestOrderedPartitionsAreConsecutive(t *testing.T) {
	for _, n := range []int{1, 4, 10, 57, 100001} {
		rows := generateRows(n, 1<<40, 1, 1, 2)
		for i := range rows {
			rows[i].Index = 3*i + 7
		}
		d := buildPartitioning(Rule{PartitionCount: 10, Ordered: true}, rows)
		counts, last := make([]int, 10), 0
		for _, r := range rows {
			if d.FindPartition(r) < last {
				t.Fatalf("%d rows: row %d goes back to partition %d", n, r.Index, d.FindPartition(r))
			}
			last = d.FindPartition(r)
			counts[last]++
		}
		if last != 9 || !slices.Equal(counts, d.RowCounts) || slices.Max(counts)-slices.Min(counts) > 1+n/4000 {
			t.Errorf("%d rows: partitions of %v, counted as %v", n, counts, d.RowCounts)
		}
	}
}

func TestGroupsStayInOnePartition(t *testing.T) {
	rows := generateRows(500, 1<<40, 13, 3, 3)
	for _, ordered := range []bool{false, true} {
		d := buildPartitioning(Rule{PartitionCount: 5, Grouped: true, Ordered: ordered}, rows)
		partitionByGroup, counts, last := map[uint64]int{}, make([]int, 5), 0
		for _, r := range rows {
			partition := d.FindPartition(r)
			counts[partition]++
			if old, seen := partitionByGroup[r.Group]; seen && old != partition || !seen && ordered && partition < last {
				t.Fatalf("ordered %v: row %d is in partition %d", ordered, r.Index, partition)
			} else if !seen {
				partitionByGroup[r.Group], last = partition, partition
			}
		}
		if !slices.Equal(counts, d.RowCounts) || slices.Min(d.UnitCounts) < 2 {
			t.Errorf("ordered %v: %v rows, counted as %v in %v groups", ordered, counts, d.RowCounts, d.UnitCounts)
		}
	}
}
