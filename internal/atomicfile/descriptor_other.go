//go:build !unix

package atomicfile

import (
	"errors"
	"os"
)

func duplicateDescriptor(int, string) (*os.File, error) { return nil, errors.ErrUnsupported }
