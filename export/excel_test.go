package export_test

import (
	"archive/zip"
	"bytes"
	"cmp"
	"fmt"
	"html"
	"io/fs"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"

	"github.com/molf-nn/molf/export"
	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/model/modeltest"
	"github.com/molf-nn/molf/internal/network"
)

// The rows of the sheets Predict and Simulate, counted from 1.
const selfCheckRow, nameRow, firstDataRow = 4, 5, 7

// typeRows writes an export in which rows of cells are typed into a sheet. edit may change other cells.
func typeRows(t *testing.T, path string, tc testCase, edit func(*excelize.File)) {
	book, err := excelize.OpenReader(bytes.NewReader(tc.writeExport(t, path, export.Excel, export.Options{Rows: len(tc.rows) + 1})))
	requireNoError(t, err)
	defer book.Close()
	for r, row := range tc.rows {
		for i, value := range row.cells {
			if seconds, isNumber := value.(float64); isNumber && tc.inputs[i] == modeltest.EdgeCaseTexts[5] {
				value = time.Unix(int64(seconds), 0).UTC()
			} else if text, isText := value.(string); isText { // excelize cannot write these, which are equally invisible
				value = strings.NewReplacer("\x01", "\u200b", "\x1f", "\u200b").Replace(text)
			} else if value == nil && !tc.isStep() && (i == 0 || r%2 == 0) { // a row with no cell has no results
				value = "n/a"
			}
			address, err := excelize.CoordinatesToCellName(1+i, firstDataRow+r)
			requireNoError(t, cmp.Or(err, book.SetCellValue(tc.selectCode("Predict", "Simulate"), address, value)))
		}
	}
	if edit != nil {
		edit(book)
	}
	requireNoError(t, book.SaveAs(path))
}

// recalculateWorkbooks converts each NAME.xlsx in dir with LibreOffice. It returns a function that reads the calculated rows of a sheet.
func recalculateWorkbooks(t *testing.T, dir string) func(name, sheet string) [][]string {
	paths, err := filepath.Glob(filepath.Join(dir, "*.xlsx"))
	requireNoError(t, err)
	profile := url.URL{Scheme: "file", Path: filepath.ToSlash(filepath.Join(dir, "profile"))}
	runCommand(t, dir, "soffice", append([]string{"-env:UserInstallation=" + profile.String(), "--headless", "--convert-to", "xlsx", "--outdir", "calculated"}, paths...)...)
	return func(name, sheet string) [][]string {
		book, err := excelize.OpenFile(filepath.Join(dir, "calculated", name+".xlsx"))
		requireNoError(t, err)
		defer book.Close()
		rows, err := book.GetRows(sheet, excelize.Options{RawCellValue: true})
		requireNoError(t, err)
		return rows
	}
}

func TestExcelMatchesPredict(t *testing.T) {
	t.Parallel()
	findExecutable(t, "soffice")
	dir, cases := t.TempDir(), buildTestCases(t)
	for _, tc := range cases {
		typeRows(t, filepath.Join(dir, tc.name+".xlsx"), tc, nil)
	}
	invalid := newSpellingsCase(t)
	invalid.rows = []testRow{{cells: []any{"aa", "maybe"}}, {cells: []any{"aa", true}}, {cells: []any{"aa", "yes"}}}
	typeRows(t, filepath.Join(dir, "invalid.xlsx"), invalid, nil)
	changed := buildSmallCase(t)
	changed.rows = []testRow{{cells: []any{1.0, "1,5"}}, {cells: []any{1.0, " N.A. "}}}
	typeRows(t, filepath.Join(dir, "changed.xlsx"), changed, func(book *excelize.File) {
		rows, err := book.GetRows("Weights")
		first := slices.IndexFunc(rows, func(row []string) bool { return len(row) > 1 })
		requireNoError(t, cmp.Or(err, book.SetCellValue("Weights", fmt.Sprint("B", first+1), 0)))
	})
	readSheet := recalculateWorkbooks(t, dir)

	var output strings.Builder
	for _, tc := range cases {
		rows, end := readSheet(tc.name, tc.selectCode("Predict", "Simulate")), len(tc.inputs)+len(tc.model.Outputs())
		if actual := rows[selfCheckRow-1][0]; actual != "Self-check: ok" {
			t.Errorf("%s: the self-check is %q", tc.name, actual)
		}
		for _, name := range rows[nameRow-1][:end] {
			fmt.Fprintf(&output, "%x\n", name)
		}
		for _, row := range rows[firstDataRow-1:][:len(tc.rows)] {
			fmt.Fprintln(&output, strings.Join(row[len(tc.inputs):end], " "))
			if row = row[end:]; tc.model.Classes() != nil {
				fmt.Fprintf(&output, "%x\n", strings.ReplaceAll(row[0], "_x005F_", "_")) // excelize does not unescape a formula's result
				row = row[1:]
			}
			fmt.Fprintln(&output, tc.selectCode(row[0], ""))
		}
	}
	convertLineBreaks := strings.NewReplacer("\r", "\n").Replace // as LibreOffice does
	comparison{tolerance: 1e-10, hasStatus: true, convertName: convertLineBreaks, convertLabel: convertLineBreaks}.compareOutputs(t, cases, output.String())

	rows := readSheet("invalid", "Predict")[firstDataRow-1:]
	if rows[0][2] != "#N/A" || rows[0][3] != "invalid value in B7" || rows[1][2] != rows[2][2] || rows[3][2]+rows[3][3] != "" {
		t.Errorf("an invalid Boolean, TRUE, yes and no cell give %q, %q, %q and %q", rows[0][2:4], rows[1][2:4], rows[2][2:4], rows[3][2:4])
	}
	rows = readSheet("changed", "Predict")
	if actual := rows[selfCheckRow-1][0]; !strings.Contains(actual, "FAILED") {
		t.Errorf("with a changed weight the self-check is %q, expected a failure", actual)
	}
	if first, second := rows[firstDataRow-1][3], rows[firstDataRow][3]; first != "invalid value in B7" || !strings.Contains(second, "filled") {
		t.Errorf("a malformed and a missing number have the statuses %q and %q", first, second)
	}
}

