package table_test

import (
	"bytes"
	"compress/gzip"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/molf-nn/molf/table"
	"github.com/molf-nn/molf/table/internal/tabletest"
)

const (
	clean     = "site,x,y\nCafé,1.5,10\nmill,-2.25,20\nCafé,1234.5,30\n"
	cleanRead = `site="Café"|"mill"|"Café" x=1.5|-2.25|1234.5 y=10|20|30`
)

func encodeText(t *testing.T, e encoding.Encoding, text string) string {
	encoded, err := e.NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	return encoded
}

func compressText(text string) string {
	var packed bytes.Buffer
	w, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	_, _ = w.Write([]byte(text))
	w.Close()
	return packed.String()
}

func replaceInClean(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }

// listEquivalentFiles returns other encodings and layouts of the clean table.
func listEquivalentFiles(t *testing.T) map[string]string {
	return map[string]string{
		"clean":                 clean,
		"Windows":               replaceInClean("\n", "\r\n"),
		"doubled returns":       replaceInClean("\n", "\r\r\n"),
		"classic Mac":           replaceInClean("\n", "\r"),
		"no last newline":       strings.TrimSpace(clean),
		"DOS end":               clean + "\x1a",
		"byte-order mark":       "\ufeff" + clean,
		"Windows-1252":          encodeText(t, charmap.Windows1252, clean),
		"mixed character sets":  strings.Replace(clean, "é", "\xe9", 1),
		"UTF-16":                encodeText(t, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), replaceInClean(",", "\t", "\n", "\r\n")),
		"decomposed accents":    replaceInClean("é", "e\u0301"),
		"gzip":                  compressText(clean),
		"tabs":                  replaceInClean(",", "\t"),
		"bars":                  replaceInClean(",", "|"),
		"semicolons":            replaceInClean(",", ";"),
		"decimal commas":        replaceInClean(",", ";", ".", ","),
		"tabs and commas":       replaceInClean(",", "\t", ".", ","),
		"spaces and commas":     replaceInClean(",", " ", ".", ","),
		"thousands points":      replaceInClean(",", ";", "1234.5", "1.234,5", ".", ","),
		"thousands spaces":      replaceInClean(",", ";", "1234.5", "1\u202f234,5", ".", ","),
		"thousands commas":      replaceInClean("1234.5", `"1,234.5"`),
		"quoted commas":         replaceInClean("1.5", `"1,5"`, "-2.25", `"-2,25"`, "1234.5", `"1234,5"`),
		"all quoted":            `"` + strings.TrimSuffix(replaceInClean(",", `","`, "\n", "\"\n\""), `"`),
		"padded":                replaceInClean(",", " , "),
		"aligned":               "  site        x    y\n  Café      1.5   10\n  mill    -2.25   20\n  Café   1234.5   30\n",
		"Markdown":              "| site | x | y |\n|---|---|---|\n| Café | 1.5 | 10 |\n| mill | -2.25 | 20 |\n| Café | 1234.5 | 30 |\n",
		"code fence":            "```csv\n" + clean + "```\n",
		"declared separator":    "sep=;\n" + replaceInClean(",", ";"),
		"title":                 "Mill trials, spring\n\n" + clean,
		"padded title":          "Mill trials,,\n,,\n" + clean,
		"details":               "# Exported: 2024-01-31\n# By: the logger\n" + clean,
		"group names":           "Where,Readings,\n" + clean,
		"units":                 replaceInClean("y\n", "y\n,mm,kg\n"),
		"units of pure numbers": replaceInClean("y\n", "y\n,-,-\n"),
		"reciprocal units":      replaceInClean("y\n", "y\n,1/s,-\n"),
		"percent comments":      "% Model: mill\n% " + replaceInClean(",", " "),
		"database shell":        replaceInClean(",", " | ", "y\n", "y\n---+---+---\n") + "(3 rows)\n",
		"currency codes":        replaceInClean(",10", ",R$ 10", ",20", ",R$ 20", "1.5", "EUR 1.5"),
		"commented header":      "# " + replaceInClean(",", " "),
		"blank rows":            replaceInClean("\nmill", "\n\n,,\n  \nmill") + ",,\n\n",
		"blank columns":         "," + strings.TrimSuffix(replaceInClean(",", ",,", "\n", ",,\n,"), ","),
		"comment":               replaceInClean("\nmill", "\n# paused\nmill"),
		"repeated header":       replaceInClean("\nmill", "\nsite,x,y\nmill"),
		"totals":                clean + "Total,1233.75,60\nAverage,411.25,20\n",
		"remark":                clean + "\nSource: the mill\n",
		"pandas index":          ",site,x,y\n0,Café,1.5,10\n1,mill,-2.25,20\n2,Café,1234.5,30\n",
		"R row names":           "\"site\" \"x\" \"y\"\n\"1\" \"Café\" 1.5 10\n\"2\" \"mill\" -2.25 20\n\"3\" \"Café\" 1234.5 30\n",
		"currency":              replaceInClean("1.5", "$1.50", "-2.25", "($2.25)", "1234.5", `"$1,234.50"`),
		"units in cells":        replaceInClean(",10", ",10 kg", ",20", ",20 kg", ",30", ",30 kg"),
		"typographic minus":     replaceInClean("-", "−"),
		"trailing minus":        replaceInClean("-2.25", "2.25-"),
		"exponents and signs":   replaceInClean("1.5", "+15E-1", "1234.5", "1.2345D+03"),
		"percentages":           replaceInClean("1.5", "150%", "-2.25", "-225 %", "1234.5", "123450%"),
	}
}

