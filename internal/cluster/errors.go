package cluster

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
)

// ErrAbandoned is the error of a collective operation that another rank did not call.
var ErrAbandoned = errors.New("another rank did not join this collective operation")

// SynchronizeError returns, on every rank, the error of the first rank that has one. Call
// it after any step that can fail on one rank alone, so that all stop together.
func SynchronizeError(c Comm, local error) error {
	if GetSize(c) == 1 {
		return local
	}
	all, err := c.AllGather(EncodeError(local))
	if err != nil {
		return cmp.Or(local, err)
	}
	return SelectFirstError(all, local)
}

// An encoded error starts with one of these kinds, in order of priority: a
// failure is the cause of the other ranks' cancellation or ErrAbandoned.
const (
	kindFailed byte = iota
	kindCanceled
	kindAbandoned
)

// EncodeError serializes an error, or nil, for [SelectFirstError].
func EncodeError(err error) []byte {
	kind := kindFailed
	switch {
	case err == nil:
		return nil
	case errors.Is(err, context.Canceled):
		kind = kindCanceled
	case errors.Is(err, ErrAbandoned):
		kind = kindAbandoned
	}
	return append([]byte{kind}, err.Error()...)
}

// SelectFirstError returns the encoded error of highest priority, or nil. If that
// equals the encoding of local, it returns local, which preserves its type.
func SelectFirstError(all [][]byte, local error) error {
	all = slices.DeleteFunc(slices.Clone(all), func(e []byte) bool { return len(e) == 0 })
	if len(all) == 0 {
		return nil
	}
	switch first := slices.MinFunc(all, func(a, b []byte) int { return int(a[0]) - int(b[0]) }); {
	case bytes.Equal(first, EncodeError(local)):
		return local
	case first[0] == kindCanceled:
		return context.Canceled
	case first[0] == kindAbandoned:
		return ErrAbandoned
	default:
		return errors.New(string(first[1:]))
	}
}
