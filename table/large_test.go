package table_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/molf-nn/molf/internal/cluster"
	"github.com/molf-nn/molf/internal/cluster/clustertest"
	"github.com/molf-nn/molf/table"
	"github.com/molf-nn/molf/table/internal/tabletest"
)

// largeRowCount rows fill several blocks.
const largeRowCount = 24_000

// generateCSV makes a file whose cell c is given, beside the row's number.
func generateCSV(rows int, cell func(row int) string) string {
	var text strings.Builder
	text.WriteString("n,padding,c\n")
	for row := range rows {
		fmt.Fprintf(&text, "%d,0.12345678901234567,%s\n", row, cell(row))
	}
	return text.String()
}

// generateWithLastCell makes a file whose column c differs only in the last row.
func generateWithLastCell(usual, last string) string {
	return generateCSV(largeRowCount, func(row int) string {
		if row == largeRowCount-1 {
			return last
		}
		return usual
	})
}

func readTable(t *testing.T, options table.Options, paths ...string) *table.Table {
	t.Helper()
	data, err := table.Read(t.Context(), options, paths...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { data.Close() })
	return data
}

func TestLastRowDeterminesReading(t *testing.T) {
	for _, c := range []struct{ usual, last, first, expectedLast string }{
		{"01/02/2024", "13/02/2024", "2024-02-01", "2024-02-13"},
		{"", "red", "NaN", `"red"`},
		{"1", "true", "true", "true"},
		{`"1,234"`, `"1,5"`, "1.234", "1.5"},
		{"7", "$8", "7", "8"},
	} {
		cells := tabletest.Cells(readTable(t, table.Options{}, tabletest.Write(t, "late.csv", generateWithLastCell(c.usual, c.last))), 2)
		if cells[0] != c.first || cells[largeRowCount-1] != c.expectedLast {
			t.Errorf("%v: got %s and %s", c, cells[0], cells[largeRowCount-1])
		}
	}
}

func TestTextFollowedByNumbersIsAnError(t *testing.T) {
	content := generateCSV(largeRowCount, func(row int) string {
		if row < largeRowCount/4 {
			return "pending"
		}
		return strconv.Itoa(row)
	})
	if actual := tabletest.Read(content, table.Options{}); !strings.Contains(actual, `line 2, column "c": "pending"`) {
		t.Errorf("got %.200s", actual)
	}
}

func TestNonASCIITextAfterFirstBlock(t *testing.T) {
	for _, last := range []string{"café", "caf\xe9"} {
		data := readTable(t, table.Options{}, tabletest.Write(t, "late.csv", generateWithLastCell("tea", last)))
		if levels := data.Columns()[2].Levels; !slices.Equal(levels, []string{"café", "tea"}) {
			t.Errorf("got %q", levels)
		}
	}
}

func TestInvalidCellAffectsOnlyItsColumn(t *testing.T) {
	data := readTable(t, table.Options{}, tabletest.Write(t, "late.csv", generateWithLastCell("1.5", "1.2.3")))
	columns := data.Columns()
	index, ok := errors.AsType[*table.Error](columns[2].Err)
	if !ok || index.Line != largeRowCount+1 || columns[0].Err != nil || columns[2].Kind != table.Number {
		t.Errorf("got %+v", columns)
	}
}

func TestIdentifiersAreHashed(t *testing.T) {
	const distinct = table.MaxLevels + 1
	data := readTable(t, table.Options{}, tabletest.Write(t, "ids.csv", generateCSV(distinct+1, func(row int) string { return "id" + strconv.Itoa(row%distinct) })))
	codes, _ := data.Values(2)
	if column := data.Columns()[2]; !column.Hashed || column.Levels != nil || codes[0] != codes[distinct] {
		t.Fatalf("got %+v", column.Reading)
	}
	if slices.Sort(codes); len(slices.Compact(codes)) != distinct {
		t.Error("different texts share a code")
	}
}

