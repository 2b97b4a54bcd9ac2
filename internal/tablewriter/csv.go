package tablewriter

import (
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/molf-nn/molf/internal/parallel"
)

// newTextFormat returns CSV with the given separator. Batches are formatted concurrently. The
// header is written with the first batch, so that a small table with an error gives no output.
func newTextFormat(separator byte) Format {
	return func(w io.Writer, source Source) error {
		header := appendLines(nil, buildHeaderBatch(source.Columns), separator)
		err := parallel.WriteOrdered(w, source.Threads, func() (parallel.OutputJob, error) {
			job, err := source.NextJob()
			if err != nil {
				return nil, err
			}
			prefix := header
			header = nil
			return func(text []byte) ([]byte, error) {
				batch, err := job()
				if err != nil {
					return nil, err
				}
				return appendLines(append(text, prefix...), batch, separator), nil
			}, nil
		})
		if err == nil && header != nil {
			_, err = w.Write(header)
		}
		return err
	}
}

// buildHeaderBatch returns one row of text with the columns' names.
func buildHeaderBatch(columns []Column) Batch {
	batch := make(Batch, len(columns))
	for j, column := range columns {
		batch[j].Texts = []string{column.Name}
	}
	return batch
}

func appendLines(text []byte, batch Batch, separator byte) []byte {
	for row := range batch.countRows() {
		for j := range batch {
			if cells := &batch[j]; cells.Texts != nil {
				text = appendText(text, cells.Texts[row])
			} else {
				text = appendNumber(text, cells.Numbers[row])
			}
			text = append(text, separator)
		}
		text[len(text)-1] = '\n'
	}
	return text
}

// appendNumber appends the shortest decimal that parses back to v. NaN is a missing value.
func appendNumber(text []byte, v float64) []byte {
	switch magnitude := math.Abs(v); {
	case magnitude >= 1e-4 && magnitude < 1e15:
		return strconv.AppendFloat(text, v, 'f', -1, 64)
	case math.IsNaN(v):
		return text
	default:
		return strconv.AppendFloat(text, v, 'g', -1, 64)
	}
}

// appendText appends a cell that stays text: quoted if any usual separator would
// split it, and after an apostrophe if a spreadsheet would evaluate it.
func appendText(text []byte, cell string) []byte {
	if isFormula(cell) {
		cell = "'" + cell
	}
	if !strings.ContainsAny(cell, ",;\t\"\r\n") {
		return append(text, cell...)
	}
	text = append(append(text, '"'), strings.ReplaceAll(cell, `"`, `""`)...)
	return append(text, '"')
}

// isFormula reports whether a spreadsheet would evaluate cell. Signed numbers and bare signs are not formulas.
func isFormula(cell string) bool {
	cell = strings.TrimSpace(cell)
	if cell == "" || !strings.Contains("=+-@", cell[:1]) || strings.Trim(cell, "+-") == "" {
		return false
	}
	_, err := strconv.ParseFloat(strings.ReplaceAll(strings.TrimSuffix(cell, "%"), ",", ""), 64)
	return err != nil || strings.ContainsAny(cell, "nNxX_") // Go's Inf and hexadecimals are names to a spreadsheet
}
