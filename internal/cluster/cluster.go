// Package cluster defines the collective operations of a multi-process job.
// Its functions treat a nil Comm as a job of one rank.
package cluster

import (
	"bytes"
	"encoding/gob"
	"errors"
)

// Comm connects the processes (ranks) of a job. Every rank must make the same
// calls of Broadcast, AllGather and Sum in the same order, one at a time.
type Comm interface {
	// Rank returns this process's rank, from 0.
	Rank() int
	// Size returns the number of ranks.
	Size() int
	// Broadcast returns rank 0's data on every rank. Other ranks pass nil.
	Broadcast(data []byte) ([]byte, error)
	// AllGather returns every rank's data, by rank. Lengths may differ.
	AllGather(data []byte) ([][]byte, error)
	// Sum replaces values, which has the same length on all ranks, by its elementwise
	// sum over the ranks. It adds in rank order, so results are bit-identical.
	Sum(values []float64) error
}

// GetRank returns this process's rank.
func GetRank(c Comm) int {
	if c == nil {
		return 0
	}
	return c.Rank()
}

// GetSize returns the number of ranks.
func GetSize(c Comm) int {
	if c == nil {
		return 1
	}
	return c.Size()
}

// Broadcast returns rank 0's value on every rank: value itself on rank 0, and a
// copy elsewhere, where the argument is ignored. T must be encodable by encoding/gob.
// If rank 0 cannot encode value, every rank returns an error.
func Broadcast[T any](c Comm, value T) (T, error) {
	if GetSize(c) == 1 {
		return value, nil
	}
	if c.Rank() == 0 {
		data, encodeErr := encodeValue(value)
		_, err := c.Broadcast(data)
		return value, errors.Join(encodeErr, err)
	}
	data, err := c.Broadcast(nil)
	if err != nil {
		return value, err
	}
	return decodeValue[T](data)
}

// AllGather returns every rank's value, by rank. T must be encodable by encoding/gob. With
// several ranks the results are copies, this rank's included.
func AllGather[T any](c Comm, value T) ([]T, error) {
	if GetSize(c) == 1 {
		return []T{value}, nil
	}
	data, encodeErr := encodeValue(value)
	all, err := c.AllGather(data)
	if err := errors.Join(encodeErr, err); err != nil {
		return nil, err
	}
	values := make([]T, len(all))
	for rank, data := range all {
		if values[rank], err = decodeValue[T](data); err != nil {
			return nil, err
		}
	}
	return values, nil
}

// envelope lets gob encode nil pointers, which it rejects at the top level.
type envelope[T any] struct{ Value T }

func encodeValue[T any](value T) ([]byte, error) {
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(envelope[T]{value}); err != nil {
		return nil, err
	}
	return data.Bytes(), nil
}

func decodeValue[T any](data []byte) (T, error) {
	var e envelope[T]
	if len(data) == 0 {
		return e.Value, ErrAbandoned // the sender failed to encode its value
	}
	err := gob.NewDecoder(bytes.NewReader(data)).Decode(&e)
	return e.Value, err
}
