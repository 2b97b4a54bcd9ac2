package table_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/molf-nn/molf/table"
	"github.com/molf-nn/molf/table/internal/tabletest"
)

// assertResult compares the output of tabletest.Read with a table, or with a part of an error.
func assertResult(t *testing.T, input, actual, expected string) {
	t.Helper()
	if part, isError := strings.CutPrefix(expected, "error: "); actual != expected && (!isError || !strings.HasPrefix(actual, "error: ") || !strings.Contains(actual, part)) {
		t.Errorf("%.200q: got %.300s, expected %s", input, actual, expected)
	}
}

// buildFile makes a CSV file of a column, given as name|cell|cell or name/unit|cell,
// beside a column of zeros.
func buildFile(column string) string {
	cells := strings.Split(column, "|")
	header := cells[0] + ",zero\n"
	if name, unit, ok := strings.Cut(cells[0], "/"); ok {
		header = name + ",zero\n" + unit + ",-\n"
	}
	return header + strings.Join(cells[1:], ",0\n") + ",0\n"
}

func readFirstColumn(column string, options table.Options) string {
	actual, _, _ := strings.Cut(tabletest.Read(buildFile(column), options), " zero=")
	return actual
}

func TestInferredReadings(t *testing.T) {
	labels := table.Options{Labels: []string{"c"}}
	for _, c := range []struct {
		column   string
		options  table.Options
		expected string
	}{
		{column: "date|20230101|20231231.0", expected: "date=2023-01-01|2023-12-31"},
		{column: "StartDate|20230101063000|202301020630", expected: "StartDate=2023-01-01T06:30:00|2023-01-02T06:30:00"},
		{column: "order_date|44927|44928.25", expected: "order_date=2023-01-01|2023-01-02T06:00:00"},
		{column: "c|2024-01-31|45323|20240202", expected: "c=2024-01-31|2024-02-01|2024-02-02"},
		{column: "updated|44927|44928", expected: "updated=44927|44928"},
		{column: "day|1|2", expected: "day=1|2"},
		{column: "date|20230101|20231341", expected: "date=2.0230101e+07|2.0231341e+07"},
		{column: "c|13/02/41|13/02/67|13/02/70|13/02/97", expected: "c=1941-02-13|1967-02-13|1970-02-13|1997-02-13"},
		{column: "c|13/02/99|13/02/24", expected: "c=1999-02-13|2024-02-13"},
		{column: "c|13/02/61|13/02/67", expected: "error: --first-year"},
		{column: "c|13/02/61|13 Feb 67", options: table.Options{FirstYear: 1930}, expected: "c=1961-02-13|1967-02-13"},
		{column: "c|2 days 03:00:00|-1 days +23:00:00|-0:30:00", expected: "c=1970-01-03T03:00:00|1969-12-31T23:00:00|1969-12-31T23:30:00"},
		{column: "c|2024-03-30 12:00+01:00|2024-03-31 12:00+02:00", expected: "c=2024-03-30T11:00:00|2024-03-31T11:00:00"},
		{column: "c|2024-03-30 12:00+09:00|2024-03-31 03:00Z", expected: "c=2024-03-30T03:00:00|2024-03-31T03:00:00"},
		{column: "c|2024-03-30 12:00+09:00|2024-03-31 12:00", expected: "error: has no UTC offset"},
		{column: "c|2024-03-30 11:00Z|2024-03-31 10:00Z|2024-04-01 12:00", options: table.Options{TimeZone: "Europe/Berlin"},
			expected: "c=2024-03-30T11:00:00|2024-03-31T11:00:00|2024-04-01T11:00:00"},
		{column: "c|470|1k|2.2k|1.5M|4.7u", expected: "c=470|1000|2200|1.5e+06|4.7e-06"},
		{column: "c|1m|2m|3m|4", expected: "c=1|2|3|4"},
		{column: "c|1M|2M|3M|400", expected: "error: its scale is unknown"},
		{column: "c|1 kg|2 kg|3 lb|4 lb", expected: "error: does not have the unit"},
		{column: "c|EU|NA|APAC|", expected: `c="EU"|"NA"|"APAC"|NaN`},
		{column: "c|EU|NA|APAC", options: table.Options{NA: []string{"NA"}}, expected: `c="EU"|NaN|"APAC"`},
		{column: `c|"EU"|NA|"APAC"`, expected: `c="EU"|NaN|"APAC"`},
		{column: "c|PASS|NA|FAIL", expected: `c="PASS"|NaN|"FAIL"`},
		{column: "c|1.1|1.10", options: labels, expected: `c="1.1"|"1.10"`},
		{column: "c|007|7", options: labels, expected: `c="007"|"7"`},
		{column: "c|8901234567890123401|8901234567890123402", options: labels, expected: `c="8901234567890123401"|"8901234567890123402"`},
		{column: "c|1.0|2|10|0.5|1.000e+00", options: labels, expected: "c=1|2|10|0.5|1"},
		{column: "c|1|1|1.0|2", options: table.Options{Text: []string{"c"}}, expected: `c="1"|"1"|"1"|"2"`},
		{column: "c|Köln|<meta charset=koi8-r>|K\xf6ln", expected: `c="Köln"|"<meta charset=koi8-r>"|"Köln"`},
	} {
		assertResult(t, c.column, readFirstColumn(c.column, c.options), c.expected)
	}
}

