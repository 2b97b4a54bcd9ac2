package export

import (
	"bufio"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/molf-nn/molf/internal/xlsx"
)

// cellStyle indexes cellXfs in excelStyles.
type cellStyle int

const (
	stylePlain cellStyle = iota
	styleTitle
	styleName
	styleHint
	styleNumber
	styleText // so that 007 or =A1 stays text when it is typed
	styleTime
	styleResult
	styleKey
	styleProbability
)

const excelStyles = `<numFmts count="2"><numFmt numFmtId="164" formatCode="yyyy\-mm\-dd\ hh:mm:ss"/><numFmt numFmtId="165" formatCode="0.0000"/></numFmts>` +
	`<fonts><font><sz val="11"/><name val="Calibri"/></font><font><b/><sz val="14"/><name val="Calibri"/></font>` +
	`<font><b/><sz val="11"/><name val="Calibri"/></font><font><sz val="9"/><color rgb="FF595959"/><name val="Calibri"/></font></fonts>` +
	`<fills><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill>` +
	`<fill><patternFill patternType="solid"><fgColor rgb="FFFFF8DC"/></patternFill></fill></fills>` +
	`<borders><border/><border><left style="thin"><color rgb="FFD0D0D0"/></left><right style="thin"><color rgb="FFD0D0D0"/></right>` +
	`<top style="thin"><color rgb="FFD0D0D0"/></top><bottom style="thin"><color rgb="FFD0D0D0"/></bottom></border></borders>` +
	`<cellStyleXfs><xf/></cellStyleXfs><cellXfs><xf xfId="0"/><xf xfId="0" fontId="1" applyFont="1"/>` +
	`<xf xfId="0" numFmtId="49" fontId="2" applyNumberFormat="1" applyFont="1" applyAlignment="1"><alignment horizontal="right"/></xf>` +
	`<xf xfId="0" fontId="3" applyFont="1" applyAlignment="1"><alignment horizontal="right"/></xf>` +
	`<xf numFmtId="0" ` + inputStyle + `<xf numFmtId="49" ` + inputStyle + `<xf numFmtId="164" ` + inputStyle +
	`<xf xfId="0" applyAlignment="1"><alignment horizontal="right"/></xf><xf xfId="0" numFmtId="49" applyNumberFormat="1"/>` +
	`<xf xfId="0" numFmtId="165" applyNumberFormat="1"/></cellXfs>` +
	`<cellStyles><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles>`

const inputStyle = `xfId="0" fillId="2" borderId="1" applyNumberFormat="1" applyFill="1" applyBorder="1" applyAlignment="1"><alignment horizontal="right"/></xf>`

// sheetWriter writes the XML of a sheet. Its Flush returns the first error.
type sheetWriter struct {
	*bufio.Writer
	row, column int // of the next cell, from 1 and from 0
}

func newSheet(name string, writeContents func(*sheetWriter)) xlsx.Sheet {
	return xlsx.Sheet{Name: name, WriteContents: func(w io.Writer) error {
		s := &sheetWriter{Writer: bufio.NewWriter(w)}
		writeContents(s)
		return s.Flush()
	}}
}

func (s *sheetWriter) printf(format string, arguments ...any) { fmt.Fprintf(s, format, arguments...) }

func (s *sheetWriter) writeRow(row int, writeCells func()) {
	s.row, s.column = row, 0
	s.printf(`<row r="%d">`, row)
	writeCells()
	s.printf("</row>")
}

// writeCell writes the next cell, given its remaining attributes and its contents.
func (s *sheetWriter) writeCell(style cellStyle, attributes, contents string) {
	s.printf(`<c r="%s%d" s="%d"%s>%s</c>`, formatColumn(s.column), s.row, style, attributes, contents)
	s.column++
}

// writeValue writes a string, a float64 or nil. A string is never a formula.
func (s *sheetWriter) writeValue(style cellStyle, value any) {
	switch v := value.(type) {
	case string:
		s.writeCell(style, ` t="inlineStr"`, `<is><t xml:space="preserve">`+escapeXstring(v)+"</t></is>")
	case float64:
		s.writeCell(style, "", "<v>"+strconv.FormatFloat(v, 'g', -1, 64)+"</v>")
	default:
		s.writeCell(style, "", "")
	}
}

func escapeXstring(text string) string { return string(xlsx.AppendEscaped(nil, text)) }

func expandRows(formula string, row int) string {
	return strings.ReplaceAll(strings.ReplaceAll(formula, thisRow, strconv.Itoa(row)), previousRow, strconv.Itoa(row-1))
}

