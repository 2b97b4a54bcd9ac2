package export_test

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/molf-nn/molf"
	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/model"
	"github.com/molf-nn/molf/internal/model/modeltest"
	"github.com/molf-nn/molf/internal/network"
	"github.com/molf-nn/molf/internal/spelling/spellingtest"
	"github.com/molf-nn/molf/table"
)

// testCase is a model, with rows of user-level cells and molf's results for them.
type testCase struct {
	name   string
	model  *molf.Model
	inputs []string // names the cells of a row
	// targetCount is 0 unless the rows are consecutive steps, whose cells end with the measured targets.
	targetCount int
	rows        []testRow
}

type testRow struct {
	cells []any // a string, a float64, or nil for a missing value
	// A result is NaN, and a label or a status is empty, if molf gives none to compare with.
	results       []float64
	label, status string
}

func (tc testCase) isStep() bool { return tc.targetCount > 0 }

func convertToPublicModel(t *testing.T, inner *model.Model) *molf.Model {
	t.Helper()
	var file bytes.Buffer
	requireNoError(t, inner.Write(&file))
	m, err := molf.ReadModel(&file)
	requireNoError(t, err)
	return m
}

var shallow = modeltest.Layers{Activation: network.Tanh, Hidden: []int{6}}

func buildSmallCase(t *testing.T) testCase {
	return newTestCase(t, "small", modeltest.NewNumericTable(2, 1).BuildModel(encode.Clipped, shallow))
}

func buildTestCases(t *testing.T) []testCase {
	numbers := modeltest.NewNumericTable(4, 3)
	clear(numbers.Columns[1]) // a constant input and a constant target
	numbers.Columns[6] = slices.Repeat([]float64{42.1}, len(numbers.Columns[6]))
	onlyText := modeltest.NewMixedTable(false)
	onlyText.Spec.Inputs, onlyText.Columns = onlyText.Spec.Inputs[1:2], slices.Concat(onlyText.Columns[1:2], onlyText.Columns[8:])
	return slices.Concat([]testCase{
		newTestCase(t, "linear", modeltest.NewNumericTable(1, 1).BuildModel(encode.Linear, modeltest.Layers{})),
		newTestCase(t, "numbers", numbers.BuildModel(encode.Clipped, shallow)),
		newTestCase(t, "wide", numbers.BuildModel(encode.Clipped, modeltest.Layers{Activation: network.ReLU, Hidden: []int{64, 64}}, shallow)),
		newTestCase(t, "labels_only", onlyText.BuildModel(encode.Linear, shallow)),
		newTestCase(t, "basis", modeltest.NewBasisModel()),
		newTestCase(t, "mixed", modeltest.NewMixedTable(false).BuildModel(encode.AsinhAugmented, modeltest.Ensemble...)),
		newTestCase(t, "extended", modeltest.NewMixedTable(false).BuildModelForSpec(modeltest.ExtendedEncoding, modeltest.Ensemble...)),
		newTestCase(t, "bounded", modeltest.NewBoundedTable().BuildModel(encode.Clipped, shallow)),
		newTestCase(t, "trends", modeltest.BuildModelWithTrends()),
		newTestCase(t, "transformed_trends", modeltest.BuildModelWithTransformedTrends()),
		newTestCase(t, "effects", modeltest.BuildModelWithEffects()),
		newTestCase(t, "classes", modeltest.NewMixedTable(true).BuildModel(encode.AsinhAugmented, modeltest.Ensemble...)),
		newTestCase(t, "piecewise", modeltest.NewMixedTable(false).BuildModel(encode.Piecewise, shallow)),
		newTestCase(t, "markup", buildModelWithMarkup()),
		newSpellingsCase(t),
	}, buildStepCases(t))
}

