package atomicfile

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"
)

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func writeBytes(path string, contents []byte) error {
	return WriteFile(path, writeText(string(contents)))
}

func assertContents(t *testing.T, path, expected string, siblingCount int) {
	t.Helper()
	got, err := os.ReadFile(path)
	requireNoError(t, err)
	entries, err := os.ReadDir(filepath.Dir(path))
	requireNoError(t, err)
	if string(got) != expected || len(entries) != 1+siblingCount {
		t.Errorf("got %q among %v, expected %q", got, entries, expected)
	}
}

func TestFailureLeavesTheOldFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "model.json")
	requireNoError(t, writeBytes(path, []byte("old")))
	requireNoError(t, CheckWritable(path))
	failure := errors.New("failed halfway")
	err := WriteFile(path, func(w io.Writer) error {
		_, _ = io.WriteString(w, "ne")
		assertContents(t, path, "old", 1)
		return failure
	})
	if !errors.Is(err, failure) {
		t.Errorf("got %v, expected %v", err, failure)
	}
	assertContents(t, path, "old", 0)
}

func TestLinksAndPermissionsSurvive(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs Unix links and permissions")
	}
	path, link := filepath.Join(t.TempDir(), "real"), filepath.Join(t.TempDir(), "link")
	requireNoError(t, os.WriteFile(path, []byte("old"), 0o600))
	requireNoError(t, os.Symlink(path, link))
	requireNoError(t, writeBytes(link, []byte("new")))
	assertContents(t, path, "new", 0)
	info, err := os.Stat(path)
	requireNoError(t, err)
	if info.Mode().Perm() != 0o600 {
		t.Errorf("the permissions became %v", info.Mode())
	}
}

func TestUnwritablePathsAreNamed(t *testing.T) {
	directory := t.TempDir()
	for _, path := range []string{directory, filepath.Join(directory, "absent", "model.json"), ""} {
		for _, err := range []error{CheckWritable(path), writeBytes(path, nil)} {
			if err == nil || !strings.HasPrefix(err.Error(), "cannot write "+path+": ") || strings.Contains(err.Error(), ".tmp") {
				t.Errorf("%q: got %v", path, err)
			}
		}
	}
}

func writeText(text string) WriteFunc {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	}
}

func TestOverwriteFileGrowsAndShrinks(t *testing.T) {
	source, target := filepath.Join(t.TempDir(), "source"), filepath.Join(t.TempDir(), "target")
	requireNoError(t, os.WriteFile(target, nil, 0o600))
	for _, text := range []string{"first", "a longer second", "third", ""} {
		requireNoError(t, writeBytes(source, []byte(text)))
		requireNoError(t, overwriteFile(source, target))
		assertContents(t, target, text, 0)
	}
}

func TestGuardedFileKeepsAnotherWritersContents(t *testing.T) {
	path := filepath.Join(t.TempDir(), "model.json")
	first, second := NewGuardedFile(path), NewGuardedFile(path)
	requireNoError(t, first.Write(writeText("one")))
	requireNoError(t, first.Write(writeText("two")))
	if err := second.Write(writeText("other")); !errors.Is(err, ErrChanged) {
		t.Errorf("got %v, expected ErrChanged", err)
	}
	assertContents(t, path, "two", 0)
	requireNoError(t, second.Write(writeText("two")))
	requireNoError(t, os.Remove(path))
	requireNoError(t, second.Write(writeText("three")))
	assertContents(t, path, "three", 0)
}

func TestConcurrentNewFilesAreDistinct(t *testing.T) {
	directory, paths := t.TempDir(), make([]string, 8)
	var writers sync.WaitGroup
	for i := range paths {
		writers.Go(func() { paths[i], _ = WriteNewFile(filepath.Join(directory, "model.json"), writeText(strconv.Itoa(i))) })
	}
	writers.Wait()
	for i, path := range paths {
		assertContents(t, path, strconv.Itoa(i), len(paths)-1)
	}
}

func TestFallbackUsesFirstWritableDirectory(t *testing.T) {
	t.Chdir(t.TempDir())
	requireNoError(t, os.Mkdir("output", 0o700))
	for _, test := range [][2]string{{"output/m.json", "output/m.recovered.json"}, {"absent/m.json", "m.recovered.json"}, {"absent/m.json", "m.recovered-2.json"}} {
		if path, err := WriteFallback(test[0], writeText("model")); err != nil || filepath.ToSlash(path) != test[1] {
			t.Errorf("%s: got %q and %v, expected %q", test[0], path, err, test[1])
		}
	}
	assertContents(t, "output/m.recovered.json", "model", 0)
}