// TestLaterFilesFollowTheStoredReading reads one file, and then another with its readings.
func TestLaterFilesFollowTheStoredReading(t *testing.T) {
	const tokyo, berlin = "c|2024-01-01 12:00+09:00", "c|2024-01-01 12:00+01:00|2024-07-01 12:00+02:00"
	for _, c := range []struct{ first, later, zone, expected string }{
		{first: "c/[kg]|1|2", later: "c/lb|5", expected: `error: its unit is "lb", but "kg" in training`},
		{first: "c/MW|1|2", later: "c/mW|5", expected: `error: its unit is "mW"`},
		{first: "c/kg|1|2", later: "c|5 lb", expected: "error: does not have the unit"},
		{first: "c|1 kg|2 kg", later: "c/lb|5", expected: `error: its unit is "lb"`},
		{first: "c/[kg]|1|2", later: "c/KG|5", expected: "c=5"},
		{first: "c/kg|1|2", later: "c|5", expected: "c=5"},
		{first: "c/%|10|20", later: "c|15%", expected: "error: is a percentage"},
		{first: "c|10%|20%", later: "c|15", expected: "error: its scale is unknown"},
		{first: "c|10%|20%", later: "c/%|0.5", expected: "error: its unit is"},
		{first: "c|10%|20%", later: "c|0.15|150%", expected: "c=0.15|1.5"},
		{first: "c|470|1k|2k", later: "c|4.7k", expected: "c=4700"},
		{first: "c|470|1000", later: "c|4.7k", expected: "c=4700"},
		{first: "c|1k|2k", later: "c|1500", expected: "error: its scale is unknown"},
		{first: "T|1|2", later: "t|5", expected: "error: differs in letter case"},
		{first: "Mass|1|2", later: "MASS|5", expected: "MASS=5"},
		{first: "c|EU|NA", later: "c|NA", expected: `c="NA"`},
		{first: "c|EU|US", later: "c|NA|EU", expected: `c=NaN|"EU"`},
		{first: "date|44927|44928", later: "date|44929|2023-01-04", expected: "date=2023-01-03|2023-01-04"},
		{first: "c|13/02/41|13/02/67|13/02/70", later: "c|01/02/50", expected: "c=1950-02-01"},
		{first: tokyo, later: "c|2024-01-05 06:00", expected: "error: --time-zone"},
		{first: tokyo, later: "c|2024-01-05 12:00", zone: "Asia/Tokyo", expected: "c=2024-01-05T03:00:00"},
		{first: tokyo, later: "c|2024-01-05 03:00Z", expected: "c=2024-01-05T03:00:00"},
		{first: tokyo, later: "c|2024-01-05 12:00-05:00", expected: "error: another UTC offset"},
		{first: "c|2024-01-01 12:00+01:00", later: "c|2024-07-05 12:00+02:00", expected: "c=2024-07-05T11:00:00"},
		{first: berlin, later: "c|2024-07-05 12:00+02:00", expected: "c=2024-07-05T11:00:00"},
		{first: berlin, later: "c|2024-07-05 10:00Z", expected: "error: --time-zone"},
		{first: berlin, later: "c|2024-07-05 10:00Z", zone: "Europe/Berlin", expected: "c=2024-07-05T11:00:00"},
		{first: "c|2024-01-01 12:00", later: "c|2024-07-05 12:00+02:00", expected: "error: has a UTC offset"},
		{first: "c|2024-01-01 12:00", later: "c|2024-07-05 10:00Z", zone: "Europe/Berlin", expected: "c=2024-07-05T12:00:00"},
	} {
		first := readTable(t, table.Options{Stdin: strings.NewReader(buildFile(c.first))}, "-")
		options := table.Options{Known: []table.Reading{first.Columns()[0].Reading, first.Columns()[1].Reading}, TimeZone: c.zone}
		assertResult(t, c.first+" then "+c.later, readFirstColumn(c.later, options), c.expected)
	}
}

