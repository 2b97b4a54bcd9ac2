package parallel

import (
	"errors"
	"io"
	"strings"
	"testing"
	"time"
)

func TestWriteOrderedPreservesOrderAndStopsAtError(t *testing.T) {
	const letters = "abcdefghijklmnop"
	errInjected := errors.New("injected failure")
	for _, c := range []struct {
		name                    string
		failingJob, failingNext int
		expected                string
		err                     error
	}{
		{"in order", -1, -1, letters, nil},
		{"a job fails", 5, -1, "abcde", errInjected},
		{"the source fails", -1, 9, "abcdefghi", errInjected},
	} {
		for _, threadCount := range []int{1, 3} {
			var actual strings.Builder
			count := 0
			err := WriteOrdered(&actual, threadCount, func() (OutputJob, error) {
				i := count
				count++
				switch i {
				case c.failingNext:
					return nil, errInjected
				case len(letters):
					return nil, io.EOF
				}
				return func(buffer []byte) ([]byte, error) {
					time.Sleep(time.Duration(2-i%3) * time.Millisecond) // finish out of order
					if i == c.failingJob {
						return nil, errInjected
					}
					return append(buffer, letters[i]), nil
				}, nil
			})
			if actual.String() != c.expected || !errors.Is(err, c.err) {
				t.Errorf("%s, %d threads: wrote %q, %v; expected %q, %v", c.name, threadCount, actual.String(), err, c.expected, c.err)
			}
		}
	}
}

func TestJobPanicPropagatesToCaller(t *testing.T) {
	defer func() {
		if actual := recover(); actual != "job panic" {
			t.Errorf("recovered %v, expected %q", actual, "job panic")
		}
	}()
	_ = WriteOrdered(io.Discard, 2, func() (OutputJob, error) {
		return func([]byte) ([]byte, error) { panic("job panic") }, nil
	})
}