func TestEquivalentFilesGiveEqualTables(t *testing.T) {
	for name, content := range listEquivalentFiles(t) {
		if actual := tabletest.Read(content, table.Options{}); actual != cleanRead {
			t.Errorf("%s: got %s", name, actual)
		}
	}
}

func buildColumnFile(cells ...string) string { return "c;y\n" + strings.Join(cells, ";0\n") + ";0\n" }

func withKnown(readings ...table.Reading) table.Options { return table.Options{Known: readings} }

func TestColumns(t *testing.T) {
	for _, c := range []struct {
		cells    string
		options  table.Options
		expected string
	}{
		{cells: "1||NA|NaN|?|#N/A|-|null|None|#DIV/0!", expected: "1" + strings.Repeat("|NaN", 9)},
		{cells: "1|-200|-200.0|oops", options: table.Options{NA: []string{"-200", "oops"}}, expected: "1|NaN|NaN|NaN"},
		{cells: "TRUE|false|Yes|no|", expected: "true|false|true|false|NaN"},
		{cells: "None|low|NA|Na|-", expected: `"None"|"low"|NaN|"Na"|"-"`},
		{cells: "yes|no|none", expected: `"yes"|"no"|"none"`},
		{cells: "red|red.|red|ｒｅｄ|RED|Inc.", expected: `"red"|"red"|"red"|"red"|"RED"|"Inc."`},
		{cells: "1|#ZAHL!|#¡DIV/0!|#SPILL!|2", expected: "1|NaN|NaN|NaN|2"},
		{cells: "12%|0.5|0", expected: "0.12|0.5|0"},
		{cells: "Feb-24|01FEB2024|Thu Feb  1 00:00:00 2024|20240201T000000Z|01/Feb/2024:00:00:00 +0000", expected: "2024-02-01" + strings.Repeat("|2024-02-01", 4)},
		{cells: "2|3|2|3|5more|5more|5more", expected: `"2"|"3"|"2"|"3"|"5more"|"5more"|"5more"`},
		{cells: "2WD|4WD|2WD|4WD", expected: `"2WD"|"4WD"|"2WD"|"4WD"`},
		{cells: "a|b|c|7", expected: `"a"|"b"|"c"|"7"`},
		{cells: "1,234|2,5", expected: "1.234|2.5"},
		{cells: "1,234|2,345", expected: "1.234|2.345"},
		{cells: "1.234|2.345.678", expected: "1234|2.345678e+06"},
		{cells: "1.234|2", options: table.Options{Decimal: table.Comma}, expected: "1234|2"},
		{cells: "1.234|2", options: withKnown(table.Reading{Name: "c", Decimal: table.Point}), expected: "1.234|2"},
		{cells: "1,5", options: withKnown(table.Reading{Name: "c", Decimal: table.Point}), expected: "1.5"},
		{cells: "12,34,567.5|1'234", expected: "1.2345675e+06|1234"},
		{cells: "01|2", options: withKnown(table.Reading{Name: "c", Kind: table.Text}), expected: `"01"|"2"`},
		{cells: "1|0|T", options: withKnown(table.Reading{Name: "c", Kind: table.Boolean}), expected: "true|false|true"},
		{cells: "01/02/2024|13/02/2024", expected: "2024-02-01|2024-02-13"},
		{cells: "01/02/24|2/13/24", expected: "2024-01-02|2024-02-13"},
		{cells: "01.02.2024|03.04.69", expected: "2024-02-01|1969-04-03"},
		{cells: "01/02/2024", options: table.Options{DateOrder: table.MonthFirst}, expected: "2024-01-02"},
		{cells: "24-02-01", options: table.Options{DateOrder: table.YearFirst}, expected: "2024-02-01"},
		{cells: "01/02/2024", options: withKnown(table.Reading{Name: "c", DateOrder: table.DayFirst}), expected: "2024-02-01"},
		{cells: "01/13/2024", options: withKnown(table.Reading{Name: "c", DateOrder: table.DayFirst}), expected: "2024-01-13"},
		{cells: "2024/1/31|31 Jan 2024|31-JAN-24|January 31st, 2024|Wed, 31 Jan 2024|2024年1月31日", expected: "2024-01-31" + strings.Repeat("|2024-01-31", 5)},
		{cells: "2024-03|Mar 2024", expected: "2024-03-01|2024-03-01"},
		{cells: "2024-01-31T12:00:00.25Z|2024-01-31 12:00+00:00|1/31/2024 12:00 AM|31 Jan 2024 1:05 pm",
			expected: "2024-01-31T12:00:00.25|2024-01-31T12:00:00|2024-01-31|2024-01-31T13:05:00"},
		{cells: "9:30|25:00:01", expected: "1970-01-01T09:30:00|1970-01-02T01:00:01"},
	} {
		actual, _, _ := strings.Cut(tabletest.Read(buildColumnFile(strings.Split(c.cells, "|")...), c.options), " y=")
		if actual != "c="+c.expected {
			t.Errorf("%s: got %s, expected %s", c.cells, actual, c.expected)
		}
	}
}

