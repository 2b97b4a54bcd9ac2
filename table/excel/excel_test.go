package excel_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"

	"github.com/molf-nn/molf/table"
	"github.com/molf-nn/molf/table/excel"
	"github.com/molf-nn/molf/table/internal/tabletest"
)

const rows = 600

// buildWorkbook has a page of notes, then a table under a title, with styled cells.
func buildWorkbook(t testing.TB, rows int, last any) []byte {
	book := excelize.NewFile()
	_, sheetErr := book.NewSheet("Runs")
	dayFirst := `dd/mm/yy "at" hh:mm`
	date, dateErr := book.NewStyle(&excelize.Style{CustomNumFmt: &dayFirst})
	rounded := `[Red]0.0 "days"`
	round, roundErr := book.NewStyle(&excelize.Style{CustomNumFmt: &rounded})
	errs := []error{
		sheetErr, dateErr, roundErr,
		book.SetCellValue("Sheet1", "A1", "About these runs"),
		book.SetCellValue("Runs", "B1", "Mill trials"),
		book.SetSheetRow("Runs", "B3", &[]any{"day", "ok", "site", "x"}),
	}
	for r := range rows {
		row := []any{time.Date(2024, 2, 1, 6, 30, 0, 0, time.UTC), r%2 == 0, "a,\nb", 1.0 / 3}
		if r == rows-1 {
			row[3] = last
		}
		errs = append(errs, book.SetSheetRow("Runs", fmt.Sprint("B", 4+r), &row))
	}
	errs = append(errs, book.SetCellStyle("Runs", "B4", fmt.Sprint("B", 3+rows), date), book.SetCellStyle("Runs", "E4", fmt.Sprint("E", 3+rows), round))
	content, err := book.WriteToBuffer()
	if err := errors.Join(append(errs, err)...); err != nil {
		t.Fatal(err)
	}
	return content.Bytes()
}

func options(sheet string) table.Options {
	return table.Options{Formats: []table.Format{excel.Format{}}, Sheet: sheet}
}

func TestStoredValuesAreRead(t *testing.T) {
	expected := "day=2024-02-01T06:30:00" + strings.Repeat("|2024-02-01T06:30:00", rows-1) +
		" ok=true|false" + strings.Repeat("|true|false", rows/2-1) +
		` site="a, b"` + strings.Repeat(`|"a, b"`, rows-1) +
		" x=" + strings.Repeat("0.333333333333333|", rows-1) + "NaN"
	content := buildWorkbook(t, rows, nil)
	for _, sheet := range []string{"", "runs", "2"} {
		if actual := tabletest.Read(content, options(sheet)); actual != expected {
			t.Errorf("sheet %q: got %.200s", sheet, actual)
		}
	}
}

func TestInvalidInputIsRejected(t *testing.T) {
	content := buildWorkbook(t, 5, "1.2.3")
	for expected, actual := range map[string]string{
		`line 8, column "x": "1.2.3"`:      tabletest.Read(content, options("")),
		`the sheets are ["Sheet1" "Runs"]`: tabletest.Read(content, options("Walks")),
		"not a readable Excel workbook":    tabletest.Read(content[:len(content)/2], options("")),
		"no reader for it":                 tabletest.Read(content, table.Options{}),
	} {
		if !strings.Contains(actual, expected) {
			t.Errorf("got %s, expected %s", actual, expected)
		}
	}
}

func FuzzWorkbook(f *testing.F) {
	f.Add(buildWorkbook(f, 2, 1))
	f.Fuzz(func(t *testing.T, content []byte) {
		if tabletest.Read(content, options("")) == "" {
			t.Error("neither a table nor an error")
		}
	})
}
