// Package parquet lets package table read Parquet files:
//
//	table.Read(ctx, table.Options{Formats: []table.Format{parquet.Format{}}}, "runs.parquet")
package parquet

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/molf-nn/molf/internal/parallel"
	"github.com/molf-nn/molf/table/internal/csvtext"
)

// Format is the Parquet format. In messages, row n is line n+1, as if under a header.
type Format struct{}

// Matches reports whether head starts a Parquet file.
func (Format) Matches(head []byte) bool {
	// In text that starts with a column named PAR1, a printable character or a tab follows.
	rest, ok := bytes.CutPrefix(head, []byte("PAR1"))
	return ok && bytes.ContainsFunc(rest[:min(len(rest), 64)], func(r rune) bool { return r < '\t' || r == 0x15 })
}

// HasSchema reports true: a Parquet file names its columns, and all its rows are data.
func (Format) HasSchema() bool { return true }

// column is a leaf column that holds a single value in each row.
type column struct {
	leafIndex   int
	appendValue appender
}

// WriteCSV writes every column but those that hold lists or maps.
func (Format) WriteCSV(w io.Writer, data *io.SectionReader, sheet string, note func(string)) error {
	if sheet != "" {
		return errors.New("--sheet was given, but this is a Parquet file")
	}
	file, err := parquet.OpenFile(data, data.Size(), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true), parquet.ReadBufferSize(32<<10))
	if err != nil {
		return fmt.Errorf("it is not a readable Parquet file: %w", err)
	}
	arrowTypes, err := readArrowTypes(file)
	if err != nil {
		return err
	}
	// The schema's leaves, whose annotations include some that parquet.Type drops.
	leaves := slices.DeleteFunc(slices.Clone(file.Metadata().Schema), func(e format.SchemaElement) bool { return !e.Type.Valid })
	var columns []column
	var header []byte
	for _, path := range file.Schema().Columns() {
		leaf, _ := file.Schema().Lookup(path...)
		name, leafType := strings.Join(path, "."), leaf.Node.Type()
		switch {
		case leaf.MaxRepetitionLevel > 0:
			note(fmt.Sprintf("skipped column %q, which holds lists", path[0]))
			continue
		case strings.HasPrefix(name, unnamedIndexPrefix) && !isMeasurement(leafType, arrowTypes[name]):
			note(fmt.Sprintf("skipped column %q, which labels the rows", name))
			continue
		}
		columns = append(columns, column{leaf.ColumnIndex, newAppender(leafType, leaves[leaf.ColumnIndex], arrowTypes[name])})
		if name == unnamedIndexPrefix+"0__" {
			name = "index"
		}
		header = append(csvtext.AppendText(header, name), ',')
	}
	if len(columns) == 0 {
		return errors.New("it has no column of single values")
	}
	var index *rangeIndex
	if found, ok := findRangeIndex(file); ok {
		if _, isStored := file.Schema().Lookup(found.Name); !isStored {
			index, header = &found, append(csvtext.AppendText(header, found.Name), ',')
		}
	}
	header[len(header)-1] = '\n'
	if _, err := w.Write(header); err != nil {
		return err
	}
	for _, group := range file.RowGroups() {
		if err := writeGroup(w, group, columns, index); err != nil {
			return err
		}
	}
	return nil
}

// unnamedIndexPrefix starts the name under which pandas stores an index that has none.
const unnamedIndexPrefix = "__index_level_"

// writeGroup decodes a row group's columns in turn, and formats its rows on several
// threads. If index is not nil, it appends that column and advances its start.
func writeGroup(w io.Writer, group parquet.RowGroup, columns []column, index *rangeIndex) error {
	const batchValues, maxThreads = 32 << 10, 8
	readers := make([]parquet.ColumnChunkValueReader, len(columns))
	for c, column := range columns {
		readers[c] = parquet.NewColumnChunkValueReader(group.ColumnChunks()[column.leafIndex])
		defer readers[c].Close()
	}
	remainingRows := group.NumRows()
	return parallel.WriteOrdered(w, min(runtime.GOMAXPROCS(0), maxThreads), func() (parallel.OutputJob, error) {
		rowCount := int(min(remainingRows, int64(batchValues/len(columns)+1)))
		if rowCount <= 0 {
			return nil, io.EOF
		}
		remainingRows -= int64(rowCount)
		values := make([]parquet.Value, rowCount*len(columns))
		for c, reader := range readers {
			if err := readValues(reader, values[c*rowCount:][:rowCount]); err != nil {
				return nil, fmt.Errorf("the file is damaged: %w", err)
			}
		}
		var indexStart int64
		if index != nil {
			indexStart, index.Start = index.Start, index.Start+int64(rowCount)*index.Step
		}
		return func(text []byte) ([]byte, error) {
			for r := range rowCount {
				for c, column := range columns {
					if value := values[c*rowCount+r]; value.IsNull() {
						text = append(text, csvtext.Null...)
					} else {
						text = column.appendValue(text, value)
					}
					text = append(text, ',')
				}
				if index != nil {
					text = append(strconv.AppendInt(text, indexStart+int64(r)*index.Step, 10), ',')
				}
				text[len(text)-1] = '\n'
			}
			return text, nil
		}, nil
	})
}

// readValues fills values with ones that outlive the reader's page.
func readValues(reader parquet.ValueReader, values []parquet.Value) error {
	for len(values) > 0 {
		n, err := reader.ReadValues(values)
		if n > 0 && (values[0].IsNull() || values[0].Kind() >= parquet.ByteArray || values[0].Kind() == parquet.Int96) {
			for i := range n {
				values[i] = values[i].Clone()
			}
		}
		if values = values[n:]; len(values) > 0 && (err != nil || n == 0) {
			return fmt.Errorf("a column has too few values: %w", cmp.Or(err, io.ErrNoProgress))
		}
	}
	return nil
}