// TestExcelFormulasAreWithinLimits checks the limits that Excel has and LibreOffice lacks.
func TestExcelFormulasAreWithinLimits(t *testing.T) {
	t.Parallel()
	formula, literal := regexp.MustCompile(`<f[^>/]*>([^<]*)</f>`), regexp.MustCompile(`"[^"]*"`)
	for _, tc := range buildTestCases(t) {
		file := tc.writeExport(t, filepath.Join(t.TempDir(), "model.xlsx"), export.Excel, export.Options{Rows: 1})
		archive, err := zip.NewReader(bytes.NewReader(file), int64(len(file)))
		requireNoError(t, err)
		sheet, err := fs.ReadFile(archive, fmt.Sprintf("xl/worksheets/sheet%s.xml", tc.selectCode("1", "2")))
		requireNoError(t, err)
		matches := formula.FindAllSubmatch(sheet, -1)
		if len(matches) == 0 {
			t.Errorf("%s has no formulas", tc.name)
		}
		for _, match := range matches {
			text, depth, maxDepth := html.UnescapeString(string(match[1])), 0, 0
			for _, c := range literal.ReplaceAllString(text, "") {
				depth += map[rune]int{'(': 1, ')': -1}[c]
				maxDepth = max(maxDepth, depth)
			}
			if len(text) > 8192 || maxDepth > 64 {
				t.Errorf("%s: a formula has length %d and depth %d, expected at most 8192 and 64", tc.name, len(text), maxDepth)
			}
		}
	}
}

func TestExcelRefusalNamesWeightLimitThatFits(t *testing.T) {
	t.Parallel()
	writeWorkbook := func(inputCount, unitCount int) (*bytes.Buffer, error) {
		inner := modeltest.NewNumericTable(inputCount, 1).BuildModel(encode.Clipped, modeltest.Layers{Activation: network.Tanh, Hidden: []int{unitCount}})
		var file bytes.Buffer
		_, err := export.Write(&file, convertToPublicModel(t, inner), export.Excel, export.Options{})
		return &file, err
	}
	file, err := writeWorkbook(1, 17000)
	var maxWeights int
	_, advice, _ := strings.Cut(fmt.Sprint(err), "--max-weights")
	if _, scanErr := fmt.Sscan(strings.ReplaceAll(advice, ",", ""), &maxWeights); scanErr != nil || file.Len() > 0 {
		t.Fatalf("got the error %v and %d bytes, expected a value for --max-weights", err, file.Len())
	}
	// A unit has a bias, and a weight for the input and for the output.
	if _, err := writeWorkbook(1, maxWeights/3); err != nil || maxWeights < 17000 {
		t.Errorf("a model of %d weights gives the error %v, expected a limit that is large and fits", maxWeights, err)
	}
}
