//go:build !windows

package spool

import (
	"errors"
	"os"
)

const tempVariable = "TMPDIR"

// createUnlinkedFile unlinks the new file at once; its blocks last while it is open.
func createUnlinkedFile() (*os.File, error) {
	file, err := os.CreateTemp(getTempDirectory(), "molf-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
