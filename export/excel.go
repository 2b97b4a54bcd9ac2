package export

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/spelling"
	"github.com/molf-nn/molf/internal/xlsx"
)

// Excel is a workbook of plain formulas, in which the user types inputs and reads predictions.
const Excel Format = "excel"

var excelExporter = exporter{format: Excel, extensions: []string{".xlsx"}, options: optionRows, isBinary: true, write: writeExcel}

// workbook holds what the sheets of an Excel export share.
type workbook struct {
	*description
	// weightRows is the sheet Weights. A row has a bias or a constant, and then any weights.
	weightRows   [][]float64
	firstRows    map[*float64]int // in Weights, of a step, by its first weight
	constantRows map[float64]int
	// keys is the sheet Spellings. keyOffsets has the start of each matcher's passes.
	keys       []spelling.Key
	keyOffsets []int
	err        error
}

// form is a sheet with a row for each prediction. Its columns are the inputs, the results, and then hidden formulas.
type form struct {
	rowBuilder
	function            *function
	title, instructions string
	// headers describes the visible columns.
	headers []header
	results []cell // hidden
}

// header describes a visible column.
type header struct {
	name, hint string
	style      cellStyle
	choices    string // the range of a drop-down list
}

// The rows of a form. The hidden cells of the hint row are empty, so the state starts as zeros.
const nameRow, hintRow, firstDataRow = 5, 6, 7

// By default a form has maxFormRows rows, or fewer if they would exceed the limits on formulas and multiplications.
const minFormRows, maxFormRows, maxFormCells, maxFormProducts = 5, 500, 100_000, 5_000_000

const maxRowsOption = xlsx.MaxRows - hintRow

func writeExcel(out io.Writer, d *description) error {
	w := &workbook{description: d, firstRows: map[*float64]int{}, constantRows: map[float64]int{}}
	w.storeSpellings()
	forms := mapSlice(d.ListFunctions(), w.buildForm)
	names := [][2]string{{"Predict", "Check"}, {"Simulate", "CheckSteps"}}
	var conditions []string
	for i, f := range forms {
		conditions = append(conditions, f.listCheckConditions(names[i][1])...)
	}
	if err := w.checkLimits(forms); err != nil {
		return err
	}
	selfCheck := fmt.Sprintf(`IF(IFERROR(AND(%s),FALSE),"Self-check: ok","Self-check FAILED: the test rows differ from molf's results")`, strings.Join(conditions, ","))
	var sheets, checkSheets []xlsx.Sheet
	for i, f := range forms {
		rowCount := cmp.Or(d.options.Rows, min(maxFormRows, max(minFormRows, min(maxFormCells/len(f.formulas), maxFormProducts/d.model.GetProgram().CountWeights()))))
		// A first row of a series would set its whole history, so only Predict has an example.
		sheets = append(sheets, f.buildSheet(names[i][0], selfCheck, f.function.CheckRows[:1-i], rowCount))
		checkSheets = append(checkSheets, f.buildSheet(names[i][1], selfCheck, f.function.CheckRows, len(f.function.CheckRows)))
	}
	return xlsx.WriteWorkbook(out, excelStyles, slices.Concat(sheets, checkSheets, w.buildDataSheets())...)
}

func (w *workbook) buildForm(function *function) *form {
	f := &form{workbook: w, function: function, title: "Predictions", instructions: "Type inputs in the shaded cells, one case in each row."}
	isStep := function.StateCount > 0
	if isStep {
		f.title, f.instructions = "Simulation", "Each row is one time step. Type its inputs in the shaded cells. Where a measured value is empty, the prediction is fed back."
	} else if w.Step != nil {
		f.instructions += " To run along a series, use the sheet Simulate."
	}
	for i, in := range function.Inputs {
		f.headers = append(f.headers, w.buildInputHeader(in, i >= len(function.ListColumns())))
	}
	for _, name := range w.ResultNames {
		h := header{name: name, hint: "probability", style: styleProbability}
		if !w.IsClassifier {
			h.hint, h.style = w.appendUnit("prediction", name), styleResult
		}
		f.headers = append(f.headers, h)
	}
	if w.IsClassifier {
		f.headers = append(f.headers, header{name: w.model.Schema.Targets[0].Name, hint: "most probable", style: styleResult})
	}
	f.headers = append(f.headers, header{name: "status", style: styleResult})
	f.formulas = make([]string, len(f.headers))

	inputCount := len(function.Inputs)
	raw := f.addCells(mapSlice(listIndices(inputCount), func(i int) string { return f.buildRawValue(function.Inputs[i], cell{column: i}) }))
	// Like MATCH, ADDRESS counts columns from 1.
	errorText := fmt.Sprintf(`IFERROR("invalid value in "&ADDRESS(ROW(),MATCH(%s,%s,0),4),"")`, invalidValue, f.formatRange(raw))
	if isStep { // an invalid value corrupts the state
		errorText = fmt.Sprintf(`IF(%s="",%s,%[1]s)`, cell{len(f.formulas), true}, errorText)
	}
	errorCell, isEmpty := f.addCell("%s", errorText), f.addCell("COUNTA(%s:%s)=0", cell{}, cell{column: inputCount - 1})
	if len(function.ListColumns()) == 0 { // a step needs no input
		f.formulas[isEmpty.column] = "FALSE"
	}
	nextState := f.addCells(make([]string, function.StateCount))
	state := mapSlice(nextState, func(c cell) cell { return cell{c.column, true} })
	outputs := f.addGraph(function.Graph, slices.Concat(raw, state))
	f.results = outputs[:len(w.ResultNames)]
	for k, c := range nextState {
		f.formulas[c.column] = outputs[len(f.results)+k].String()
	}

	values := mapSlice(f.results, cell.String)
	if results := f.formatRange(f.results); w.IsClassifier {
		classes := fmt.Sprintf("$%s$%d:$%s$%[2]d", formatColumn(inputCount), nameRow, formatColumn(inputCount+len(values)-1))
		values = append(values, fmt.Sprintf("INDEX(%s,MATCH(MAX(%s),%[2]s,0))", classes, results))
	}
	for k, value := range values {
		f.formulas[inputCount+k] = fmt.Sprintf(`IF(%s,"",IF(%s="",%s,NA()))`, isEmpty, errorCell, value)
	}
	status := `"ok"`
	if len(function.ListColumns()) > 0 {
		status = f.buildStatus(raw)
	}
	f.formulas[len(f.headers)-1] = fmt.Sprintf(`IF(%s,"",IF(%s="",%s,%[2]s))`, isEmpty, errorCell, status)
	return f
}

