package tablewriter

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/xuri/excelize/v2"
	"pgregory.net/rapid"

	"github.com/molf-nn/molf/internal/xlsx"
)

func newSource(columns []Column, batches ...Batch) Source {
	return Source{Columns: columns, Threads: 3, NextJob: func() (BatchJob, error) {
		if len(batches) == 0 {
			return nil, io.EOF
		}
		batch := batches[0]
		batches = batches[1:]
		return func() (Batch, error) { return batch, nil }, nil
	}}
}

func writeAs(path string, source Source) ([]byte, error) {
	format, err := SelectFormat(path)
	if err != nil {
		return nil, err
	}
	var file bytes.Buffer
	err = format.WriteTable(&file, source)
	return file.Bytes(), err
}

func requireNoError(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// The names are not in alphabetical order.
var mixedColumns = []Column{{"y, m", Number}, {"=label", Text}, {"a.step", Integer}}

// drawTable returns batches of mixedColumns, some of them empty, and their concatenation.
func drawTable(t *rapid.T) (batches []Batch, numbers []float64, texts []string) {
	number := rapid.OneOf(rapid.Float64(), rapid.SampledFrom([]float64{math.NaN(), math.Inf(1), math.Inf(-1)}))
	fragments := []string{"007", "NA", "=A1", " ", "\n", "\r", "<&>", "温", "😀", "\x01", "_x0041_", "1e5"}
	for range rapid.IntRange(0, 9).Draw(t, "batches") {
		batch := Batch{{Numbers: rapid.SliceOfN(number, 0, 4).Draw(t, "numbers")}, {}, {}}
		for _, value := range batch[0].Numbers {
			text := strings.Join(rapid.SliceOfN(rapid.SampledFrom(fragments), 0, 3).Draw(t, "text"), "")
			numbers, texts = append(numbers, value), append(texts, text)
			batch[1].Texts, batch[2].Numbers = append(batch[1].Texts, text), append(batch[2].Numbers, float64(len(texts)))
		}
		batches = append(batches, batch)
	}
	return batches, numbers, texts
}

func isSameNumber(a, b float64) bool {
	return math.Float64bits(a) == math.Float64bits(b) || math.IsNaN(a) && math.IsNaN(b)
}

func TestExcelRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		batches, numbers, texts := drawTable(t)
		file, err := writeAs("out.XLSX", newSource(mixedColumns, batches...))
		requireNoError(t, err)
		book, err := excelize.OpenReader(bytes.NewReader(file))
		requireNoError(t, err)
		defer book.Close()
		rows, err := book.GetRows("Sheet1", excelize.Options{RawCellValue: true})
		requireNoError(t, err)
		if len(rows) != 1+len(numbers) || !slices.Equal(rows[0], []string{"y, m", "=label", "a.step"}) {
			t.Fatalf("got %q", rows)
		}
		for i, row := range rows[1:] {
			number, err := strconv.ParseFloat(row[0], 64)
			if err != nil {
				number = math.NaN()
			}
			cellType, _ := book.GetCellType("Sheet1", "B"+strconv.Itoa(i+2))
			if !isSameNumber(number, numbers[i]) || row[1] != texts[i] || row[2] != strconv.Itoa(i+1) || texts[i] != "" && cellType != excelize.CellTypeInlineString {
				t.Fatalf("got %q with text of type %v, expected %v and %q", row, cellType, numbers[i], texts[i])
			}
		}
	})
}

func TestParquetRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		batches, numbers, texts := drawTable(t)
		file, err := writeAs("out.parquet", newSource(mixedColumns, batches...))
		requireNoError(t, err)
		reader := parquet.NewReader(bytes.NewReader(file))
		rows := make([]parquet.Row, len(numbers)+1)
		count, err := reader.ReadRows(rows)
		if count != len(numbers) || err != nil && !errors.Is(err, io.EOF) || reader.Schema().Fields()[0].Name() != "y, m" {
			t.Fatalf("got %d rows of %v and %v, expected %d", count, reader.Schema(), err, len(numbers))
		}
		for i, row := range rows[:count] {
			if row[0].IsNull() != math.IsNaN(numbers[i]) || !row[0].IsNull() && !isSameNumber(row[0].Double(), numbers[i]) ||
				string(row[1].ByteArray()) != texts[i] || row[2].Int64() != int64(i+1) {
				t.Fatalf("got %v, expected %v and %q", row, numbers[i], texts[i])
			}
		}
	})
}

func TestParquetRowGroupsAreBounded(t *testing.T) {
	batch := Batch{{Numbers: make([]float64, rowGroupBytes/8/2)}}
	data, err := writeAs("out.pq", newSource([]Column{{"y", Number}}, batch, batch, batch))
	requireNoError(t, err)
	file, err := parquet.OpenFile(bytes.NewReader(data), int64(len(data)))
	requireNoError(t, err)
	if len(file.RowGroups()) != 2 || file.NumRows() != 3*int64(batch.countRows()) {
		t.Errorf("got %d rows in %d groups", file.NumRows(), len(file.RowGroups()))
	}
}

func TestCompressedTSVWithDuplicateNames(t *testing.T) {
	columns := []Column{{"status", Number}, {"status_2", Number}, {"status", Text}}
	file, err := writeAs("out.tsv.gz", newSource(columns, Batch{{Numbers: []float64{0.5}}, {[]float64{1.5}, []string{"1.50"}}, {Texts: []string{"ok"}}}))
	requireNoError(t, err)
	reader, err := gzip.NewReader(bytes.NewReader(file))
	requireNoError(t, err)
	got, err := io.ReadAll(reader)
	if expected := "status\tstatus_2\tstatus_3\n0.5\t1.50\tok\n"; string(got) != expected || err != nil {
		t.Errorf("got %q and %v, expected %q", got, err, expected)
	}
}

func TestExcelLimitsAreErrors(t *testing.T) {
	numberColumn, textColumn := []Column{{"y", Number}}, []Column{{"y", Text}}
	wideColumns := make([]Column, xlsx.MaxColumns+1)
	for j := range wideColumns {
		wideColumns[j].Name = strconv.Itoa(j)
	}
	for expected, source := range map[string]Source{
		"1048575 rows that":    {Columns: numberColumn, RowCount: xlsx.MaxRows},
		"1048575 rows":         newSource(numberColumn, Batch{{Numbers: []float64{1}}}, Batch{{Numbers: make([]float64, xlsx.MaxRows-1)}}),
		"16385 columns":        newSource(wideColumns),
		`row 2 of column "y" `: newSource(textColumn, Batch{{Texts: []string{strings.Repeat("😀", xlsx.MaxCellLength/2+1)}}}),
	} {
		if _, err := writeAs("out.xlsx", source); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("got %v, expected %q", err, expected)
		}
	}
	requireNoError(t, checkSheetSize(xlsx.MaxRows, xlsx.MaxColumns))
	if last := string(xlsx.AppendColumnName(nil, xlsx.MaxColumns-1)); last != "XFD" {
		t.Errorf("the last column is %s, expected XFD", last)
	}
}
