package parquet_test

import (
	"bytes"
	"errors"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	writer "github.com/parquet-go/parquet-go"

	"github.com/molf-nn/molf/table"
	"github.com/molf-nn/molf/table/internal/tabletest"
	"github.com/molf-nn/molf/table/parquet"
)

type record struct {
	X     *float64  `parquet:"x,optional"`
	Small float32   `parquet:"small"`
	Count uint32    `parquet:"count"`
	Tags  []string  `parquet:"tags,list"`
	Price int64     `parquet:"price,decimal(2:18)"`
	OK    bool      `parquet:"ok"`
	Site  string    `parquet:"site,dict"`
	Day   int32     `parquet:"day,date"`
	When  time.Time `parquet:"when,timestamp(millisecond)"`
}

func write[T any](t testing.TB, records []T) []byte {
	var content bytes.Buffer
	w := writer.NewGenericWriter[T](&content, writer.Compression(&writer.Snappy), writer.MaxRowsPerRowGroup(30_000), writer.PageBufferSize(4<<10))
	_, err := w.Write(records)
	if err := errors.Join(err, w.Close()); err != nil {
		t.Fatal(err)
	}
	return content.Bytes()
}

var options = table.Options{Formats: []table.Format{parquet.Format{}}}

func buildExample(t testing.TB) []byte {
	when := time.Date(1969, 2, 1, 6, 30, 0, 250e6, time.UTC)
	return write(t, []record{
		{new(1.0 / 3), 0.1, 4e9, []string{"u", "v"}, -1250, true, `a,"b"`, 19754, when},
		{nil, 2, 1, nil, 5, false, "c", 0, when},
	})
}

func TestLogicalTypes(t *testing.T) {
	expected := `x=0.3333333333333333|NaN small=0.1|2 count=4e+09|1 price=-12.5|0.05 ok=true|false site="a,\"b\""|"c" ` +
		"day=2024-02-01|1970-01-01 when=1969-02-01T06:30:00.25|1969-02-01T06:30:00.25"
	if actual := tabletest.Read(buildExample(t), options); actual != expected {
		t.Errorf("got %s", actual)
	}
}

func TestManyPagesAndGroups(t *testing.T) {
	type row struct{ N, Word string }
	var rows []row
	var numbers, words []string
	for n := range 40_000 {
		rows = append(rows, row{strconv.Itoa(n), "w" + strconv.Itoa(n%999)})
		numbers, words = append(numbers, rows[n].N), append(words, strconv.Quote(rows[n].Word))
	}
	if actual := tabletest.Read(write(t, rows), options); actual != "N="+strings.Join(numbers, "|")+" Word="+strings.Join(words, "|") {
		t.Errorf("got %.200s", actual)
	}
}

func TestOtherFiles(t *testing.T) {
	content := buildExample(t)
	if actual := tabletest.Read(content[:len(content)-9], options); !strings.Contains(actual, "not a readable Parquet file") {
		t.Errorf("got %s", actual)
	}
	if actual := tabletest.Read("PAR1,PAR2\n1,2\n", options); actual != "PAR1=1 PAR2=2" {
		t.Errorf("got %s", actual)
	}
}

func FuzzFile(f *testing.F) {
	f.Add(buildExample(f))
	f.Fuzz(func(t *testing.T, content []byte) {
		if tabletest.Read(content, options) == "" {
			t.Error("neither a table nor an error")
		}
	})
}

func TestArrowAndPandasMetadata(t *testing.T) {
	for name, expected := range map[string]string{
		"types": "seconds=1970-01-01T00:01:30|1969-12-31T23:59:55 millis=1970-01-01T00:00:01.5|1970-01-01 nanos=1970-01-01T02:00:00|1970-01-01T03:00:00 " +
			`half=1.5|-0.25 noon=2024-03-30T11:00:00|2024-03-31T11:00:00 region="NA"|"Europe" code="007"|"7" 450=0.5|0.25 rpm=100|50`,
		"time_index": "y=1|2 index=2024-01-01|2024-01-03",
	} {
		content, err := os.ReadFile("testdata/" + name + ".parquet")
		if err != nil {
			t.Fatal(err)
		}
		if actual := tabletest.Read(content, options); actual != expected {
			t.Errorf("got %s, expected %s", actual, expected)
		}
	}
}

func TestEveryRowIsData(t *testing.T) {
	type row struct {
		Name *string `parquet:"name,optional"`
		Unit string  `parquet:"unit"`
	}
	content := write(t, []row{{new("name"), "unit"}, {nil, ""}, {new("null"), "kg"}, {new("Total"), ""}})
	if actual, expected := tabletest.Read(content, options), `name="name"|NaN|"null"|"Total" unit="unit"|NaN|"kg"|NaN`; actual != expected {
		t.Errorf("got %s, expected %s", actual, expected)
	}
}
