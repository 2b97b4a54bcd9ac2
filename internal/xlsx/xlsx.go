// Package xlsx writes the parts of a workbook (ECMA-376) that do not depend on its cells.
// excelize's stream writer is not used: it copies sheets to temporary files, truncates long text and loses control characters.
package xlsx

import (
	"archive/zip"
	"compress/flate"
	"fmt"
	"io"
	"regexp"
	"strings"
	"time"
	"unicode/utf16"
)

// The limits of Excel.
const (
	MaxRows          = 1 << 20
	MaxColumns       = 1 << 14
	MaxCellLength    = 1<<15 - 1 // in UTF-16 code units
	MaxFormulaLength = 1 << 13
)

const (
	xmlDeclaration     = `<?xml version="1.0" encoding="UTF-8" standalone="yes"?>` + "\n"
	schemaPrefix       = "http://schemas.openxmlformats.org/"
	sheetNamespace     = schemaPrefix + "spreadsheetml/2006/main"
	relationshipPrefix = schemaPrefix + "officeDocument/2006/relationships"
	relationshipsStart = `<Relationships xmlns="` + schemaPrefix + `package/2006/relationships">`
	contentTypePrefix  = "application/vnd.openxmlformats-officedocument.spreadsheetml."
)

// Sheet is a worksheet. Name needs no escaping, and WriteContents writes the children of the worksheet element.
type Sheet struct {
	Name          string
	WriteContents func(io.Writer) error
}

// WriteWorkbook writes a workbook whose formulas are calculated on loading. styles holds the children of its styleSheet element.
func WriteWorkbook(w io.Writer, styles string, sheets ...Sheet) error {
	var contentTypes, names, relationships string
	for i, sheet := range sheets {
		contentTypes += fmt.Sprintf(`<Override PartName="/xl/worksheets/sheet%d.xml" ContentType="%sworksheet+xml"/>`, i+1, contentTypePrefix)
		names += fmt.Sprintf(`<sheet name="%s" sheetId="%d" r:id="rId%[2]d"/>`, sheet.Name, i+1)
		relationships += fmt.Sprintf(`<Relationship Id="rId%d" Type="%s/worksheet" Target="worksheets/sheet%[1]d.xml"/>`, i+1, relationshipPrefix)
	}
	archive := zip.NewWriter(w)
	archive.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) { return flate.NewWriter(w, flate.BestSpeed) })
	createPart := func(name, contents string) (io.Writer, error) {
		// The time is fixed, so that equal contents give equal files.
		part, err := archive.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Deflate, Modified: time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)})
		if err == nil {
			_, err = io.WriteString(part, xmlDeclaration+contents)
		}
		return part, err
	}
	for _, part := range [][2]string{
		{"[Content_Types].xml", `<Types xmlns="` + schemaPrefix + `package/2006/content-types">` +
			`<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>` +
			`<Default Extension="xml" ContentType="application/xml"/>` +
			`<Override PartName="/xl/workbook.xml" ContentType="` + contentTypePrefix + `sheet.main+xml"/>` +
			`<Override PartName="/xl/styles.xml" ContentType="` + contentTypePrefix + `styles+xml"/>` + contentTypes + `</Types>`},
		{"_rels/.rels", relationshipsStart +
			`<Relationship Id="rId1" Type="` + relationshipPrefix + `/officeDocument" Target="xl/workbook.xml"/></Relationships>`},
		{"xl/workbook.xml", `<workbook xmlns="` + sheetNamespace + `" xmlns:r="` + relationshipPrefix + `">` +
			`<bookViews><workbookView/></bookViews><sheets>` + names + `</sheets><calcPr fullCalcOnLoad="1"/></workbook>`},
		{"xl/_rels/workbook.xml.rels", relationshipsStart + relationships +
			`<Relationship Id="styles" Type="` + relationshipPrefix + `/styles" Target="styles.xml"/></Relationships>`},
		{"xl/styles.xml", `<styleSheet xmlns="` + sheetNamespace + `">` + styles + `</styleSheet>`},
	} {
		if _, err := createPart(part[0], part[1]); err != nil {
			return err
		}
	}
	for i, sheet := range sheets {
		part, err := createPart(fmt.Sprintf("xl/worksheets/sheet%d.xml", i+1), `<worksheet xmlns="`+sheetNamespace+`">`)
		if err != nil {
			return err
		}
		if err := sheet.WriteContents(part); err != nil {
			return err
		}
		if _, err := io.WriteString(part, "</worksheet>"); err != nil {
			return err
		}
	}
	return archive.Close()
}

// AppendColumnName appends A, B, ... Z, AA and so on, for index 0 upward.
func AppendColumnName(xml []byte, index int) []byte {
	if index >= 26 {
		xml = AppendColumnName(xml, index/26-1)
	}
	return append(xml, byte('A'+index%26))
}

// FitsCell reports whether text is within MaxCellLength.
func FitsCell(text string) bool {
	return len(text) <= MaxCellLength || len(utf16.Encode([]rune(text))) <= MaxCellLength
}

var escapeSequence = regexp.MustCompile(`^_x[0-9A-Fa-f]{4}`)

// AppendEscaped appends text as an ST_Xstring, where _xHHHH_ is a character that XML 1.0 forbids.
func AppendEscaped(xml []byte, text string) []byte {
	for i, r := range text {
		switch {
		case strings.ContainsRune("<>&\r", r):
			xml = fmt.Appendf(xml, "&#%d;", r)
		case r < ' ' && r != '\t' && r != '\n', r == 0xFFFE, r == 0xFFFF, r == '_' && escapeSequence.MatchString(text[i:]):
			xml = fmt.Appendf(xml, "_x%04X_", r)
		default:
			xml = append(xml, string(r)...)
		}
	}
	return xml
}
