package cluster_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/molf-nn/molf/internal/cluster"
	"github.com/molf-nn/molf/internal/cluster/clustertest"
)

func TestCollectives(t *testing.T) {
	errs := clustertest.SimulateJob(3, func(c cluster.Comm) error {
		// Only rank order gives 1: (1e16 − 1e16) + 1.
		sums := []float64{[]float64{1e16, -1e16, 1}[c.Rank()]}
		sumErr := c.Sum(sums)
		first, broadcastErr := c.Broadcast([]byte{10 + byte(c.Rank())})
		all, gatherErr := cluster.AllGather(c, c.Rank())
		if sums[0] != 1 || !slices.Equal(first, []byte{10}) || !slices.Equal(all, []int{0, 1, 2}) {
			t.Errorf("rank %d got %v, %v and %v", c.Rank(), sums, first, all)
		}
		return errors.Join(sumErr, broadcastErr, gatherErr)
	})
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func TestBroadcastSendsRootValue(t *testing.T) {
	type message struct {
		Rank     int
		Optional *float64
	}
	errs := clustertest.SimulateJob(3, func(c cluster.Comm) error {
		got, err := cluster.Broadcast(c, message{Rank: 10 + c.Rank()})
		if got != (message{Rank: 10}) {
			t.Errorf("rank %d got %v, expected rank 0's value", c.Rank(), got)
		}
		if _, err := cluster.Broadcast(c, func() {}); err == nil {
			t.Errorf("rank %d got no error for a value that gob cannot encode", c.Rank())
		}
		return err
	})
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func TestSynchronizeErrorReturnsFirstError(t *testing.T) {
	local := []error{nil, errors.New("first"), errors.New("second")}
	for rank, err := range clustertest.SimulateJob(3, func(c cluster.Comm) error { return cluster.SynchronizeError(c, local[c.Rank()]) }) {
		if err == nil || err.Error() != "first" {
			t.Errorf("rank %d got %v", rank, err)
		}
	}
}

func TestSimulateJobReportsMissingRank(t *testing.T) {
	errs := clustertest.SimulateJob(2, func(c cluster.Comm) error {
		if c.Rank() == 1 {
			return nil
		}
		return c.Sum(nil)
	})
	if !errors.Is(errs[0], cluster.ErrAbandoned) {
		t.Errorf("got %v", errs[0])
	}
}