// buildModelWithMarkup returns a classifier whose names and labels resemble XML, formulas and MATLAB code.
func buildModelWithMarkup() *model.Model {
	texts := []string{"</t><f>1</f>]]>&amp;<!--", "=cmd|' /C calc'!A0", "@SUM(A1)+1", "_x0041_", "x'); exit % ...", "~*"}
	t := modeltest.NewNumericTable(len(texts), 1)
	t.Spec.Classify = true
	for j, text := range texts {
		t.Spec.Inputs[j].Name = text
	}
	for j, column := range map[int]*encode.Column{0: &t.Spec.Inputs[0], len(texts): &t.Spec.Targets[0]} {
		column.Kind, column.Levels = encode.Category, texts
		for i := range t.Columns[j] {
			t.Columns[j][i] = float64(i % len(texts))
		}
	}
	return t.BuildModel(encode.Linear, shallow)
}

func newTestCase(t *testing.T, name string, inner *model.Model) testCase {
	for _, in := range inner.Schema.Inputs {
		inner.Readings = append(inner.Readings, table.Reading{Name: in.Name, NA: []string{"not asked"}})
	}
	m := convertToPublicModel(t, inner)
	tc := testCase{name: name, model: m, inputs: m.Inputs()}
	for r, raw := range modeltest.GenerateRows(inner.Schema, 60, true) {
		row := testRow{cells: make([]any, len(raw)), results: make([]float64, len(m.Outputs()))}
		for i, v := range raw {
			switch levels := inner.Schema.Inputs[i].Levels; {
			case math.IsNaN(v) && levels != nil && r%2 == 0:
				row.cells[i] = []string{"NA", "not asked"}[r/2%2]
			case math.IsNaN(v):
			case inner.Schema.Inputs[i].Kind == encode.Time: // a spreadsheet holds no microseconds
				raw[i], row.cells[i] = math.Round(v), math.Round(v)
			case levels == nil:
				row.cells[i] = v
			case v == encode.UnknownLevel:
				row.cells[i] = "never seen"
			case len(levels) == 2 && r%2 == 0:
				row.cells[i] = strings.ToUpper(levels[int(v)])
			default:
				row.cells[i] = levels[int(v)]
			}
		}
		status, err := m.Status(raw)
		requireNoError(t, err)
		requireNoError(t, m.Predict(row.results, raw))
		row.label, row.status = m.Label(row.results), status.String()
		tc.rows = append(tc.rows, row)
	}
	return tc
}

// readCells returns the table of a CSV file with the given cells.
func readCells(t *testing.T, known []table.Reading, names []string, rows []testRow) *table.Table {
	records := [][]string{names}
	for _, row := range rows {
		record := make([]string, len(row.cells))
		for i, cell := range row.cells {
			if cell != nil {
				record[i] = fmt.Sprint(cell)
			}
		}
		records = append(records, record)
	}
	var file bytes.Buffer
	requireNoError(t, csv.NewWriter(&file).WriteAll(records))
	cells, err := table.Read(t.Context(), table.Options{Stdin: &file, Known: known}, "-")
	requireNoError(t, err)
	return cells
}

// newTableCase returns rows with the predictions for their cells as a CSV file.
func newTableCase(t *testing.T, name string, m *molf.Model, rows []testRow) testCase {
	predictions, err := m.PredictTable(readCells(t, m.Readings(), m.Inputs(), rows), molf.PredictOptions{})
	requireNoError(t, err)
	for r := range rows {
		for _, column := range predictions.Values {
			rows[r].results = append(rows[r].results, column[r])
		}
		rows[r].status = predictions.Status[r].String()
	}
	return testCase{name: name, model: m, inputs: m.Inputs(), rows: rows}
}

// newSpellingsCase returns generated spellings of categories and Booleans.
func newSpellingsCase(t *testing.T) testCase {
	m := convertToPublicModel(t, modeltest.BuildModelWithLevels(spellingtest.Levels))
	booleans := slices.DeleteFunc(spellingtest.GenerateSpellings(spellingtest.ListBooleanBases(), 600, 3), func(text string) bool {
		_, err := m.Category("flag", text)
		return err != nil
	})
	var rows []testRow
	for r, text := range spellingtest.GenerateSpellings(spellingtest.ListTextBases(), 400, 3) {
		rows = append(rows, testRow{cells: []any{text, booleans[r%len(booleans)]}})
	}
	return newTableCase(t, "spellings", m, rows)
}

