package export_test

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/molf-nn/molf"
	"github.com/molf-nn/molf/export"
	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/model"
	"github.com/molf-nn/molf/internal/model/modeltest"
)

func TestFloat32RoundingErrorIsReportedOrRefused(t *testing.T) {
	buildModel := func(column int, change func(float64) float64) *model.Model {
		numbers := modeltest.NewNumericTable(2, 1)
		for i, v := range numbers.Columns[column] {
			numbers.Columns[column][i] = change(v)
		}
		return numbers.BuildModel(encode.Linear, shallow)
	}
	identity := func(v float64) float64 { return v }
	exact, cancelling := buildModel(0, identity), buildModel(0, identity)
	exact.Errors[0] = 1e-12
	clone := cancelling.Nets[0].Clone()
	cancelling.Nets = append(cancelling.Nets, clone)
	cancelling.Nets[0].GetOutputLayer().GetRow(0)[3] += 1e8
	clone.GetOutputLayer().GetRow(0)[3] -= 1e8

	for expected, inner := range map[string]*model.Model{
		`changes "ya" by`:              buildModel(0, identity),
		`changes "ya"`:                 exact,
		`input "xa" varies too little`: buildModel(0, func(v float64) float64 { return 1e9 + v }),
		`"xb" are beyond its range`:    buildModel(1, func(v float64) float64 { return 1e-60 * v }),
		"the target varies too little": buildModel(2, func(v float64) float64 { return 1e9 + v }),
		"large and cancel":             cancelling,
	} {
		var file bytes.Buffer
		notes, err := export.Write(&file, convertToPublicModel(t, inner), export.C, export.Options{Float32: true})
		refused := !strings.HasPrefix(expected, "changes")
		if !strings.Contains(fmt.Sprint(notes, err), expected) || refused != (err != nil) || refused != (file.Len() == 0) {
			t.Errorf("expected %q; got %v, %v and %d bytes", expected, notes, err, file.Len())
		}
	}
}

func TestSelfCheckDetectsChangedWeights(t *testing.T) {
	t.Parallel()
	gcc, dir := findExecutable(t, "gcc"), t.TempDir()
	source := buildSmallCase(t).writeExport(t, filepath.Join(dir, "model.c"), export.C, export.Options{})
	changed := strings.Replace(string(source), "weights[i] * values[i]", "weights[i] * values[i] * 1.000001", 1)
	writeFile(t, filepath.Join(dir, "model.c"), changed+"int main(void) { return model_check() == 0; }\n")
	runCommand(t, dir, gcc, "model.c", "-o", "main.exe", "-lm")
	runCommand(t, dir, filepath.Join(dir, "main.exe"))
}

func TestInvalidOptionsAreUsageErrors(t *testing.T) {
	m := buildSmallCase(t).model
	for _, c := range []struct {
		exportFormat export.Format
		options      export.Options
	}{
		{"fortran", export.Options{}},
		{export.Python, export.Options{Float32: true}},
		{export.ONNX, export.Options{Name: "a"}},
		{export.C, export.Options{Name: "a; b"}},
		{export.Go, export.Options{Name: "func"}},
		{export.MATLAB, export.Options{Name: "end"}},
		{export.C, export.Options{TextBooleans: true}},
		{export.ONNX, export.Options{Step: true}},
		{export.Excel, export.Options{Rows: 1 << 20}},
	} {
		if _, err := export.Write(&bytes.Buffer{}, m, c.exportFormat, c.options); !errors.Is(err, molf.ErrUsage) {
			t.Errorf("%+v: %v", c, err)
		}
	}
}

func TestFindFormatMatchesExtensions(t *testing.T) {
	for extension, expected := range map[string]export.Format{".h": export.C, ".PY": export.Python, ".m": export.MATLAB, ".xlsx": export.Excel, ".fmu": export.FMU, ".txt": "", "": ""} {
		if actual := export.FindFormat(extension); actual != expected {
			t.Errorf("FindFormat(%q) = %q, expected %q", extension, actual, expected)
		}
	}
}
