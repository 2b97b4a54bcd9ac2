// Package usage marks errors in arguments and options, as opposed to errors in the data.
package usage

import (
	"errors"
	"fmt"
)

// Err matches every usage error.
var Err = errors.New("usage error")

// Errorf returns an [Err] with the given message and no prefix.
func Errorf(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

type usageError struct{ error }

func (usageError) Is(target error) bool { return target == Err }
