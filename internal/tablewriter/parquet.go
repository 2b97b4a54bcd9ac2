package tablewriter

import (
	"io"
	"math"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"
)

// rowGroupBytes is the uncompressed size at which a row group, which is buffered in memory, is written.
const rowGroupBytes = 8 << 20

// writeParquet writes nullable DOUBLE, INT64 and STRING columns, compressed with Snappy.
func writeParquet(w io.Writer, source Source) error {
	writer := parquet.NewWriter(w, buildParquetSchema(source.Columns), parquet.Compression(&parquet.Snappy),
		parquet.DefaultEncodingFor(parquet.ByteArray, &parquet.Plain), // the default, DELTA_LENGTH_BYTE_ARRAY, has fewer readers
		parquet.PageBufferSize(min(max(rowGroupBytes/4/len(source.Columns), 512), parquet.DefaultPageBufferSize)))
	var values []parquet.Value
	bufferedBytes := 0
	err := source.visitBatches(func(batch Batch) error {
		for j, columnWriter := range writer.ColumnWriters() {
			values = values[:0]
			for row := range batch.countRows() {
				value, definitionLevel := convertParquetValue(source.Columns[j].Type, batch[j], row), 1
				if value.IsNull() {
					definitionLevel = 0
				} else if value.Kind() == parquet.ByteArray {
					bufferedBytes += len(value.ByteArray())
				}
				values = append(values, value.Level(0, definitionLevel, j))
			}
			if _, err := columnWriter.WriteRowValues(values); err != nil {
				return err
			}
			bufferedBytes += 8 * len(values)
		}
		if bufferedBytes < rowGroupBytes {
			return nil
		}
		bufferedBytes = 0
		return writer.Flush()
	})
	if err != nil {
		return err
	}
	return writer.Close()
}

func convertParquetValue(columnType Type, cells Cells, row int) parquet.Value {
	switch {
	case columnType == Text && cells.Texts[row] == "", columnType != Text && math.IsNaN(cells.Numbers[row]):
		return parquet.NullValue()
	case columnType == Text:
		return parquet.ByteArrayValue([]byte(strings.ToValidUTF8(cells.Texts[row], "\uFFFD")))
	case columnType == Integer:
		return parquet.Int64Value(int64(cells.Numbers[row]))
	default:
		return parquet.DoubleValue(cells.Numbers[row])
	}
}

// orderedGroup is a parquet.Group that keeps the order of its fields instead of sorting them by name.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return g.fields }

func buildParquetSchema(columns []Column) *parquet.Schema {
	nodesByType := [...]parquet.Node{Number: parquet.Leaf(parquet.DoubleType), Integer: parquet.Int(64), Text: parquet.String()}
	group, indexes := parquet.Group{}, map[string]int{}
	for j, column := range columns {
		group[column.Name], indexes[column.Name] = parquet.Optional(nodesByType[column.Type]), j
	}
	fields := group.Fields()
	slices.SortFunc(fields, func(a, b parquet.Field) int { return indexes[a.Name()] - indexes[b.Name()] })
	return parquet.NewSchema("schema", orderedGroup{group, fields})
}
