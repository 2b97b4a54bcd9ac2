package parallel

import (
	"errors"
	"io"
)

// OutputJob appends one chunk of the output to buffer.
type OutputJob func(buffer []byte) ([]byte, error)

type outputSlot struct {
	output     []byte
	err        error
	panicValue any
	done       chan struct{}
}

// WriteOrdered calls next until it returns io.EOF, runs up to threadCount of the returned jobs at once, and
// writes their output to w in order. It stops at the first error, after writing all earlier output. Only the
// calling goroutine calls next and uses w, and no job outlives the call. A panic in a job is raised again in
// the calling goroutine.
func WriteOrdered(w io.Writer, threadCount int, next func() (OutputJob, error)) error {
	slots := make([]outputSlot, 2*max(threadCount, 1))
	semaphore := make(chan struct{}, max(threadCount, 1))
	startedCount, writtenCount := 0, 0
	defer func() {
		for ; writtenCount < startedCount; writtenCount++ {
			<-slots[writtenCount%len(slots)].done
		}
	}()
	writeCompleted := func(maxPending int) error {
		for startedCount-writtenCount > maxPending {
			s := &slots[writtenCount%len(slots)]
			<-s.done
			writtenCount++
			if s.panicValue != nil {
				panic(s.panicValue)
			}
			if s.err != nil {
				return s.err
			}
			if _, err := w.Write(s.output); err != nil {
				return err
			}
		}
		return nil
	}
	for {
		job, nextErr := next()
		if nextErr != nil {
			if err := writeCompleted(0); err != nil || errors.Is(nextErr, io.EOF) {
				return err
			}
			return nextErr
		}
		s := &slots[startedCount%len(slots)]
		s.done = make(chan struct{})
		startedCount++
		go func() {
			semaphore <- struct{}{}
			defer func() {
				s.panicValue = recover()
				<-semaphore
				close(s.done)
			}()
			s.output, s.err = job(s.output[:0])
		}()
		if err := writeCompleted(len(slots) - 1); err != nil {
			return err
		}
	}
}