// formatRows lists each row's cells and its line.
func formatRows(data *table.Table) []string {
	rows := make([]string, data.Rows())
	for row := range rows {
		index, _ := errors.AsType[*table.Error](data.Errorf(row, -1, ""))
		rows[row] = filepath.Base(index.File) + ":" + strconv.Itoa(index.Line)
	}
	for c := range data.Columns() {
		for row, cell := range tabletest.Cells(data, c) {
			rows[row] += " " + cell
		}
	}
	return rows
}

// TestAllReadModesGiveEqualRows compares memory, disk, threads, streams and ranks
// with what was written.
func TestAllReadModesGiveEqualRows(t *testing.T) {
	level := func(row int) string { return "level " + strconv.Itoa(row/1000) }
	plain := generateCSV(largeRowCount, level)
	broken := generateCSV(largeRowCount, func(row int) string { return `"` + strings.Replace(level(row), " ", strings.Repeat("\n", 40), 1) + `"` })
	for name, c := range map[string]struct {
		files    []string
		lineStep int
	}{
		"plain":        {[]string{"Title\n\n" + plain + "Total,1,\n"}, 1},
		"quoted lines": {[]string{"\n\n" + broken}, 41},
		"gzip":         {[]string{compressText("\n\n" + plain)}, 1},
		"classic Mac":  {[]string{strings.ReplaceAll("\n\n"+plain, "\n", "\r")}, 1},
		"two files":    {[]string{"\n\n" + plain, "\n\n" + plain}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			var paths, expected []string
			for i, content := range c.files {
				paths = append(paths, tabletest.Write(t, strconv.Itoa(i), content))
				for row := range largeRowCount {
					expected = append(expected, fmt.Sprintf("%d:%d %d 0.12345678901234566 %q", i, 4+row*c.lineStep, row, level(row)))
				}
			}
			check := func(how string, actual []string) {
				if !slices.Equal(actual, expected) {
					t.Errorf("%s: got %d rows, expected %d, or they differ", how, len(actual), len(expected))
				}
			}
			isComplete := readTable(t, table.Options{Threads: 1}, paths...)
			check("in memory", formatRows(isComplete))
			spilled := readTable(t, table.Options{Threads: 3, Memory: 200_000}, paths...)
			check("on disk", formatRows(spilled))
			if spilled.Spilled() == 0 || spilled.Memory() > 200_000 {
				t.Errorf("%d bytes are in memory and %d on disk", spilled.Memory(), spilled.Spilled())
			}
			check("streamed", streamRows(t, table.Options{}, paths...))

			var shared []string
			for _, fraction := range readShards(t, 3, paths...) {
				if first, total, _ := fraction.Share(); first != len(shared) || total != len(expected) || fraction.Rows() > len(expected)*2/3 {
					t.Errorf("a share has %d rows from %d, of %d", fraction.Rows(), first, total)
				}
				if !reflect.DeepEqual(fraction.Columns(), isComplete.Columns()) {
					t.Error("a rank's columns differ")
				}
				shared = append(shared, formatRows(fraction)...)
			}
			check("shared", shared)
		})
	}
}

func streamRows(t *testing.T, options table.Options, paths ...string) (rows []string) {
	s, err := table.Open(options, paths...)
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	for {
		batch, err := s.Next()
		if errors.Is(err, io.EOF) {
			return rows
		}
		if err != nil {
			t.Fatal(err)
		}
		data, err := batch.Parse()
		if err != nil {
			t.Fatal(err)
		}
		rows = append(rows, formatRows(data)...)
	}
}

func readShards(t *testing.T, ranks int, paths ...string) []*table.Table {
	shards := make([]*table.Table, ranks)
	if err := errors.Join(clustertest.SimulateJob(ranks, func(c cluster.Comm) (err error) {
		shards[c.Rank()], err = table.Read(t.Context(), table.Options{Cluster: c}, paths...)
		return err
	})...); err != nil {
		t.Fatal(err)
	}
	return shards
}

