package export_test

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/molf-nn/molf/export"
)

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (tc testCase) writeExport(t *testing.T, path string, format export.Format, options export.Options) []byte {
	t.Helper()
	var file bytes.Buffer
	_, err := export.Write(&file, tc.model, format, options)
	requireNoError(t, err)
	writeFile(t, path, file.String())
	return file.Bytes()
}

// formatRows formats each row's cells as source code, given the expressions for a missing value and a text.
func (tc testCase) formatRows(missingLiteral string, formatText func(input int, text string) string) (rows []string) {
	for _, row := range tc.rows {
		var literals []string
		for i, cell := range row.cells {
			switch v := cell.(type) {
			case nil:
				literals = append(literals, missingLiteral)
			case float64:
				literals = append(literals, strconv.FormatFloat(v, 'g', -1, 64))
			case string:
				literals = append(literals, formatText(i, v))
			}
		}
		rows = append(rows, "{"+strings.Join(literals, ", ")+"}")
	}
	return rows
}

// quoteOctal returns a string literal for C, Go and Octave.
func quoteOctal(text string) string {
	var escaped strings.Builder
	for _, c := range []byte(text) {
		fmt.Fprintf(&escaped, `\%03o`, c)
	}
	return `"` + escaped.String() + `"`
}

// comparison says how to compare a program's output with molf's results.
type comparison struct {
	tolerance float64 // relative
	hasStatus bool    // except for steps
	// These return a text as the format holds it. Nil is the identity.
	convertName, convertLabel func(string) string
}

func formatHex(text string, convert func(string) string) string {
	if convert != nil {
		text = convert(text)
	}
	return fmt.Sprintf("%x", text)
}

// compareOutputs checks the tokens of output. For each case they are the names in hex, and then
// each row's results, its label in hex and its status.
func (c comparison) compareOutputs(t *testing.T, cases []testCase, output string) {
	t.Helper()
	tokens := strings.Fields(output)
	for _, tc := range cases {
		readToken := func() (token string) {
			if len(tokens) == 0 {
				t.Fatalf("%s: the output is truncated", tc.name)
			}
			token, tokens = tokens[0], tokens[1:]
			return token
		}
		for _, name := range slices.Concat(tc.inputs, tc.model.Outputs()) {
			if actual := readToken(); actual != formatHex(name, c.convertName) {
				t.Fatalf("%s: the name %.80q became %.200s", tc.name, name, actual)
			}
		}
		for r, row := range tc.rows {
			location := fmt.Sprintf("%s: row %d %+.40q", tc.name, r, fmt.Sprint(row.cells))
			for o, expected := range row.results {
				if actual, err := strconv.ParseFloat(readToken(), 64); err != nil || math.IsNaN(actual) || math.Abs(actual-expected) > c.tolerance*math.Abs(expected) {
					t.Fatalf("%s: result %d is %v (%v), expected %v", location, o, actual, err, expected)
				}
			}
			if tc.model.Classes() != nil {
				if actual := readToken(); row.label != "" && actual != formatHex(row.label, c.convertLabel) {
					t.Fatalf("%s: the label is %.200s in hex, expected %.80q", location, actual, row.label)
				}
			}
			if c.hasStatus && !tc.isStep() {
				if actual := readToken(); actual != row.status {
					t.Fatalf("%s: the status is %s, expected %s", location, actual, row.status)
				}
			}
		}
	}
	if len(tokens) > 0 {
		t.Errorf("more output than expected: %.200v", tokens)
	}
}

func writeFile(t *testing.T, path, text string) {
	t.Helper()
	requireNoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	requireNoError(t, os.WriteFile(path, []byte(text), 0o644))
}

func findExecutable(t *testing.T, name string) string {
	path, err := exec.LookPath(name)
	if err != nil {
		t.Skipf("%s is not installed", name)
	}
	return path
}

func runCommand(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%.3000s", program, err, stderr.Bytes())
	}
	return string(out)
}