// generateSeries returns the cells of a plant with memory. Its first and last modes occur once, so their lags have different levels.
func generateSeries(names []string, rowCount int) (rows []testRow) {
	random, level := rand.New(rand.NewPCG(5, 5)), 0.0
	for r := range rowCount {
		u, mode := random.Float64(), []string{"eco", "full", "idle"}[random.IntN(3)]
		if r < 2 || r >= rowCount-2 {
			mode = []string{"boot", "stop"}[min(r/2, 1)]
		}
		level = 0.6*level + 2*u + 0.2*float64(len(mode)) + 0.05*random.NormFloat64()
		band := min(int(max(level-3.5, 0)), 2)
		cells := map[string]any{
			"u": u, "mode": mode, "valve": float64(r / 3 % 2), "ya": 70 + level, "yb": 80 + level*u,
			"phase": []string{"solid", "liquid", "gas"}[band], "gear": float64(10 * (band + 1)),
		}
		var row testRow
		for _, name := range names {
			row.cells = append(row.cells, cells[name])
		}
		rows = append(rows, row)
	}
	return rows
}

func buildStepCases(t *testing.T) []testCase {
	fitModel := func(task molf.Task, names []string, targetCount int, lags ...molf.Lag) *molf.Model {
		data := molf.Dataset{Table: readCells(t, nil, names, generateSeries(names, 80)), Targets: names[len(names)-targetCount:], Lags: lags}
		m, _, err := molf.Fit(t.Context(), data, molf.Options{Task: task, Plain: true, Hidden: []int{2}, Iterations: 4, Threads: 1})
		requireNoError(t, err)
		return m
	}
	newLag := func(column string, from, to int) molf.Lag { return molf.Lag{Column: column, From: from, To: to} }
	plantNames := []string{"u", "mode", "valve", "ya", "yb"}
	plant := fitModel(molf.TaskRegress, plantNames, 2, newLag("u", 1, 2), newLag("mode", 0, 3), newLag("ya", 1, 1), newLag("ya", 4, 4))
	stateSpace, stateSpaceNames := convertToPublicModel(t, modeltest.BuildStateSpaceModel()), []string{"u", "ya", "yb"}
	phaseNames, gearNames := []string{"u", "phase"}, []string{"u", "gear"}
	return []testCase{
		newStepCase(t, "plant", plant, plantNames, 7),
		newStepCase(t, "cold_start", plant, plantNames, 0),
		newStepCase(t, "autonomous", fitModel(molf.TaskRegress, []string{"ya"}, 1, newLag("ya", 1, 3)), []string{"ya"}, 2),
		newStepCase(t, "phases", fitModel(molf.TaskClassify, phaseNames, 1, newLag("phase", 1, 2)), phaseNames, 2),
		newStepCase(t, "gears", fitModel(molf.TaskClassify, gearNames, 1, newLag("gear", 1, 2)), gearNames, 0),
		newStepCase(t, "state_space", stateSpace, stateSpaceNames, 5),
		newStepCase(t, "short_warmup", stateSpace, stateSpaceNames, 1),
	}
}

// newStepCase returns a series whose first warmupCount rows have measured targets, and the results of Simulate.
func newStepCase(t *testing.T, name string, m *molf.Model, names []string, warmupCount int) testCase {
	tc := testCase{name: name, model: m, inputs: names, targetCount: len(m.Targets()), rows: generateSeries(names, 30)}
	simulation, err := m.Simulate(t.Context(), readCells(t, m.Readings(), names, tc.rows), molf.SimulateOptions{Warmup: &warmupCount})
	requireNoError(t, err)
	for r, values := range simulation.Values {
		row := &tc.rows[r]
		if row.results = slices.Repeat([]float64{math.NaN()}, len(m.Outputs())); r < warmupCount {
			continue
		}
		if clear(row.cells[len(names)-tc.targetCount:]); m.Classes() != nil {
			row.label = m.Classes()[int(values[0])]
		} else {
			row.results = values
		}
	}
	return tc
}