func TestLayouts(t *testing.T) {
	for _, c := range []struct {
		content  string
		options  table.Options
		expected string
	}{
		{content: "1.5,2\n3,4\n", expected: "1=1.5|3 2=2|4"},
		{content: "1,5;2,5\n3,5;4,5\n", expected: "1=1.5|3.5 2=2.5|4.5"},
		{content: "Run of 3 May\n1.5 2\n3 4\n5 6\n", expected: "1=1.5|3|5 2=2|4|6"},
		{content: "18.0  ?\t\"ford a\"\n15.  8\t\"b, c\"\n", expected: `1=18|15 2=NaN|8 3="ford a"|"b, c"`},
		{content: "x\n1,5\n2,5\n", expected: "x=1.5|2.5"},
		{content: "x\n1\n\"\"\n\n2\n\"\"\n", expected: "x=1|NaN|2|NaN"},
		{content: "city\nNew York\nSan Jose\n", expected: `city="New York"|"San Jose"`},
		{content: "Flow rate   Temp\n1.5 -2\n2.5 -3\n", expected: "Flow rate=1.5|2.5 Temp=-2|-3"},
		{content: "when               x\n2024-01-31 10:00   1\n2024-01-31 11:00   2\n", expected: "when=2024-01-31T10:00:00|2024-01-31T11:00:00 x=1|2"},
		{content: "a,b\nu,v\nw,v\n", expected: `a="u"|"w" b="v"|"v"`},
		{content: "u,v\nu,w\nx,v\n", expected: `1="u"|"u"|"x" 2="v"|"w"|"v"`},
		{content: "400,410,fat\n0.1,0.2,3\n", expected: "400=0.1 410=0.2 fat=3"},
		{content: "0,1,2\n0.1,0.2,3\n", expected: "0=0.1 1=0.2 2=3"},
		{content: "7,8\n1,2\n", options: table.Options{Header: table.WithHeader}, expected: "7=1 8=2"},
		{content: "a,b\nu,v\n", options: table.Options{Header: table.NoHeader}, expected: `1="a"|"u" 2="b"|"v"`},
		{content: "Rate,100\nBy,Ann\nsite,y\nmill,1\nfarm,2\nmill,3\n", options: withKnown(table.Reading{Name: "y"}), expected: `site="mill"|"farm"|"mill" y=1|2|3`},
		{content: "#,y\n#1,1\n#N/A,2\n", expected: `#="#1"|NaN y=1|2`},
		{content: "quality,y\ngood,1\naverage,2\n", expected: `quality="good"|"average" y=1|2`},
		{content: "note,y\n\"a \"\"b\"\"\nc\",1\n5\" pipe,2\n\"x\" y,3\n", expected: `note="a \"b\" c"|"5\" pipe"|"\"x\" y" y=1|2|3`},
		{content: "firm,y\nShell,3\nBP,4\nTotal,5\n", expected: `firm="Shell"|"BP"|"Total" y=3|4|5`},
		{content: "a:b\n1:2\n", options: table.Options{Separator: ':'}, expected: "a=1 b=2"},
		{content: "1 2\n3 4 5\n\n6\n", options: table.Options{RowWidth: 3}, expected: "1=1|4 2=2|5 3=3|6"},
		{content: "2 2 1\n0.5 1\n7\n0 1\n8\n", expected: "1=0.5|0 2=1|1 3=7|8"},
		{content: "\xc8\xec\xff,y\n1,2\n", options: table.Options{Encoding: "windows-1251"}, expected: "Имя=1 y=2"},
	} {
		if actual := tabletest.Read(c.content, c.options); actual != c.expected {
			t.Errorf("%q: got %s, expected %s", c.content, actual, c.expected)
		}
	}
}

