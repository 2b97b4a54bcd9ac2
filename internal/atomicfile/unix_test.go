//go:build linux || darwin

package atomicfile

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestPipeIsWrittenNotReplaced(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pipe")
	requireNoError(t, syscall.Mkfifo(path, 0o600))
	requireNoError(t, CheckWritable(path))
	written := make(chan error)
	go func() { written <- writeBytes(path, []byte("text")) }()
	assertContents(t, path, "text", 0)
	requireNoError(t, <-written)
	if info, err := os.Stat(path); err != nil || info.Mode()&os.ModeNamedPipe == 0 {
		t.Errorf("the pipe was replaced: %v, %v", info, err)
	}
}

func TestDescriptorKeepsItsOffset(t *testing.T) {
	path, link := filepath.Join(t.TempDir(), "log"), filepath.Join(t.TempDir(), "link")
	log, err := os.Create(path)
	requireNoError(t, err)
	defer log.Close()
	requireNoError(t, os.Symlink(fmt.Sprint("/dev/fd/", log.Fd()), link))
	fmt.Fprint(log, "before ")
	requireNoError(t, writeBytes(link, []byte("output")))
	fmt.Fprint(log, " after")
	assertContents(t, path, "before output after", 0)
	if descriptor, ok := FindDescriptor("/dev/stdout"); !ok || descriptor != 1 {
		t.Errorf("/dev/stdout is descriptor %d, %v", descriptor, ok)
	}
}

func TestDanglingLinkChainCreatesItsTarget(t *testing.T) {
	root := t.TempDir()
	requireNoError(t, os.MkdirAll(root+"/real/child", 0o700))
	for link, target := range map[string]string{"shortcut": "real/child", "first": "second", "second": "shortcut/../model", "loop": "loop"} {
		requireNoError(t, os.Symlink(target, filepath.Join(root, link)))
	}
	requireNoError(t, writeBytes(root+"/first", []byte("new")))
	assertContents(t, root+"/real/model", "new", 1)
	if err := writeBytes(root+"/loop", nil); !errors.Is(err, syscall.ELOOP) {
		t.Errorf("got %v for a cycle of links", err)
	}
}
