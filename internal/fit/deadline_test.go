package fit

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestPreparationEndsAtTheTimeLimit(t *testing.T) {
	for limit, expected := range map[time.Duration]time.Duration{time.Nanosecond: MinPreparationTime, time.Minute: time.Minute, 0: time.Hour} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
			defer cancel()
			start := time.Now()
			err := RunPreparation(ctx, limit, "reading", func(ctx context.Context) error {
				<-ctx.Done()
				return ctx.Err()
			})
			if _, isLate := errors.AsType[*TimeLimitError](err); isLate != (limit > 0) || time.Since(start) != expected {
				t.Errorf("limit %v: error %v after %v, expected the end after %v", limit, err, time.Since(start), expected)
			}
		})
	}
}