func TestInvalidInputIsRejected(t *testing.T) {
	for _, c := range []struct {
		content  string
		options  table.Options
		expected string
	}{
		{content: "", expected: "standard input: the file is empty"},
		{content: "\n,,\n", expected: "empty"},
		{content: "\x05", expected: "names no column"},
		{content: "x,y\n", expected: "no rows"},
		{content: "x,x,y\n1,2,3\n", expected: `line 1: columns 1 and 2 are both named "x"`},
		{content: "x,y\n1.2.3,1\n2,2\n3,3\n", expected: `line 2, column "x": "1.2.3" is not a number`},
		{content: "x,y\noops,1\n2,2\n3,3\n", expected: `line 2, column "x": "oops"`},
		{content: "x,y\n1,1\n2,2\n12o,3\n", expected: `line 4, column "x": "12o"`},
		{content: "x,y\n1,1\n\n-Inf,2\n", expected: `line 4, column "x": "-Inf" is not a finite`},
		{content: "x,y\n1,1\n1e999,2\n", expected: "not a finite"},
		{content: "x,y,z\n1,1,1\n2,2\n3,3,3\n", expected: "line 3: the row has 2 cells, but the header has 3"},
		{content: "x,y,z\n1,1,1\n2,2,2\n3,3\n", expected: "line 4: the row has 2 cells"},
		{content: "x,y\n1,1\n2,2,2\n3,3\n", expected: "line 3: the row has 3 cells, but the header has 2"},
		{content: "x,y,\n1,1,\n2,\n3,3,\n", expected: "line 3: the row has 2 cells"},
		{content: "x,y\n1.5,1,1\n2.5,2,2\n", expected: "line 2: the row has 3 cells, but the header has 2"},
		{content: "x,y\n1,1\n\"a,2\n3,3\n", expected: "line 3: cell 1 opens a quote"},
		{content: "x,y\nu,1\n\"a,2\n\"b,3\n", expected: "line 3: cell 1 opens a quote"},
		{content: "0.5,oops,0.25\n0.1,0.2,0.3\n0.4,0.5,0.6\n", expected: "--header"},
		{content: buildColumnFile("01/02/2024", "03/04/2024"), expected: `line 2, column "c": "01/02/2024" could have its day, month and year in more than one order; choose with --date-order`},
		{content: buildColumnFile("29-08-23"), expected: "--date-order"},
		{content: buildColumnFile("13/01/2024", "14/01/2024", "01/15/2024"), expected: "line 4"},
		{content: buildColumnFile("2024-02-28", "2024-02-30", "2024-03-01"), expected: "line 3"},
		{content: buildColumnFile("1.234", "2.345"), expected: "--decimal"},
		{content: buildColumnFile("1,5", "2,5", "3.5"), expected: `line 4, column "c": "3.5" does not have the decimal mark`},
		{content: buildColumnFile("12", "13%", "14"), expected: `line 3, column "c": "13%" is a percentage`},
		{content: buildColumnFile(append(slices.Repeat([]string{"12%"}, 20_000), "13")...), expected: "is a percentage"},
		{content: buildColumnFile("9:30", "45323", "10:30"), expected: "a spreadsheet's number"},
		{content: "note,y\n\"a \\\"b\\\", ok\",2\nv,3\nv,1\n", expected: "line 2: the row has 3 cells"},
		{content: buildColumnFile("1 kg", "2 kg", "3 lb"), expected: "line 4"},
		{content: buildColumnFile("1 lb"), options: withKnown(table.Reading{Name: "c", Kind: table.Number, Unit: "kg"}), expected: "unit"},
		{content: strings.Repeat("7 8 9\n4 5\n", 4), expected: "--row-width 5"},
		{content: "1 2\n3 4\n", options: table.Options{RowWidth: 3}, expected: "line 2: the last row has only 1 of its 3"},
		{content: "1 2\n3 1.2.3\n5 6 7 8\n", options: table.Options{RowWidth: 4}, expected: `line 2, column "4"`},
		{content: "3 2 1\n0.5 1\n7\n0 1\n8\n", expected: "declares 3 rows, but 2 follow"},
		{content: compressText(clean)[:40], expected: "truncated"},
		{content: "\xd0\xcf\x11\xe0\xa1\xb1", expected: "save it as .xlsx"},
		{content: strings.Repeat("\x00\x01\x02a", 100), expected: "not text"},
		{content: strings.Repeat("1,", table.MaxColumns) + "1\n", expected: "limit of 20000 columns"},
		{content: "x,y\n1,2\n3,4\n" + strings.Repeat("a", table.MaxCellBytes+1) + ",1\n", expected: "line 4: cell 1 is longer than the limit"},
		{content: "x,y\n1,2\n3,4\n" + strings.Repeat("a", 3*table.MaxRowBytes), expected: "line 4: the row is longer than the limit"},
		{content: clean, options: table.Options{Keep: []string{"id"}}, expected: `no column "id"; the columns are "site", "x", "y"`},
		{content: clean, options: table.Options{Sheet: "1"}, expected: "not a workbook"},
		{content: clean, options: table.Options{Encoding: "morse"}, expected: "morse"},
	} {
		if actual := tabletest.Read(c.content, c.options); !strings.HasPrefix(actual, "error: ") || !strings.Contains(actual, c.expected) {
			t.Errorf("%.60q: got %.200s, expected an error with %s", c.content, actual, c.expected)
		}
	}
}

func TestCellDoesNotAffectDecodingOfOtherCells(t *testing.T) {
	for remark, expected := range map[string]string{"\xe9tuve": "étuve", "<meta charset=koi8-r>": "<meta charset=koi8-r>"} {
		actual := tabletest.Read("remark,site,y\n"+remark+",Köln,1\nok,Bonn,2\n", table.Options{})
		if expected = `remark="` + expected + `"|"ok" site="Köln"|"Bonn" y=1|2`; actual != expected {
			t.Errorf("got %s, expected %s", actual, expected)
		}
	}
}
