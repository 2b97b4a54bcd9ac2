//go:build unix

package atomicfile

import (
	"os"
	"syscall"
)

func duplicateDescriptor(descriptor int, name string) (*os.File, error) {
	duplicate, err := syscall.Dup(descriptor)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(duplicate), name), nil
}
