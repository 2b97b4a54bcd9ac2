package export_test

import (
	"archive/zip"
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/molf-nn/molf/export"
	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/model/modeltest"
	"github.com/molf-nn/molf/table"
)

// findPython returns a Python that has the modules.
func findPython(t *testing.T, modules ...string) string {
	python := findExecutable(t, cmp.Or(os.Getenv("MOLF_PYTHON"), "python3"))
	const probe = "import importlib.util as u, sys; sys.exit(not all(map(u.find_spec, sys.argv[1:])))"
	if exec.Command(python, append([]string{"-c", probe}, modules...)...).Run() != nil {
		t.Skipf("%s lacks one of %v", python, modules)
	}
	return python
}

// runWithPython exports each case, and returns the output of testdata/run_export.py for the files.
func runWithPython(t *testing.T, python string, cases []testCase, extension string, getOptions func(testCase) export.Options) string {
	dir, arguments := t.TempDir(), []string{"testdata/run_export.py"}
	for _, tc := range cases {
		path := filepath.Join(dir, tc.name+extension)
		tc.writeExport(t, path, export.FindFormat(extension), getOptions(tc))
		var rows [][]any
		for _, row := range tc.rows {
			rows = append(rows, row.cells)
		}
		text, err := json.Marshal(map[string]any{"inputs": tc.inputs, "target_count": tc.targetCount, "rows": rows})
		requireNoError(t, err)
		writeFile(t, path+".json", string(text))
		arguments = append(arguments, path)
	}
	return runCommand(t, ".", python, arguments...)
}

// newClockCase returns times in winter and under daylight saving time, for a model of a clock with both offsets.
func newClockCase(t *testing.T, name, timeZone, summerTime string) testCase {
	times := modeltest.NewMixedTable(false)
	times.Spec.Inputs, times.Columns = []encode.Column{{Name: "when", Kind: encode.Time}}, slices.Concat(times.Columns[5:6], times.Columns[8:])
	inner := times.BuildModel(encode.Linear, shallow)
	inner.Readings = []table.Reading{{Name: "when", Kind: table.Time, UTCOffsets: []int{3600, 7200}, TimeZone: timeZone}}
	m := convertToPublicModel(t, inner)
	return newTableCase(t, name, m, []testRow{{cells: []any{"2021-01-10T08:00:00+01:00"}}, {cells: []any{summerTime}}, {cells: []any{"2021-07-01"}}})
}

func TestPythonMatchesPredict(t *testing.T) {
	t.Parallel()
	python := findPython(t, "numpy")
	cases := append(buildTestCases(t), newClockCase(t, "offsets", "", "2024-07-01T08:00:00+02:00"), newClockCase(t, "zone", "Europe/Berlin", "2024-07-01T08:00:00Z"))
	output := runWithPython(t, python, cases, ".py", func(testCase) export.Options { return export.Options{} })
	comparison{tolerance: 1e-12, hasStatus: true}.compareOutputs(t, cases, output)
}

func TestONNXMatchesPredict(t *testing.T) {
	t.Parallel()
	python, cases := findPython(t, "numpy", "onnx", "onnxruntime"), buildTestCases(t)
	for isFloat32, tolerance := range map[bool]float64{false: 1e-12, true: 2e-3} {
		output := runWithPython(t, python, cases, ".onnx", func(tc testCase) export.Options {
			return export.Options{Float32: isFloat32, Step: tc.isStep(), TextBooleans: tc.name == "spellings", ExactText: tc.name == "plant"}
		})
		comparison{tolerance: tolerance}.compareOutputs(t, cases, output)
	}
}

func TestFMUMatchesPredict(t *testing.T) {
	t.Parallel()
	findExecutable(t, "gcc")
	python, cases := findPython(t, "fmpy"), buildTestCases(t)
	// The FMU wraps the C export, so the cases need cover only its own types of variable.
	cases = slices.DeleteFunc(cases, func(tc testCase) bool {
		return !slices.Contains([]string{"numbers", "classes", "markup", "plant", "autonomous", "phases", "state_space"}, tc.name)
	})
	for i, tc := range cases {
		if flag := slices.Index(tc.inputs, modeltest.EdgeCaseTexts[4]); flag >= 0 { // a Boolean variable has no missing value
			cases[i].rows = slices.DeleteFunc(tc.rows, func(row testRow) bool { return row.cells[flag] == nil })
		}
	}
	output := runWithPython(t, python, cases, ".fmu", func(testCase) export.Options { return export.Options{Name: "unit"} })
	replaceControls := strings.NewReplacer("\n", " ", "\r", " ", "\x01", " ").Replace
	comparison{tolerance: 1e-12, convertName: replaceControls}.compareOutputs(t, cases, output)
}

func TestFMUWithoutCompilerHasSourcesOnly(t *testing.T) {
	m := buildSmallCase(t).model
	t.Setenv("PATH", t.TempDir())
	t.Setenv("CC", "")
	var file bytes.Buffer
	notes, err := export.Write(&file, m, export.FMU, export.Options{})
	requireNoError(t, err)
	archive, err := zip.NewReader(bytes.NewReader(file.Bytes()), int64(file.Len()))
	requireNoError(t, err)
	var names []string
	for _, entry := range archive.File {
		names = append(names, entry.Name)
	}
	if expected := []string{"modelDescription.xml", "sources/model.c", "sources/model_fmu.c"}; !slices.Equal(names, expected) || !strings.Contains(fmt.Sprint(notes), "no C compiler") {
		t.Errorf("the files are %v and the notes %q, expected %v and a note on the compiler", names, notes, expected)
	}

	t.Setenv("CC", "absent-compiler")
	file.Reset()
	if _, err := export.Write(&file, m, export.FMU, export.Options{}); !strings.Contains(fmt.Sprint(err), "absent-compiler") || file.Len() > 0 {
		t.Errorf("got the error %v and %d bytes, expected an error that names the compiler", err, file.Len())
	}
}
