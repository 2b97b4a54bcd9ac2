package molf_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"github.com/molf-nn/molf"
	"github.com/molf-nn/molf/internal/cluster"
	"github.com/molf-nn/molf/internal/cluster/clustertest"
	"github.com/molf-nn/molf/table"
)

const rankCount = 3

// fitSharded fits on ranks that each read a shard of the rows.
func fitSharded(t *testing.T, rows csvFixture, dataset func(*table.Table) molf.Dataset, o molf.Options) ([]*molf.Model, *molf.Summary, []error) {
	path, models, summaries := rows.writeFile(t), make([]*molf.Model, rankCount), make([]*molf.Summary, rankCount)
	errs := clustertest.SimulateJob(rankCount, func(c cluster.Comm) error {
		shard, err := table.Read(t.Context(), table.Options{Cluster: c}, path)
		if err != nil {
			return err
		}
		o := o
		o.Cluster, o.Threads = c, 1
		models[c.Rank()], summaries[c.Rank()], err = molf.Fit(t.Context(), dataset(shard), o)
		return err
	})
	return models, summaries[rankCount-1], errs
}

func buildDatasetWithTargetY(rows *table.Table) molf.Dataset {
	return molf.Dataset{Table: rows, Targets: []string{"y"}}
}

func TestShardedFitMatchesSingleProcessFit(t *testing.T) {
	series, _, _ := generateOvenFixture(4, 300, 0.1)
	sorted := generateClassFixture(600, 1)
	slices.Sort(sorted[1:])
	counts := generateFixture("kind,y", 200, 1, func(i int, r *rand.Rand) []any { return []any{[]string{"oak", "elm"}[i/100], r.IntN(5) > 1+2*(i/100)} })
	for name, c := range map[string]struct {
		rows    csvFixture
		dataset func(*table.Table) molf.Dataset
		o       molf.Options
	}{
		"plain":             {generateWaveFixture(900, 0.05), buildDatasetWithTargetY, plainOptions},
		"held out":          {generateWaveFixture(900, 0.05), buildDatasetWithTargetY, smallOptions},
		"sorted classes":    {sorted, buildDatasetWithTargetY, smallOptions},
		"lags":              {series, buildOvenDataset, smallOptions},
		"chance duplicates": {counts, buildDatasetWithTargetY, smallOptions},
		"an empty shard":    {generateWaveFixture(2, 0), buildDatasetWithTargetY, linearOptions},
	} {
		t.Run(name, func(t *testing.T) {
			c.o.Iterations = 3
			if c.o.Hidden != nil && !c.o.Plain { // Adam's minibatches would depend on the shards
				c.o.Method = "lm"
			}
			_, expected := mustFit(t, c.dataset(c.rows.readTable(t)), c.o)
			c.o.Checkpoint = filepath.Join(t.TempDir(), "state")
			models, got, errs := fitSharded(t, c.rows, c.dataset, c.o)
			if err := errors.Join(errs...); err != nil {
				t.Fatal(err)
			}
			if serializeModel(t, models[0]) != serializeModel(t, models[rankCount-1]) || got.Rows != expected.Rows {
				t.Errorf("the ranks disagree, or trained on %d rows of %d", got.Rows, expected.Rows)
			}
			assertClose(t, "E", got.TrainMSE+1e-12, expected.TrainMSE+1e-12, 0.02)
			if y := expected.Targets[0]; y.HeldOut != nil {
				assertClose(t, "the rows held out", float64(got.Targets[0].HeldOut.Rows), float64(y.HeldOut.Rows), 0)
				assertClose(t, "the linear RMSE", got.Targets[0].Linear.RMSE, y.Linear.RMSE, 1e-3)
			}
		})
	}
}

func TestInvalidRowOnOneRankFailsAllRanks(t *testing.T) {
	rows := csvFixture{"a,w,y"}
	for i := range 300 {
		rows = append(rows, formatCSVLine(i, 298-i, i%7))
	}
	buildWeightedDataset := func(rows *table.Table) molf.Dataset {
		return molf.Dataset{Table: rows, Targets: []string{"y"}, Weight: "w"}
	}
	_, _, errs := fitSharded(t, rows, buildWeightedDataset, plainOptions)
	for _, err := range errs {
		assertErrorContains(t, err, "line 301", "negative")
	}
}

func TestFoldsAndRunsAreDistributedOverRanks(t *testing.T) {
	d, methods := generateWaveFixture(100, 0.05).readDataset(t), []string{"lm", "cg"}
	expectedFolds := mustCrossValidate(t, d, 4, smallOptions)
	expectedRuns, err := molf.Compare(t.Context(), d, methods, 1, smallOptions)
	if err != nil {
		t.Fatal(err)
	}
	errs := clustertest.SimulateJob(rankCount, func(c cluster.Comm) error {
		o := smallOptions
		o.Cluster, o.Progress = c, func(p molf.Progress) {
			if (p.Job-1)%rankCount != c.Rank() {
				t.Errorf("rank %d ran job %d", c.Rank(), p.Job)
			}
		}
		folds, err := molf.CrossValidate(t.Context(), d, 4, o)
		if err != nil {
			return err
		}
		runs, err := molf.Compare(t.Context(), d, methods, 1, o)
		if err == nil && (folds.TestMSE != expectedFolds.TestMSE || *runs.Methods[1].HeldOutMSE != *expectedRuns.Methods[1].HeldOutMSE) {
			return fmt.Errorf("rank %d has %+v and %+v", c.Rank(), folds, runs)
		}
		return err
	})
	if err := errors.Join(errs...); err != nil {
		t.Error(err)
	}
}