func TestRanksShareReadingsAndErrors(t *testing.T) {
	shards := readShards(t, 2, tabletest.Write(t, "late.csv", generateWithLastCell("01/02/2024", "13/02/2024")))
	if first := tabletest.Cells(shards[0], 2)[0]; first != "2024-02-01" {
		t.Errorf("rank 0 read %s", first)
	}
	path := tabletest.Write(t, "ragged.csv", generateWithLastCell("1", "1,2"))
	for rank, err := range clustertest.SimulateJob(3, func(c cluster.Comm) error {
		_, err := table.Read(t.Context(), table.Options{Cluster: c}, path)
		return err
	}) {
		if err == nil || !strings.Contains(err.Error(), fmt.Sprintf("line %d: the row has 4 cells", largeRowCount+1)) {
			t.Errorf("rank %d got %v", rank, err)
		}
	}
}

func TestMoreRanksThanRows(t *testing.T) {
	rows := 0
	for _, fraction := range readShards(t, 5, tabletest.Write(t, "small.csv", clean)) {
		rows += fraction.Rows()
	}
	if rows != 3 {
		t.Errorf("got %d rows", rows)
	}
}

func TestWrappedRowsAcrossBlocks(t *testing.T) {
	const rows, width = 20_000, 5
	var text strings.Builder
	for i := range rows * width {
		fmt.Fprintf(&text, "%d%c", i, "  \n"[i%3])
	}
	data := readTable(t, table.Options{RowWidth: width}, tabletest.Write(t, "wrapped", text.String()))
	values, _ := data.Values(width - 1)
	for row, actual := range formatRows(data) {
		if values[row] != float64(width*row+width-1) || !strings.HasPrefix(actual, fmt.Sprintf("wrapped:%d ", 1+width*row/3)) {
			t.Fatalf("row %d is %s", row, actual)
		}
	}
	if data.Rows() != rows {
		t.Errorf("got %d rows", data.Rows())
	}
}

func TestSeveralFilesMatchByName(t *testing.T) {
	first := tabletest.Write(t, "a.csv", "x,y\n1,2\n")
	if actual := tabletest.Show(readTable(t, table.Options{}, first, tabletest.Write(t, "b.csv", "Y;X\n4;3\n"))); actual != "x=1|3 y=2|4" {
		t.Errorf("got %s", actual)
	}
	_, err := table.Read(t.Context(), table.Options{}, first, tabletest.Write(t, "c.csv", "x,z\n1,2\n"))
	if err == nil || !strings.Contains(err.Error(), `c.csv: it lacks the column "y"`) {
		t.Errorf("got %v", err)
	}
}

func TestStreamKeepsTextAndReadsPipeOnce(t *testing.T) {
	s, err := table.Open(table.Options{Stdin: io.MultiReader(strings.NewReader("id,x\n007,1.50\n\n\"a,b\",2\n")), Keep: []string{"x", "id"}}, "-")
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	batch, _ := s.Next()
	data, err := batch.Parse()
	if err != nil || !slices.Equal(data.Kept(0), []string{"1.50", "2"}) || !slices.Equal(data.Kept(1), []string{"007", "a,b"}) {
		t.Fatalf("got %v", err)
	}
	if notes := s.Head().Notes(); !slices.Equal(notes, []string{"skipped 1 empty row"}) {
		t.Errorf("got %q", notes)
	}
	long := generateWithLastCell("1", "2")
	if rows := streamRows(t, table.Options{Stdin: strings.NewReader(compressText(long))}, "-"); len(rows) != largeRowCount {
		t.Errorf("got %d rows", len(rows))
	}
}

func TestIOErrorsAndCancellation(t *testing.T) {
	path := tabletest.Write(t, "late.csv", generateWithLastCell("1", "1"))
	if _, err := table.ReadFile(path + ".absent"); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("a missing file gave %v", err)
	}
	stopped, stop := context.WithCancel(t.Context())
	stop()
	if _, err := table.Read(stopped, table.Options{}, path); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelling gave %v", err)
	}
	t.Setenv("TMPDIR", path+".absent")
	t.Setenv("TMP", path+".absent")
	if _, err := table.Read(t.Context(), table.Options{Memory: 1}, path); err == nil || !strings.Contains(err.Error(), "temporary directory") {
		t.Errorf("a failed spill gave %v", err)
	}
}
