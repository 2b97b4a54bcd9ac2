package table_test

import (
	"bytes"
	"context"
	"encoding/csv"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/molf-nn/molf/table"
	"github.com/molf-nn/molf/table/internal/tabletest"
)

func TestEncodingCSVRoundTrip(t *testing.T) {
	word := rapid.StringMatching(`w[a-zé,;"|]{2,5}( [a-z]{1,3})?`)
	rapid.Check(t, func(t *rapid.T) {
		rows := rapid.IntRange(2, 30).Draw(t, "rows")
		numbers := rapid.SliceOfN(rapid.Float64Range(-1e30, 1e30), rows, rows).Draw(t, "numbers")
		words := rapid.SliceOfN(word, rows, rows).Draw(t, "words")
		seconds := rapid.SliceOfN(rapid.Int64Range(0, 4e9), rows, rows).Draw(t, "seconds")
		layout := rapid.SampledFrom([]string{time.RFC3339, time.DateTime, time.RFC1123Z, "2 Jan 2006 3:04:05 PM"}).Draw(t, "layout")
		zone := time.UTC
		if strings.Contains(layout, "07") {
			zone = time.FixedZone("", 1800*rapid.IntRange(-24, 24).Draw(t, "zone"))
		}
		var text bytes.Buffer
		w := csv.NewWriter(&text)
		w.Comma, w.UseCRLF = rapid.SampledFrom([]rune(",;\t|")).Draw(t, "separator"), rapid.Bool().Draw(t, "crlf")
		records := [][]string{{"x", "word", "when"}}
		times := make([]time.Time, rows)
		for r := range rows {
			times[r] = time.Unix(seconds[r], 0).In(zone)
			records = append(records, []string{strconv.FormatFloat(numbers[r], 'e', -1, 64), words[r], times[r].Format(layout)})
		}
		if err := w.WriteAll(records); err != nil {
			t.Fatal(err)
		}
		expected, _ := table.FromColumns(table.Numbers("x", numbers), table.Texts("word", words), table.Times("when", times))
		if actual := tabletest.Read(text.String(), table.Options{}); actual != tabletest.Show(expected) {
			t.Fatalf("%s\nwas read as %s", &text, actual)
		}
	})
}

func TestTablesInMemory(t *testing.T) {
	rows := [][]float64{{1, math.NaN()}, {3, 4}}
	data, err := table.FromRows(nil, rows)
	if err != nil || tabletest.Show(data) != "1=1|3 2=NaN|4" || data.Columns()[1].Gaps != 1 {
		t.Errorf("got %v", err)
	}
	if data, _ = table.FromRows([]string{"x"}, [][]float64{{1}, {math.Inf(1)}}); !strings.Contains(tabletest.Show(data), `row 2, column "x"`) {
		t.Errorf("got %s", tabletest.Show(data))
	}
	if _, err := table.FromRows(nil, [][]float64{{1}, {1, 2}}); err == nil {
		t.Error("ragged rows were accepted")
	}
	if _, err := table.FromColumns(table.Numbers("x", []float64{1}), table.Booleans("y", nil)); err == nil {
		t.Error("ragged columns were accepted")
	}
}

// FuzzRead checks that any bytes give an error or a table that satisfies its invariants.
func FuzzRead(f *testing.F) {
	for _, seed := range []string{clean, "a;b\n1,5;01/02/2024\n", "2 2 1\n0.5 1\n7\n0 1\n8\n", "T\n# x y\n1 \"a b\"\nTotal 3\n", "sep=|\n,a\n1,$2\r", "% a y\n- -\n1% 2\n(1 row)\n", "n,y\nu,1\nv,2\nTotal,3\n"} {
		f.Add(seed, uint8(0))
	}
	f.Fuzz(checkAnyInput)
}

// TestRandomFragments covers token combinations that the fuzzer reaches slowly.
func TestRandomFragments(t *testing.T) {
	ranges := strings.Split("\n~\n~\n~\n~\r~\r\n~,~,~,~;~\t~ ~  ~|~\"~\"\"~#~%~-~---~1~2~0.5~1,5~a~y~Total~NA~yes~01/02/2024~9:30~$~é~\xe9~\f~\x05~\ufeff~(1 2)~(~)~!~@a ~k=1~k=2~VARIABLES = ~kg~:~//~sep=;~(2 rows)~2 1 1\n", "~")
	random := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		var content string
		for range random.IntN(24) {
			content += ranges[random.IntN(len(ranges))]
		}
		checkAnyInput(t, content, uint8(random.IntN(6)))
	}
}

func checkAnyInput(t *testing.T, content string, choice uint8) {
	defer func() {
		if cause := recover(); cause != nil || t.Failed() {
			t.Fatalf("%q with options %d: %v", content, choice, cause)
		}
	}()
	options := []table.Options{
		{}, {RowWidth: 2}, {Header: table.WithHeader}, {Header: table.NoHeader}, {Separator: ' '}, withKnown(table.Reading{Name: "a", Kind: table.Time}),
	}[choice%6]
	options.Stdin = strings.NewReader(content)
	data, err := table.Read(t.Context(), options, "-")
	if err != nil {
		return
	}
	options.Stdin = strings.NewReader(content)
	if streamed := streamRows(t, options, "-"); len(streamed) != data.Rows() {
		t.Fatalf("read %d rows, but streamed %d", data.Rows(), len(streamed))
	}
	for c, column := range data.Columns() {
		values, _ := data.Values(c)
		missingCount := 0
		for _, value := range values {
			if math.IsNaN(value) {
				missingCount++
			} else if math.IsInf(value, 0) || (column.Levels != nil && int(value) >= len(column.Levels)) {
				t.Fatalf("column %q holds %v", column.Name, value)
			}
		}
		if len(values) != data.Rows() || missingCount != column.Gaps {
			t.Fatalf("column %q has %d values and %d missing values", column.Name, len(values), missingCount)
		}
	}
}

func ExampleRead() {
	file := "Mill trials\n\nsite;load;day\nnorth;1,5;31.01.2024\nsouth;;01.02.2024\n"
	data, err := table.Read(context.Background(), table.Options{Stdin: strings.NewReader(file)}, "-")
	if err != nil {
		fmt.Println(err)
		return
	}
	defer data.Close()
	for _, column := range data.Columns() {
		fmt.Println(column.Name, column.Kind, column.Gaps)
	}
	fmt.Println(data.Notes())
	// Output:
	// site text 0
	// load number 1
	// day time 0
	// [skipped line 1, "Mill trials"]
}
