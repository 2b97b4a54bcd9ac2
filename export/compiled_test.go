package export_test

import (
	"bytes"
	"fmt"
	"go/format"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/molf-nn/molf/export"
)

var staticNonFinite = regexp.MustCompile(`\] = \{[^;]*[^"](NAN|INFINITY)`)

// selectCode returns the code for a case that predicts rows, or for one that runs steps.
func (tc testCase) selectCode(forPredict, forStep string) string {
	if tc.isStep() {
		return forStep
	}
	return forPredict
}

// TestCMatchesPredict compiles each export alone, and links it with a program that includes only its header.
func TestCMatchesPredict(t *testing.T) {
	t.Parallel()
	gcc, cases := findExecutable(t, "gcc"), buildTestCases(t)
	for kind, tolerance := range map[string]float64{"double": 1e-12, "float": 2e-3} {
		dir := t.TempDir()
		preamble := "#include <math.h>\n#include <stdio.h>\nstatic void hex(const char *s) { while (*s) printf(\"%02x\", (unsigned char)*s++); puts(\"\"); }\n"
		var body, library string
		for _, tc := range cases {
			options := export.Options{Name: tc.name, Float32: kind == "float"}
			source := tc.writeExport(t, filepath.Join(dir, tc.name+".c"), export.C, options)
			if bytes.Count(source, []byte("#include")) != 1 || bytes.ContainsFunc(source, func(r rune) bool { return r > '~' }) {
				t.Errorf("%s includes more than math.h, or is not ASCII", tc.name)
			}
			if staticNonFinite.Match(source) {
				t.Errorf("%s has NAN or INFINITY in a static initializer", tc.name)
			}
			if !export.IsCHeader(tc.writeExport(t, filepath.Join(dir, tc.name+".h"), export.CHeader, options)) || export.IsCHeader(source) {
				t.Errorf("IsCHeader does not tell the header of %s from its source", tc.name)
			}
			preamble += fmt.Sprintf("#include \"%s.h\"\n", tc.name)
			library += fmt.Sprintf("#include \"%s.c\"\n#include \"%[1]s.h\"\n#include \"%[1]s.c\"\n", tc.name) // for the include guards
			rows := tc.formatRows("NAN", func(i int, text string) string {
				return fmt.Sprintf("@_%scategory(%d, %s)", tc.selectCode("", "step_"), i, quoteOctal(text))
			})
			label := ""
			if tc.model.Classes() != nil {
				label = "hex(@_label(out));"
			}
			body += strings.NewReplacer("@", tc.name, "$", strings.ToUpper(tc.name), "REAL", kind, "COUNT", strconv.Itoa(len(tc.inputs))).Replace(`{
				REAL rows[][COUNT] = {` + strings.Join(rows, ",\n") + `}, out[$_OUTPUTS];
				if (@_check()) return 1;
				for (int k = 0; k < COUNT; k++) hex(@_` + tc.selectCode("input", "step") + `_names[k]);
				for (int k = 0; k < $_OUTPUTS; k++) hex(@_output_names[k]);` + tc.selectCode("", "@_state state = {{1}}; @_reset(&state);") + `
				for (size_t r = 0; r < sizeof rows / sizeof rows[0]; r++) {` +
				tc.selectCode("@_predict(rows[r], out);", "@_step(&state, rows[r], r < 20 ? rows[r] + $_STEP_INPUTS : NULL, out);") + `
					for (int k = 0; k < $_OUTPUTS; k++) printf("%.17g\n", out[k]);` + label + "}}\n")
		}
		writeFile(t, filepath.Join(dir, "library.c"), library)
		runCommand(t, dir, gcc, "-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror", "-Wconversion", "-Wdouble-promotion", "-Wshadow", "-Wmissing-prototypes", "-c", "library.c")
		writeFile(t, filepath.Join(dir, "main.c"), preamble+"int main(void) {\n"+body+"return 0; }\n")
		runCommand(t, dir, gcc, "main.c", "library.o", "-o", "main.exe", "-lm")
		comparison{tolerance: tolerance}.compareOutputs(t, cases, runCommand(t, dir, filepath.Join(dir, "main.exe")))
	}
}

func TestGoMatchesPredict(t *testing.T) {
	t.Parallel()
	compiler, dir, cases := findExecutable(t, "go"), t.TempDir(), buildTestCases(t)
	preamble, body := "package main\nimport \"fmt\"\nimport \"math\"\n", ""
	for _, tc := range cases {
		source := tc.writeExport(t, filepath.Join(dir, tc.name, "model.go"), export.Go, export.Options{Name: tc.name})
		if formatted, err := format.Source(source); err != nil || !bytes.Equal(formatted, source) {
			t.Errorf("%s is not formatted by gofmt: %v", tc.name, err)
		}
		preamble += fmt.Sprintf("import \"exported/%s\"\n", tc.name)
		rows := tc.formatRows("math.NaN()", func(i int, text string) string {
			return fmt.Sprintf("@.%sCategory(%d, %s)", tc.selectCode("", "Step"), i, quoteOctal(text))
		})
		label := ""
		if tc.model.Classes() != nil {
			label = `fmt.Printf("%x\n", @.Label(results))`
		}
		body += strings.NewReplacer("@", tc.name, "NAMES", tc.name+tc.selectCode(".InputNames", ".StepNames")).Replace(`{
			if err := @.Check(); err != nil { panic(err) }
			for _, name := range append(NAMES[:], @.OutputNames[:]...) { fmt.Printf("%x\n", name) }
			` + tc.selectCode("", "var state @.State") + `
			for _, row := range [][len(NAMES)]float64{` + strings.Join(rows, ",\n") + `} {
				results := ` + tc.selectCode("@.Predict(row)", "state.Step([@.StepInputs]float64(row[:]), (*[@.Targets]float64)(row[@.StepInputs:]))") + `
				for _, v := range results { fmt.Println(v) }
				` + label + "}}\n")
	}
	writeFile(t, filepath.Join(dir, "go.mod"), "module exported\ngo 1.21\n")
	writeFile(t, filepath.Join(dir, "main.go"), preamble+"func main() {"+body+"}\n")
	comparison{tolerance: 1e-12}.compareOutputs(t, cases, runCommand(t, dir, compiler, "run", "-gcflags=exported/...=-N -l", "."))
}
