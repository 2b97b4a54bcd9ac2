package tablewriter

import (
	"fmt"
	"io"
	"math"
	"strconv"

	"github.com/molf-nn/molf/internal/xlsx"
)

// excelStyles gives style 1 the Text number format, so that editing a cell such as 007 or =A1 does not convert it.
const excelStyles = `<fonts><font><sz val="11"/><name val="Calibri"/></font></fonts>` +
	`<fills><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill></fills>` +
	`<borders><border/></borders><cellStyleXfs><xf/></cellStyleXfs>` +
	`<cellXfs><xf numFmtId="0" xfId="0"/><xf numFmtId="49" xfId="0" applyNumberFormat="1"/></cellXfs>` +
	`<cellStyles><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles>`

// writeExcel writes a workbook of one sheet.
func writeExcel(w io.Writer, source Source) error {
	if err := checkSheetSize(1+source.RowCount, len(source.Columns)); err != nil {
		return err
	}
	return xlsx.WriteWorkbook(w, excelStyles, xlsx.Sheet{Name: "Sheet1", WriteContents: func(part io.Writer) error {
		if _, err := io.WriteString(part, "<sheetData>"); err != nil {
			return err
		}
		sheet := sheetWriter{w: part, columns: source.Columns}
		if err := sheet.writeBatch(buildHeaderBatch(source.Columns)); err != nil {
			return err
		}
		if err := source.visitBatches(sheet.writeBatch); err != nil {
			return err
		}
		_, err := io.WriteString(part, "</sheetData>")
		return err
	}})
}

func checkSheetSize(rowCount, columnCount int) error {
	switch {
	case rowCount > xlsx.MaxRows:
		return fmt.Errorf("the output has more than the %d rows that an Excel sheet holds under its header; write .parquet or .csv instead", xlsx.MaxRows-1)
	case columnCount > xlsx.MaxColumns:
		return fmt.Errorf("the output has %d columns, but an Excel sheet holds %d; write .parquet or .csv instead", columnCount, xlsx.MaxColumns)
	}
	return nil
}

type sheetWriter struct {
	w        io.Writer
	columns  []Column
	rowCount int
	buffer   []byte
}

func (s *sheetWriter) writeBatch(batch Batch) error {
	if err := checkSheetSize(s.rowCount+batch.countRows(), len(batch)); err != nil {
		return err
	}
	xml := s.buffer[:0]
	for row := range batch.countRows() {
		s.rowCount++
		rowName := strconv.Itoa(s.rowCount)
		xml = append(append(append(xml, `<row r="`...), rowName...), `">`...)
		for j, cells := range batch {
			number, text := math.NaN(), ""
			if cells.Numbers == nil {
				text = cells.Texts[row]
			} else if number = cells.Numbers[row]; math.IsInf(number, 0) {
				text = map[bool]string{true: "inf", false: "-inf"}[number > 0] // Excel has no infinity; pandas reads these
			}
			if text == "" && math.IsNaN(number) {
				continue
			}
			if !xlsx.FitsCell(text) {
				return fmt.Errorf("row %d of column %q has more than the %d characters that an Excel cell holds; write .parquet or .csv instead",
					s.rowCount, s.columns[j].Name, xlsx.MaxCellLength)
			}
			xml = append(xlsx.AppendColumnName(append(xml, `<c r="`...), j), rowName...)
			if text == "" {
				xml = append(appendNumber(append(xml, `"><v>`...), number), "</v></c>"...)
			} else {
				xml = append(xlsx.AppendEscaped(append(xml, `" s="1" t="inlineStr"><is><t xml:space="preserve">`...), text), "</t></is></c>"...)
			}
		}
		xml = append(xml, "</row>"...)
	}
	s.buffer = xml
	_, err := s.w.Write(xml)
	return err
}
