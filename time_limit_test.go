package molf_test

import (
	"slices"
	"testing"
	"time"

	"github.com/molf-nn/molf"
)

// A limit of a nanosecond has passed before the first fit starts, on any machine.
func TestTimeLimitCoversAllFitsOfOneCall(t *testing.T) {
	d, options := generateWaveFixture(200, 0.05).readDataset(t), molf.Options{Time: time.Nanosecond}
	v, err := molf.CrossValidate(t.Context(), d, 5, options)
	if err != nil || v.Interrupted || !slices.Contains(v.Notes, "the time limit allowed 1 of 5 folds") {
		t.Errorf("error %v and result %+v, expected 1 fold and a note", err, v)
	}
	c, err := molf.Compare(t.Context(), d, []string{"lm", "scg"}, 3, options)
	if err != nil || c.Interrupted || !slices.Contains(c.Notes, "the time limit allowed 1 of 3 runs") {
		t.Errorf("error %v and result %+v, expected 1 run and a note", err, c)
	}
}

func TestTimeLimitLeavesAScoredModel(t *testing.T) {
	m, summary := mustFit(t, generateWaveFixture(200, 0.05).readDataset(t), molf.Options{Time: time.Nanosecond})
	if m == nil || summary.Stop != molf.StopTime || summary.Rows != 200 || summary.Targets[0].Train.Rows == 0 {
		t.Errorf("the summary is %+v, expected a scored model that the time limit stopped", summary)
	}
}