// TestVersion1ReadingsKeepTheirValues uses readings without the fields that version 2 models add.
func TestVersion1ReadingsKeepTheirValues(t *testing.T) {
	for _, c := range []struct {
		kind             table.Kind
		column, expected string
	}{
		{table.Time, "c|2024-01-01 12:00+01:00|2024-07-01 12:00+02:00|2024-07-01 12:00", "c=2024-01-01T11:00:00|2024-07-01T10:00:00|2024-07-01T12:00:00"},
		{table.Time, "c|13/02/41|13/02/70", "c=2041-02-13|1970-02-13"},
		{table.Number, "c|12%|0.5", "c=0.12|0.5"},
		{table.Number, "date|44927", "date=44927"},
	} {
		name, _, _ := strings.Cut(c.column, "|")
		assertResult(t, c.column, readFirstColumn(c.column, withKnown(table.Reading{Name: name, Kind: c.kind})), c.expected)
	}
}

func TestFilesWithContradictoryColumnsAreRejected(t *testing.T) {
	for _, c := range [][3]string{
		{"c/kg|1|2", "c/lb|3|4", `b.csv, column "c": its unit is "lb", but "kg" in`},
		{"c|1 kg|2 kg", "c|3 lb|4 lb", "does not have the unit"},
		{"c|1 kg|2 kg", "c/lb|3|4", `its unit is "lb"`},
		{"c|10%|20%", "c|30|40", "is a percentage"},
		{"P (MW)|1|2", "P (mW)|3|4", "lacks the column"},
		{"T|1|2", "t|3|4", "differs in letter case"},
	} {
		data, err := table.Read(t.Context(), table.Options{}, tabletest.Write(t, "a.csv", buildFile(c[0])), tabletest.Write(t, "b.csv", buildFile(c[1])))
		actual := fmt.Sprint("error: ", err)
		if err == nil {
			actual = tabletest.Show(data)
		}
		assertResult(t, c[0]+" and "+c[1], actual, "error: "+c[2])
	}
}

