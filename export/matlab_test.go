package export_test

import (
	"bytes"
	"path/filepath"
	"strings"
	"testing"

	"github.com/molf-nn/molf/export"
)

func runOctave(t *testing.T, dir, script string) string {
	t.Helper()
	writeFile(t, filepath.Join(dir, "main.m"), script)
	return runCommand(t, dir, findExecutable(t, "octave-cli"), "--norc", "--no-history", "main.m")
}

func TestMATLABMatchesPredict(t *testing.T) {
	t.Parallel()
	findExecutable(t, "octave-cli")
	dir, cases := t.TempDir(), buildTestCases(t)
	script := `print_hex = @(text) printf('%s\n', sprintf('%02x', double(text)));`
	for _, tc := range cases {
		if source := tc.writeExport(t, filepath.Join(dir, tc.name+".m"), export.MATLAB, export.Options{Name: tc.name}); bytes.ContainsFunc(source, func(r rune) bool { return r > '~' }) {
			t.Errorf("%s is not ASCII", tc.name)
		}
		rows := tc.formatRows("[]", func(_ int, text string) string { return quoteOctal(text) })
		labels, printLabel := "", ""
		if tc.model.Classes() != nil {
			labels, printLabel = ", labels", "print_hex(labels{r});"
		}
		// The parse fails on syntax that only Octave has.
		script += strings.NewReplacer("@@", tc.name, "LABELS", labels).Replace(`
			warning('error', 'Octave:language-extension'); __parse_file__('@@.m'); warning('off', 'Octave:language-extension');
			assert(@@('check'));
			rows = vertcat(` + strings.Join(rows, ", ...\n") + `);` + tc.selectCode(`
			names = @@('inputs');
			[results, status LABELS] = @@(rows);
			assert(@@(cell2struct(rows(1:5, end:-1:1), names(end:-1:1), 2)), results(1:5, :), -1e-12);
			assert(@@(cell2struct(num2cell(rows(1:5, :), 1), names, 2)), results(1:5, :), -1e-12);
			if ~any(cellfun(@ischar, rows(:))), rows(cellfun(@isempty, rows)) = {NaN}; assert(@@(cell2mat(rows)), results); end`, `
			names = [@@('step_inputs'), @@('targets')];
			count = numel(@@('step_inputs'));
			[run_all, run_each] = deal(@@('start'), @@('start'));
			[results LABELS] = run_all(rows(:, 1:count), rows(:, count + 1:end));
			for r = 1:20, assert(run_each(rows(r, 1:count), rows(r, count + 1:end)), results(r, :)); end
			assert(run_each(rows(21, 1:count)), results(21, :));`) + `
			cellfun(print_hex, [names, @@('outputs')]);
			for r = 1:size(rows, 1), printf('%.17g\n', results(r, :)); ` + printLabel + tc.selectCode("disp(status{r});", "") + " end\n")
	}
	comparison{tolerance: 1e-12, hasStatus: true}.compareOutputs(t, cases, runOctave(t, dir, script))
}

func TestMATLABRejectsInvalidRows(t *testing.T) {
	t.Parallel()
	findExecutable(t, "octave-cli")
	dir := t.TempDir()
	source := buildSmallCase(t).writeExport(t, filepath.Join(dir, "model.m"), export.MATLAB, export.Options{})
	writeFile(t, filepath.Join(dir, "changed.m"), strings.NewReplacer("tanh(x0)", "tanh(1.000001 * x0)", "= model(", "= changed(").Replace(string(source)))
	newSpellingsCase(t).writeExport(t, filepath.Join(dir, "flags.m"), export.MATLAB, export.Options{Name: "flags"})
	calls := map[string]string{
		"model([1 2 3])":                        "a row must have 2 values, got 3",
		"model({1, 'abc'})":                     "input 'xb' must be of kind number, got 'abc'",
		"model({1, '1,5'})":                     "got '1,5'",
		"model(struct('xa', 1, 'xb', [1 2 3]))": "input 'xb' must have 1 values, got 3",
		"flags({'aa', '2'})":                    "input 'flag' must be of kind boolean, got '2'",
		"changed('check')":                      "the check rows give",
	}
	script := ""
	for call := range calls {
		script += "try, " + call + "; catch failure, disp(failure.message); end\n"
	}
	output := runOctave(t, dir, script)
	for call, expected := range calls {
		if !strings.Contains(output, expected) {
			t.Errorf("%s: expected the error %q among %q", call, expected, output)
		}
	}
}
