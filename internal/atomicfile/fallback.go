package atomicfile

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// FindUnusedPath returns the first of name.ext, name-2.ext and so on that does not exist.
func FindUnusedPath(path string) string {
	candidate := path
	for n := 2; pathExists(candidate); n++ {
		candidate = insertSuffix(path, fmt.Sprintf("-%d", n))
	}
	return candidate
}

// WriteNewFile writes to FindUnusedPath(path), and returns that path. Concurrent
// processes get different files. write may be called more than once.
func WriteNewFile(path string, write WriteFunc) (string, error) {
	return writeNewFile(path, write, defaultPermissions)
}

func writeNewFile(path string, write WriteFunc, permissions fs.FileMode) (string, error) {
	for {
		candidate := FindUnusedPath(path)
		err := replaceFile(candidate, write, writeOptions{permissions, func() error {
			if pathExists(candidate) {
				return ErrChanged
			}
			return nil
		}})
		if !errors.Is(err, ErrChanged) {
			return candidate, err
		}
	}
}

// WriteFallback saves what could not be written to path as a new file named like
// name.recovered.ext, and returns its path. It tries path's directory, then the
// working, temporary and home directories. write may be called more than once.
func WriteFallback(path string, write WriteFunc) (fallbackPath string, err error) {
	directories := []string{filepath.Dir(path), ".", os.TempDir()}
	if IsStream(path) {
		directories = directories[1:] // not /dev
	}
	if home, err := os.UserHomeDir(); err == nil {
		directories = append(directories, home)
	}
	var firstErr error
	for _, directory := range directories {
		permissions := fs.FileMode(defaultPermissions)
		if directory == os.TempDir() {
			permissions = 0o600 // other users can read this directory
		}
		fallbackPath, err = writeNewFile(filepath.Join(directory, insertSuffix(filepath.Base(path), ".recovered")), write, permissions)
		if err == nil {
			return fallbackPath, nil
		}
		firstErr = cmp.Or(firstErr, err)
	}
	return "", firstErr
}

// BackUpFile copies a file to a new one named like name.previous.ext, with the
// same permissions, and returns the copy's path.
func BackUpFile(path string) (string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	return writeNewFile(insertSuffix(path, ".previous"), func(w io.Writer) error { return copyFileTo(w, path) }, info.Mode().Perm())
}

func insertSuffix(path, suffix string) string {
	extension := filepath.Ext(path)
	return strings.TrimSuffix(path, extension) + suffix + extension
}

func pathExists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
