package atomicfile

import (
	"errors"
	"io"
	"os"

	"github.com/cespare/xxhash/v2"
)

// ErrChanged is the error of a write that would destroy another process's output.
var ErrChanged = errors.New("another process has written this file in the meantime")

// GuardedFile is an output of a long computation. It is replaced only while it
// holds nothing, or what this process last saw or wrote there.
type GuardedFile struct {
	path   string
	digest uint64
}

// NewGuardedFile records the current contents of path, which need not exist.
func NewGuardedFile(path string) *GuardedFile { return &GuardedFile{path, computeDigest(path)} }

// Write is WriteFile, but returns ErrChanged if another process has changed the
// file to anything other than the new contents.
func (g *GuardedFile) Write(write WriteFunc) error {
	hash := xxhash.New()
	err := replaceFile(g.path, func(w io.Writer) error { return write(io.MultiWriter(w, hash)) }, writeOptions{
		permissions: defaultPermissions,
		precondition: func() error {
			if current := computeDigest(g.path); current != g.digest && current != hash.Sum64() && current != emptyDigest {
				return ErrChanged
			}
			return nil
		},
	})
	if err == nil {
		g.digest = hash.Sum64()
	}
	return err
}

var emptyDigest = xxhash.Sum64(nil)

// computeDigest hashes a file's contents, since network file systems do not keep
// modification times stable. A stream or an unreadable file has emptyDigest.
func computeDigest(path string) uint64 {
	if IsStream(path) {
		return emptyDigest
	}
	hash := xxhash.New()
	if err := copyFileTo(hash, path); err != nil {
		return emptyDigest
	}
	return hash.Sum64()
}

func copyFileTo(w io.Writer, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(w, file)
	return err
}
