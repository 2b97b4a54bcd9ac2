package fit

import (
	"context"
	"fmt"
	"time"
)

// A stage that a result cannot do without gets this long, even if the time limit has passed.
const (
	// MinPreparationTime applies to reading the table, and to the passes before training.
	MinPreparationTime = time.Second
	minScoringTime     = 500 * time.Millisecond
)

// deadline is the end of a time limit. Its zero value means that there is none.
type deadline struct{ time.Time }

func newDeadline(limit time.Duration) deadline {
	if limit <= 0 {
		return deadline{}
	}
	return deadline{time.Now().Add(limit)}
}

func (d deadline) hasPassed() bool { return !d.IsZero() && time.Now().After(d.Time) }

// getRemainingTime returns the train.Config.Time that ends at d.
func (d deadline) getRemainingTime() time.Duration {
	if d.IsZero() {
		return 0
	}
	return max(time.Until(d.Time), time.Nanosecond)
}

// extendTo returns d, or the deadline minTime from now if that is later.
func (d deadline) extendTo(minTime time.Duration) deadline {
	if d.IsZero() {
		return d
	}
	return newDeadline(max(d.getRemainingTime(), minTime))
}

// takeShare returns the deadline of the first of count equal parts of the remaining time.
func (d deadline) takeShare(count int) deadline {
	if d.IsZero() {
		return d
	}
	return newDeadline(max(d.getRemainingTime()/time.Duration(count), time.Nanosecond))
}

// reserveScoringTime returns the deadline of training. It leaves the passes after
// training as long as those before it took, or a third of the remaining time if that is less.
func (d deadline) reserveScoringTime(preparationStart time.Time) deadline {
	if d.IsZero() {
		return d
	}
	return deadline{d.Add(-min(time.Since(preparationStart), d.getRemainingTime()/3))}
}

// limitContext returns a context that also ends at d.
func (d deadline) limitContext(ctx context.Context) (context.Context, context.CancelFunc) {
	if d.IsZero() {
		return ctx, func() {}
	}
	return context.WithDeadline(ctx, d.Time)
}

// TimeLimitError reports that the time limit passed before training could start.
type TimeLimitError struct{ Stage string }

func (e *TimeLimitError) Error() string {
	return fmt.Sprintf("the time limit passed while %s, before training could start; allow more time", e.Stage)
}

// RunPreparation runs a stage before training. If limit is above 0 and passes first, and
// MinPreparationTime has passed too, it cancels the stage and returns a TimeLimitError.
func RunPreparation(ctx context.Context, limit time.Duration, stage string, run func(context.Context) error) error {
	limited, cancel := newDeadline(limit).extendTo(MinPreparationTime).limitContext(ctx)
	defer cancel()
	err := run(limited)
	if err != nil && limited.Err() != nil && ctx.Err() == nil {
		return &TimeLimitError{stage}
	}
	return err
}

const preparationStage = "preparing the rows"
