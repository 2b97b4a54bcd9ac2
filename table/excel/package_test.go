package excel_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/molf-nn/molf/table"
	"github.com/molf-nn/molf/table/internal/tabletest"
)

// rawWorkbook holds XML that excelize cannot be made to write.
type rawWorkbook struct {
	properties string   // children of <workbook>
	states     []string // of each sheet
	sheets     []string // children of each <worksheet>
	strings    string   // children of <sst>
}

// The styles are 0 general, 1 date, 2 elapsed hours and 3 time of day.
func (w rawWorkbook) build(t *testing.T) []byte {
	const relationship = `<Relationship Id="%s" Type="http://schemas.openxmlformats.org/officeDocument/2006/relationships/%s" Target="%s"/>`
	parts := map[string]string{
		"_rels/.rels":   "<Relationships>" + fmt.Sprintf(relationship, "w", "officeDocument", "xl/workbook.xml") + "</Relationships>",
		"xl/styles.xml": `<styleSheet><numFmts><numFmt numFmtId="164" formatCode="[hh]:mm"/></numFmts><cellXfs><xf/><xf numFmtId="14"/><xf numFmtId="164"/><xf numFmtId="21"/></cellXfs></styleSheet>`,
		"xl/text.xml":   "<sst>" + w.strings + "</sst>",
	}
	sheets, relationships := "", fmt.Sprintf(relationship, "s", "styles", "styles.xml")+fmt.Sprintf(relationship, "t", "sharedStrings", "/xl/text.xml")
	for i, sheet := range w.sheets {
		id, state := fmt.Sprint("sheet", i), "visible"
		if i < len(w.states) {
			state = w.states[i]
		}
		sheets += fmt.Sprintf(`<sheet name="a sheet name of more than 31 characters %d" state="%s" r:id="%s"/>`, i, state, id)
		relationships += fmt.Sprintf(relationship, id, "worksheet", id+".xml")
		parts["xl/"+id+".xml"] = "<worksheet>" + sheet + "</worksheet>"
	}
	parts["xl/workbook.xml"] = `<workbook xmlns:r="r">` + w.properties + "<sheets>" + sheets + "</sheets></workbook>"
	parts["xl/_rels/workbook.xml.rels"] = "<Relationships>" + relationships + "</Relationships>"
	var content bytes.Buffer
	archive := zip.NewWriter(&content)
	for name, text := range parts {
		part, err := archive.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Store})
		if err != nil {
			t.Fatal(err)
		}
		_, _ = io.WriteString(part, text)
	}
	if err := archive.Close(); err != nil {
		t.Fatal(err)
	}
	return content.Bytes()
}

// buildSheet converts rows of cells, separated by ; and |. A cell is XML, 'text, number or number@style.
func buildSheet(rows string, merges ...string) string {
	text := "<sheetData>"
	for row := range strings.SplitSeq(rows, ";") {
		text += "<row>"
		for field := range strings.SplitSeq(row, "|") {
			number, style, _ := strings.Cut(field, "@")
			switch {
			case strings.HasPrefix(field, "<"):
				text += field
			case strings.HasPrefix(field, "'"):
				text += `<c t="inlineStr"><is><t>` + field[1:] + "</t></is></c>"
			default:
				text += `<c s="` + style + `"><v>` + number + "</v></c>"
			}
		}
		text += "</row>"
	}
	text += "</sheetData><mergeCells>"
	for _, reference := range merges {
		text += `<mergeCell ref="` + reference + `"/>`
	}
	return text + "</mergeCells>"
}

func withSheet(rows string, merges ...string) rawWorkbook {
	return rawWorkbook{sheets: []string{buildSheet(rows, merges...)}}
}

