// Package atomicfile replaces files atomically. Unlike renameio, it streams on
// Windows too, and it writes through devices, pipes and mount points.
package atomicfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"syscall"

	"github.com/rogpeppe/go-internal/robustio"
)

// WriteFunc writes a file's whole contents.
type WriteFunc = func(io.Writer) error

// WriteFile passes write a temporary file beside path, and renames it to path
// once it is complete and on disk. A replaced file keeps its permissions, and a
// symbolic link is followed. A device, a pipe or an open descriptor, such as
// /dev/stdout, is written directly. A file that cannot be renamed over, such as a
// bind mount, is overwritten from the complete temporary file.
func WriteFile(path string, write WriteFunc) error {
	return replaceFile(path, write, writeOptions{permissions: defaultPermissions})
}

const defaultPermissions = 0o666 // before the umask

type writeOptions struct {
	permissions fs.FileMode // of a new file
	// precondition, if set, is called just before the file is replaced. With it,
	// a file that is absent then is created exclusively.
	precondition func() error
}

func replaceFile(path string, write WriteFunc, options writeOptions) error {
	if IsStream(path) {
		stream, err := openStream(path)
		if err != nil {
			return wrapWriteError(path, err)
		}
		return errors.Join(write(stream), stream.Close())
	}
	temp, target, err := createTempFile(path, options.permissions)
	if err != nil {
		return wrapWriteError(path, err)
	}
	defer removeTempFile(temp)
	if err := write(temp); err != nil {
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok && pathErr.Path == temp.Name() {
			return wrapWriteError(path, err)
		}
		return err
	}
	if err := errors.Join(temp.Sync(), temp.Close()); err != nil {
		return wrapWriteError(path, err)
	}
	if err := commitFile(temp.Name(), target, options.precondition); err != nil {
		return wrapWriteError(path, err)
	}
	return nil
}

// CheckWritable returns the error that WriteFile would get on opening path. It changes nothing.
func CheckWritable(path string) error {
	if IsStream(path) {
		return nil // opening a pipe would block until it has a reader, and closing it would signal EOF
	}
	temp, _, err := createTempFile(path, defaultPermissions)
	if err != nil {
		return wrapWriteError(path, err)
	}
	removeTempFile(temp)
	return nil
}

// createTempFile opens the file that will replace target, which is path with its links resolved.
func createTempFile(path string, permissions fs.FileMode) (temp *os.File, target string, err error) {
	if target, err = resolveLinks(path); err != nil {
		return nil, "", err
	}
	existing, err := os.Stat(target)
	if errors.Is(err, fs.ErrNotExist) {
		temp, err = createIn(filepath.Dir(target), permissions)
		return temp, target, err
	}
	// A rename would replace a read-only file, and fail only at the end on a directory.
	probe, err := os.OpenFile(target, os.O_WRONLY, 0)
	if err != nil {
		return nil, "", err
	}
	probe.Close()
	temp, err = createIn(filepath.Dir(target), 0o600)
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) {
		// A writable file in a read-only directory can still be overwritten.
		temp, err = createIn(os.TempDir(), 0o600)
	} else if err == nil && existing != nil {
		_ = temp.Chmod(existing.Mode().Perm()) // some file systems have no permissions
	}
	return temp, target, err
}

// createIn is os.CreateTemp with the given permissions.
func createIn(directory string, permissions fs.FileMode) (*os.File, error) {
	name := filepath.Join(directory, fmt.Sprintf(".molf-%016x.tmp", rand.Uint64()))
	return os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, permissions)
}

func removeTempFile(temp *os.File) {
	temp.Close()
	os.Remove(temp.Name())
}

// commitFile moves the contents of the file at tempPath to target.
func commitFile(tempPath, target string, precondition func() error) error {
	if precondition != nil {
		_, err := os.Lstat(target)
		isAbsent := errors.Is(err, fs.ErrNotExist)
		if err := precondition(); err != nil {
			return err
		}
		if isAbsent {
			// Unlike a rename, a link fails if another process has just created target.
			// Other errors mean a file system without hard links.
			if err := os.Link(tempPath, target); err == nil {
				return nil
			} else if errors.Is(err, fs.ErrExist) {
				return ErrChanged
			}
		}
	}
	// On Windows this retries while another process, such as a virus scanner, has either file open.
	err := robustio.Rename(tempPath, target)
	if err != nil && overwriteFile(tempPath, target) == nil {
		return nil
	}
	return err
}

// overwriteFile copies a file over an existing one. It appends the part past the
// old end first, so that a full disk leaves the old contents intact.
func overwriteFile(sourcePath, targetPath string) (err error) {
	source, err := os.Open(sourcePath)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.OpenFile(targetPath, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, target.Close()) }()
	newSize, newErr := source.Seek(0, io.SeekEnd)
	oldSize, oldErr := target.Seek(0, io.SeekEnd)
	if err := errors.Join(newErr, oldErr); err != nil {
		return err
	}
	copyRange := func(start, end int64) error {
		_, err := io.Copy(io.NewOffsetWriter(target, start), io.NewSectionReader(source, start, end-start))
		return err
	}
	overlap := min(oldSize, newSize)
	if err := copyRange(overlap, newSize); err != nil {
		return errors.Join(err, target.Truncate(oldSize))
	}
	if err := copyRange(0, overlap); err != nil {
		return err
	}
	return errors.Join(target.Truncate(newSize), target.Sync())
}

// wrapWriteError names the caller's path instead of the temporary one.
func wrapWriteError(path string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	} else if linkErr, ok := errors.AsType[*os.LinkError](err); ok {
		err = linkErr.Err
	}
	return fmt.Errorf("cannot write %s: %w", path, err)
}
