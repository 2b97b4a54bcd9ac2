package fit

import (
	"context"
	"strings"

	"github.com/molf-nn/molf/internal/train"
)

// jobTrainer trains the models of one fit, which share its deadline and its checkpoint.
type jobTrainer struct {
	job
	checkpoint *checkpointState // nil if there is none
	runPrefix  string           // see train.Config
}

// checkpointState holds the latest saved state, from which each training continues.
type checkpointState struct {
	state []byte
	save  func(state []byte)
}

// trainModel trains on a set. runPrefix separates its runs from those of the fit's other sets in the checkpoint.
func (t jobTrainer) trainModel(ctx context.Context, set *trainingSet, runPrefix string) (*trainedModel, error) {
	config := set.buildConfig(t.job)
	if c := t.checkpoint; c != nil {
		config.RunPrefix, config.Resume = t.runPrefix+runPrefix, c.state
		config.Save = func(state []byte) error {
			c.state = state
			c.save(state)
			return nil
		}
	}
	return set.trainModel(ctx, config)
}

// newPassContext returns the context of the passes between two trainings, which only the deadline ends.
// Ranks are not canceled at the same moment, and training reports a cancellation itself.
func (t jobTrainer) newPassContext(ctx context.Context) (context.Context, context.CancelFunc) {
	return t.deadline.limitContext(context.WithoutCancel(ctx))
}

// noteRetrainingError records an error, if not nil, in a stage that might have replaced the model.
func (m *trainedModel) noteRetrainingError(stage string, err error) {
	// The error's text, unlike the clock or its type, is the same on every rank.
	if err != nil && strings.HasSuffix(err.Error(), context.DeadlineExceeded.Error()) {
		m.result.Stop = train.StopTime
	} else if err != nil {
		m.addFailureNote(stage, err)
	}
}

// isStopped reports whether the time limit or a cancellation ended training.
func (m *trainedModel) isStopped() bool { return m.result.Stop.IsRequested() }
