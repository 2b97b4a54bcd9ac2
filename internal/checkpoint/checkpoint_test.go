package checkpoint

import (
	"os"
	"slices"
	"strings"
	"testing"
)

// testFit is a fit with one property, which collects its notes.
type testFit struct {
	*Writer
	notes []string
}

func openTestFit(t *testing.T, path, seed string) *testFit {
	t.Helper()
	fit := &testFit{}
	var err error
	fit.Writer, _, err = OpenFile(path, []Property{{Name: "seed", Value: seed}}, false, func(note string) { fit.notes = append(fit.notes, note) })
	if err != nil {
		t.Fatal(err)
	}
	return fit
}

func (f *testFit) assertNotes(t *testing.T, suffixes ...string) {
	t.Helper()
	if !slices.EqualFunc(f.notes, suffixes, strings.HasSuffix) {
		t.Errorf("got the notes %q, expected them to end in %q", f.notes, suffixes)
	}
}

func assertState(t *testing.T, path, seed, expected string, extraProperties ...Property) {
	t.Helper()
	_, state, err := OpenFile(path, append(extraProperties, Property{Name: "seed", Value: seed}), true, nil)
	if err != nil || string(state) != expected {
		t.Errorf("%s holds %q with error %v, expected %q", path, state, err, expected)
	}
}

func TestAbsentPropertyEqualsDefault(t *testing.T) {
	t.Chdir(t.TempDir())
	openTestFit(t, "state", "1").Save([]byte("saved"))
	assertState(t, "state", "1", "saved", Property{Name: "loss", Value: "squared", Default: "squared"})
	_, _, err := OpenFile("state", []Property{{Name: "loss", Value: "huber", Default: "squared"}}, true, nil)
	if expected := "loss was squared and is now huber"; err == nil || !strings.Contains(err.Error(), expected) {
		t.Errorf("got %v, expected %q", err, expected)
	}
}

func TestOnlyAnotherFitsCheckpointIsBackedUp(t *testing.T) {
	t.Chdir(t.TempDir())
	openTestFit(t, "state", "1").Save([]byte("first"))
	same := openTestFit(t, "state", "1")
	same.Save([]byte("restarted"))
	same.assertNotes(t)
	other := openTestFit(t, "state", "2")
	other.Save([]byte("other 1"))
	other.Save([]byte("other 2"))
	other.assertNotes(t, "kept as state.previous")
	assertState(t, "state.previous", "1", "restarted")
	assertState(t, "state", "2", "other 2")
}

func TestConcurrentFitsKeepBothCheckpoints(t *testing.T) {
	t.Chdir(t.TempDir())
	first, second := openTestFit(t, "state", "1"), openTestFit(t, "state", "2")
	for _, state := range []string{"a", "b"} {
		first.Save([]byte(state))
		second.Save([]byte(state))
	}
	second.assertNotes(t, "saved instead as state.recovered")
	assertState(t, "state", "1", "b")
	assertState(t, "state.recovered", "2", "b")
}

func TestWriterReturnsToItsPathAfterFailure(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.Mkdir("output", 0o700); err != nil {
		t.Fatal(err)
	}
	fit := openTestFit(t, "output/state", "1")
	if err := os.Remove("output"); err != nil {
		t.Fatal(err)
	}
	fit.Save([]byte("a"))
	assertState(t, "state.recovered", "1", "a")
	if err := os.Mkdir("output", 0o700); err != nil {
		t.Fatal(err)
	}
	fit.Save([]byte("b"))
	assertState(t, "output/state", "1", "b")
	assertState(t, "state.recovered", "1", "")
	fit.assertNotes(t, "saved instead as state.recovered", "output/state again")
}