func TestWorkbookContents(t *testing.T) {
	const formula = "<c><f>A2^2</f><v>%s</v></c>"
	const recalculate = `<calcPr fullCalcOnLoad="1"/>`
	longText := strings.Repeat("x", table.MaxCellBytes)
	for name, c := range map[string]struct {
		book     rawWorkbook
		expected string
	}{
		"merged rows":         {withSheet("'t|'y;20|1;|2;40|3;|4", "A2:A3", "A4:A5"), "t=20|20|40|40 y=1|2|3|4"},
		"merged title":        {withSheet("'Trials||;'a|'b|'c;1|2|3", "A1:C1"), "a=1 b=2 c=3"},
		"two-row header":      {withSheet("'v|'F|;|'x|'y;1|2|3", "A1:A2", "B1:C1"), "v=1 x=2 y=3"},
		"repeated subnames":   {withSheet("'v|'F||'M|;|'x|'y|'x|'y;1|2|3|4|5", "A1:A2", "B1:C1", "D1:E1"), "v=1 F x=2 F y=3 M x=4 M y=5"},
		"name merged to unit": {withSheet("'run|'F|'M;|'N|'Nm;1|2|3", "A1:A2"), "run=1 F=2 M=3"},
		"numeric names":       {withSheet("'450|'550;1|2;3|4"), "450=1|3 550=2|4"},
		"short rows":          {withSheet("'a|'b|'c;1|2|3;4;5|6"), "a=1|4|5 b=2|NaN|6 c=3|NaN|NaN"},
		"text labels":         {withSheet("'id|'region|'y;'007|'NA|1;7|'Europe|2"), `id="007"|"7" region="NA"|"Europe" y=1|2`},
		"numbers as text":     {withSheet("'a|'y;'1.50|1;'2.25|2;'NA|3"), "a=1.5|2.25|NaN y=1|2|3"},
		"one text number":     {withSheet("'a|'y;1.111|1;'2,5|2;3.115|3"), "a=1.111|2.5|3.115 y=1|2|3"},
		"errors":              {withSheet(`'a|'y;<c t="e"><v>#DIV/0!</v></c>|1;2|2`), "a=NaN|2 y=1|2"},
		"durations":           {withSheet("'d|'t;0.5@2|0.25@3;100.5@2|0.5@3"), "d=1970-01-01T12:00:00|1970-04-11T12:00:00 t=1970-01-01T06:00:00|1970-01-01T12:00:00"},
		"1904 system":         {rawWorkbook{properties: `<workbookPr date1904="1"/>`, sheets: []string{buildSheet("'d|'e;43465@1|2@2")}}, "d=2023-01-01 e=1970-01-03"},
		"saved formula":       {withSheet("'a|'b;0|" + fmt.Sprintf(formula, "0")), "a=0 b=0"},
		"unsaved formula":     {withSheet("'a|'b;3|" + fmt.Sprintf(formula, "")), `error: line 2, column "b": the cell is a formula without a saved value`},
		"unsaved first cell":  {withSheet("'a|'b;1|2;" + fmt.Sprintf(formula, "") + "|3"), `error: line 3, column "a": the cell is a formula`},
		"placeholder result":  {rawWorkbook{properties: recalculate, sheets: []string{buildSheet("'a|'b;3|" + fmt.Sprintf(formula, "0"))}}, "error: without a saved value"},
		"real results": {rawWorkbook{properties: recalculate, sheets: []string{buildSheet("'a|'b;0|" + fmt.Sprintf(formula, "0") + ";3|" + fmt.Sprintf(formula, "9"))}},
			"a=0|3 b=0|9"},
		"hidden sheet":    {rawWorkbook{states: []string{"hidden"}, sheets: []string{buildSheet("'a|'b;1|2"), buildSheet("'c|'d;'u|'v")}}, `c="u" d="v"`},
		"all hidden":      {rawWorkbook{states: []string{"veryHidden"}, sheets: []string{buildSheet("'a|'b;1|2")}}, "error: no visible sheet"},
		"malformed XML":   {rawWorkbook{sheets: []string{strings.TrimSuffix(buildSheet("'a|'b;1|2"), "</mergeCells>")}}, "error: the workbook is damaged"},
		"bad string":      {withSheet(`'a|'b;1|<c t="s"><v>5</v></c>`), "error: a string index must be"},
		"long cell":       {withSheet("'a|'b;1|'x" + longText), "error: limit of 128 KB"},
		"very long token": {withSheet("'a|'b;1|'" + strings.Repeat(longText, 12)), "error: limit of 128 KB"},
		"strings on disk": {rawWorkbook{
			strings: strings.Repeat("<si><t>"+longText+"</t></si>", 129) + "<si><r><t>a_x0020_</t></r><r><t>b</t></r><rPh><t>c</t></rPh></si>",
			sheets:  []string{buildSheet(`'a|'b;1|<c t="s"><v>129</v></c>`)}}, `a=1 b="a b"`},
	} {
		actual := tabletest.Read(c.book.build(t), options(""))
		if part, isError := strings.CutPrefix(c.expected, "error: "); actual != c.expected && (!isError || !strings.Contains(actual, part)) {
			t.Errorf("%s: got %.200s, expected %s", name, actual, c.expected)
		}
	}
}

func TestChecksumsAreVerified(t *testing.T) {
	book := withSheet(`'a|'b;1039|<c t="s"><v>0</v></c>`)
	book.strings = "<si><t>north</t></si>"
	for original, changed := range map[string]string{"1039": "9039", "north": "south", "[hh]": "[ss]"} {
		content := bytes.Replace(book.build(t), []byte(original), []byte(changed), 1)
		if actual := tabletest.Read(content, options("")); !strings.Contains(actual, "checksum") {
			t.Errorf("changed %s: got %s, expected a checksum error", original, actual)
		}
	}
}