func TestDataRowsAreNeverSkippedAsMetadata(t *testing.T) {
	model := withKnown(table.Reading{Name: "grade", Kind: table.Text}, table.Reading{Name: "a", Kind: table.Number}, table.Reading{Name: "b", Kind: table.Number})
	for _, c := range []struct {
		content  string
		options  table.Options
		expected string
	}{
		{"grade,a,b\nGood,n.d.,n.d.\nGood,5,3\nPoor,4,4\n", table.Options{}, `error: line 2, column "a"`},
		{"grade,a,b\nFair,n.d.,LOD\nGood,5,3\nPoor,4,4\n", model, `error: line 2, column "a"`},
		{"t,m\ns,kg\n1,2\n3,4\ns,lb\n5,6\n", table.Options{}, "error: line 5"},
		{"a,b,c\n1,2,3\na,c,b\n4,5,6\n7,8,9\n", table.Options{}, "error: line 3"},
		{"a,b,c\n1,2\n4,5\n7,8\n", table.Options{}, "error: line 2: the row has 2 cells"},
		{"mill trials\nsite,a,b\nmill,1,2\nmill,3\nfarm,4,5\n", table.Options{}, "error: line 4: the row has 2 cells"},
		{"Width\n1 307.44\n2 305.12\n", table.Options{}, "error: --separator"},
		{"t,t,a\n" + strings.Repeat("1,1,2\n", 20_000) + "1,3,2\n", table.Options{}, "error: line 20002: columns 1 and 2 have the same name"},
		{"# when a\n2024-01-31 10:00 1\n2024-02-01 11:00 2\n", table.Options{}, "when=2024-01-31|2024-02-01 when time=1970-01-01T10:00:00|1970-01-01T11:00:00 a=1|2"},
		{"Length,4,1,2\nSource,CH1,3,4\n,,5,6\n,,7,8\n", table.Options{}, "3=1|3|5|7 4=2|4|6|8"},
		{"Jan results\nday,a\nJan 5 2024,1\nJan 6 2024,2\n", table.Options{}, "day=2024-01-05|2024-01-06 a=1|2"},
		{"Test run\nnote,a,b\nTest,1,2\n,3,4\n,5,6\n", table.Options{}, `note="Test"|NaN|NaN a=1|3|5 b=2|4|6`},
		{"case,a\nk=1,NA\nk=2,3\nk=3,4\n", table.Options{}, `case="k=1"|"k=2"|"k=3" a=NaN|3|4`},
		{"a,b\nc,d\ne,f\n1,2\n", table.Options{HeaderLine: 3}, "e=1 f=2"},
		{"a,b\n1,2\n", table.Options{HeaderLine: 9}, "error: --header-line"},
	} {
		assertResult(t, c.content, tabletest.Read(c.content, c.options), c.expected)
	}
}

func TestLateCellsChangeTheReading(t *testing.T) {
	for _, c := range []struct{ usual, last, expectedFirst, expectedLast string }{
		{"2024-07-01 12:00+02:00", "2024-12-01 12:00+01:00", "2024-07-01T11:00:00", "2024-12-01T11:00:00"},
		{"13/02/70", "13/02/67", "1970-02-13", "1967-02-13"},
		{"EU", "NA", `"EU"`, `"NA"`},
		{"1.1", "1.10", `"1.1"`, `"1.10"`},
		{"470", "4.7k", "470", "4700"},
	} {
		path := tabletest.Write(t, "late.csv", generateWithLastCell(c.usual, c.last))
		cells := tabletest.Cells(readTable(t, table.Options{Labels: []string{"c"}}, path), 2)
		if cells[0] != c.expectedFirst || cells[largeRowCount-1] != c.expectedLast {
			t.Errorf("%v: got %s and %s", c, cells[0], cells[largeRowCount-1])
		}
	}
}

func TestSectionsSpanBlocksAndRanks(t *testing.T) {
	const rowsPerSection = 12_000
	content, expected := "t\tv\n", []string(nil)
	for _, r := range []string{"10", "20", "30"} {
		content += "Step: R=" + r + "\n" + strings.Repeat("0.123456789\t1\n", rowsPerSection)
		expected = append(expected, slices.Repeat([]string{r}, rowsPerSection)...)
	}
	var actual []string
	for _, shard := range readShards(t, 2, tabletest.Write(t, "steps.txt", content)) {
		actual = append(actual, tabletest.Cells(shard, 2)...)
	}
	if !slices.Equal(actual, expected) {
		t.Errorf("got %d values of R, expected %d, or they differ", len(actual), len(expected))
	}
}

func TestDailyPhaseIsConstantOverAYear(t *testing.T) {
	for _, zone := range []string{"Europe/London", "America/New_York", "Australia/Lord_Howe"} {
		location, err := time.LoadLocation(zone)
		if err != nil {
			t.Fatal(err)
		}
		column := "c"
		for day := range 365 {
			column += "|" + time.Date(2023, 1, 1+day, 12, 0, 0, 0, location).Format(time.RFC3339)
		}
		values, _ := readTable(t, table.Options{Stdin: strings.NewReader(buildFile(column))}, "-").Values(0)
		for day, value := range values {
			if value != values[0]+86400*float64(day) {
				t.Fatalf("%s: noon of day %d is %v seconds after the first, expected whole days", zone, day, value-values[0])
			}
		}
	}
}