func (w *workbook) buildInputHeader(in variable, isMeasured bool) header {
	h := header{name: in.Name, hint: fmt.Sprintf("%.4g to %.4g", in.TrainingRange.Low, in.TrainingRange.High), style: styleNumber}
	switch in.Kind {
	case encode.Category:
		h.hint, h.style, h.choices = "text", styleText, w.storeChoices(in)
	case encode.Boolean:
		h.hint = "true or false"
	case encode.Time:
		h.hint, h.style = "date and time", styleTime
	}
	if isMeasured {
		h.hint = "measured"
	} else if in.Unused {
		h.hint = "not used"
	}
	h.hint = w.appendUnit(h.hint, in.GetColumnName())
	return h
}

func (d *description) appendUnit(hint, column string) string {
	if unit := d.model.FindReading(column).Unit; unit != "" {
		return hint + " (" + unit + ")"
	}
	return hint
}

// buildStatus returns the formula for the status of the raw inputs.
func (f *form) buildStatus(raw []cell) string {
	flags, index := f.formatRange(f.addGraph(f.function.BuildStatusGraph(), raw)), "1"
	for _, flag := range []encode.Status{encode.OutOfRange, encode.Imputed, encode.UnknownCategory} {
		index += fmt.Sprintf("+%d*(COUNTIF(%s,%[1]d)>0)", flag, flags)
	}
	return fmt.Sprintf("CHOOSE(%s,%s)", index, strings.Join(mapSlice(f.ListStatusNames(), quoteExcel), ","))
}

// listCheckConditions returns a condition for each row of the sheet that holds the check rows.
func (f *form) listCheckConditions(sheetName string) (conditions []string) {
	count := len(f.results)
	tolerances := formatWeightRange(f.storeRow(0, f.function.Tolerances), count)
	for r, expected := range f.function.CheckResults {
		actual := expandRows(f.formatRange(f.results), firstDataRow+r)
		conditions = append(conditions, fmt.Sprintf("SUMPRODUCT(--(ABS(%s!%s-%s)<=%s))=%d", sheetName, actual, formatWeightRange(f.storeRow(0, expected), count), tolerances, count))
	}
	return conditions
}

// checkLimits refuses a workbook that Excel cannot open.
func (w *workbook) checkLimits(forms []*form) error {
	texts, columnCount := mapSlice(w.keys, func(k spelling.Key) string { return k.Text }), 0
	for _, f := range forms {
		texts, columnCount = append(texts, mapSlice(f.headers, func(h header) string { return h.name })...), max(columnCount, len(f.formulas))
	}
	if i := slices.IndexFunc(texts, func(text string) bool { return !xlsx.FitsCell(text) }); i >= 0 {
		return fmt.Errorf("the name or label %.20q… is longer than the %d characters that an Excel cell holds", texts[i], xlsx.MaxCellLength)
	}
	if rowCount := max(len(w.keys), len(w.weightRows)); rowCount > xlsx.MaxRows {
		return fmt.Errorf("the categories need %d rows, but an Excel sheet holds %d; fit with fewer categories, or choose another format", rowCount, xlsx.MaxRows)
	}
	if columnCount > xlsx.MaxColumns {
		return fmt.Errorf("the formulas of one prediction need %d columns, but an Excel sheet holds %d; %s, or choose another format", columnCount, xlsx.MaxColumns, w.suggestSmallerModel(columnCount))
	}
	return w.err
}

// suggestSmallerModel names the weight limit under which the hidden units, which take a column each, would fit.
func (w *workbook) suggestSmallerModel(columnCount int) string {
	unitCount, weightsPerUnit := 0, 1+len(w.model.Schema.Features)
	for _, net := range w.model.Nets {
		for _, width := range net.Hidden {
			unitCount += width
		}
		if depth := len(net.Hidden); depth > 1 {
			weightsPerUnit = min(weightsPerUnit, 1+slices.Min(net.Hidden[:depth-1]))
		}
	}
	// The margin is for a fit that chooses more features.
	maxUnitCount := (xlsx.MaxColumns - (columnCount - unitCount)) * 9 / 10
	if maxUnitCount <= 0 {
		return "no --max-weights would fit, so fit with fewer inputs, lags, categories or targets"
	}
	return fmt.Sprintf("fit again with --max-weights %d", max(maxUnitCount*weightsPerUnit, (1+len(w.model.Schema.Features))*len(w.ResultNames)))
}