// buildSheet returns the form with rowCount rows, of which the first hold the raw rows of examples.
func (f *form) buildSheet(name, selfCheck string, examples [][]float64, rowCount int) xlsx.Sheet {
	lastRow := firstDataRow + rowCount - 1
	return newSheet(name, func(s *sheetWriter) {
		f.writeLayout(s)
		s.printf("<sheetData>")
		s.writeRow(1, func() { s.writeValue(styleTitle, f.title) })
		s.writeRow(2, func() { s.writeValue(stylePlain, f.instructions) })
		s.writeRow(3, func() {
			s.writeValue(stylePlain, "For more rows, copy a whole row and paste it below the last. If the results are blank, enable editing.")
		})
		s.writeRow(4, func() { s.writeCell(stylePlain, "", "<f>"+escapeXstring(selfCheck)+"</f>") })
		s.writeRow(nameRow, func() {
			for _, h := range f.headers {
				s.writeValue(styleName, h.name)
			}
		})
		s.writeRow(hintRow, func() {
			for _, h := range f.headers {
				s.writeValue(styleHint, h.hint)
			}
		})
		for r := range rowCount {
			s.writeRow(firstDataRow+r, func() {
				for i, in := range f.function.Inputs {
					var value any
					if r < len(examples) {
						value = f.convertToCell(in, examples[r][i])
					}
					s.writeValue(f.headers[i].style, value)
				}
				f.writeFormulas(s, lastRow)
			})
		}
		s.printf("</sheetData>")
		f.writeChoices(s, lastRow)
		s.printf(`<pageSetup orientation="landscape" fitToHeight="0"/>`)
	})
}

// writeLayout freezes the headers, sizes the visible columns and hides the others.
func (f *form) writeLayout(s *sheetWriter) {
	s.printf(`<sheetPr><pageSetUpPr fitToPage="1"/></sheetPr><sheetViews><sheetView workbookViewId="0">`)
	s.printf(`<pane ySplit="%d" topLeftCell="A%d" activePane="bottomLeft" state="frozen"/>`, hintRow, firstDataRow)
	s.printf(`<selection pane="bottomLeft" activeCell="A%d" sqref="A%[1]d"/></sheetView></sheetViews><cols>`, firstDataRow)
	for i, h := range f.headers {
		width := min(max(14, utf8.RuneCountInString(h.name)+3, len(h.hint)), 40)
		if h.style == styleTime || i == len(f.headers)-1 {
			width = max(width, 21)
		}
		s.printf(`<col min="%d" max="%[1]d" width="%d" customWidth="1"/>`, i+1, width)
	}
	s.printf(`<col min="%d" max="%d" width="12" hidden="1" customWidth="1"/></cols>`, len(f.headers)+1, len(f.formulas))
}

// writeFormulas writes the rest of a row. Only the first row has the text of the formulas, which the others share.
func (f *form) writeFormulas(s *sheetWriter, lastRow int) {
	for index, formula := range f.formulas[s.column:] {
		contents, style := fmt.Sprintf(`<f t="shared" si="%d"/>`, index), stylePlain
		if s.row == firstDataRow {
			contents = fmt.Sprintf(`<f t="shared" ref="%s%d:%[1]s%[3]d" si="%d">%s</f>`, formatColumn(s.column), s.row, lastRow, index, escapeXstring(expandRows(formula, s.row)))
		}
		if s.column < len(f.headers) {
			style = f.headers[s.column].style
		}
		s.writeCell(style, "", contents)
	}
}

// writeChoices gives each text input a drop-down list, which also allows other texts.
func (f *form) writeChoices(s *sheetWriter, lastRow int) {
	var validations string
	for i, h := range f.headers {
		if h.choices != "" {
			validations += fmt.Sprintf(`<dataValidation type="list" allowBlank="1" sqref="%s%d:%[1]s%[3]d"><formula1>%s</formula1></dataValidation>`, formatColumn(i), firstDataRow, lastRow, h.choices)
		}
	}
	if validations != "" {
		s.printf("<dataValidations>%s</dataValidations>", validations)
	}
}

func (w *workbook) buildDataSheets() []xlsx.Sheet {
	buildSheet := func(name string, rowCount int, writeCells func(s *sheetWriter, index int)) xlsx.Sheet {
		return newSheet(name, func(s *sheetWriter) {
			s.printf("<sheetData>")
			for index := range rowCount {
				s.writeRow(index+1, func() { writeCells(s, index) })
			}
			s.printf("</sheetData>")
		})
	}
	return []xlsx.Sheet{
		buildSheet("Weights", len(w.weightRows), func(s *sheetWriter, index int) {
			for _, v := range w.weightRows[index] {
				s.writeValue(stylePlain, v)
			}
		}),
		buildSheet("Spellings", len(w.keys), func(s *sheetWriter, index int) {
			key := w.keys[index]
			if s.writeValue(styleKey, key.Text); key.IsMissing() {
				s.writeValue(stylePlain, float64(missingCode))
			} else {
				s.writeValue(stylePlain, key.Value+1)
			}
		}),
	}
}
