// Package clustertest runs jobs of several ranks for tests and benchmarks.
package clustertest

import (
	"errors"
	"slices"
	"sync"

	"github.com/molf-nn/molf/internal/cluster"
)

// SimulateJob runs a job of the given size on goroutines, and returns
// each rank's error.
func SimulateJob(size int, run func(cluster.Comm) error) []error {
	channels := make([][]chan any, size) // channels[from][to]
	for from := range channels {
		for range size {
			// A rank can be one collective operation ahead of the slowest.
			channels[from] = append(channels[from], make(chan any, 2))
		}
	}
	errs := make([]error, size)
	var ranks sync.WaitGroup
	for rank := range size {
		ranks.Go(func() {
			defer func() {
				for _, channel := range channels[rank] {
					close(channel)
				}
			}()
			errs[rank] = run(&simulatedComm{rank: rank, channels: channels})
		})
	}
	ranks.Wait()
	return errs
}

type simulatedComm struct {
	rank     int
	channels [][]chan any
	err      error
}

func (s *simulatedComm) Rank() int { return s.rank }
func (s *simulatedComm) Size() int { return len(s.channels) }

func (s *simulatedComm) Broadcast(data []byte) ([]byte, error) {
	all, err := exchangeValues(s, data)
	if err != nil {
		return nil, err
	}
	return all[0], nil
}

func (s *simulatedComm) AllGather(data []byte) ([][]byte, error) { return exchangeValues(s, data) }

func (s *simulatedComm) Sum(values []float64) error {
	all, err := exchangeValues(s, values)
	if err != nil {
		return err
	}
	clear(values)
	for _, terms := range all {
		if len(terms) != len(values) {
			return errors.New("the ranks are summing vectors of different lengths")
		}
		for i, term := range terms {
			values[i] += term
		}
	}
	return nil
}

func exchangeValues[T any](s *simulatedComm, local []T) ([][]T, error) {
	if s.err != nil {
		return nil, s.err
	}
	for _, channel := range s.channels[s.rank] {
		channel <- slices.Clone(local)
	}
	all := make([][]T, len(s.channels))
	for from := range all {
		var ok bool
		if all[from], ok = (<-s.channels[from][s.rank]).([]T); !ok {
			s.err = cluster.ErrAbandoned
			return nil, s.err
		}
	}
	return all, nil
}
