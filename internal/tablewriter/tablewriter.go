// Package tablewriter streams a table to CSV, Excel or Parquet in bounded memory.
package tablewriter

import (
	"compress/gzip"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/molf-nn/molf/internal/parallel"
)

// Type is the type of a column's cells.
type Type int

// The types.
const (
	Number  Type = iota // NaN is a missing value
	Integer             // held as a float64
	Text                // "" is a missing value
)

// Column describes one column.
type Column struct {
	Name string
	Type Type
}

// Cells is one column of a batch. A Text column has Texts, and the others have Numbers.
// If those have Texts too, a text format writes Texts, to keep the numbers' spelling.
type Cells struct {
	Numbers []float64
	Texts   []string
}

// Batch is consecutive rows, by column.
type Batch []Cells

func (b Batch) countRows() int { return max(len(b[0].Numbers), len(b[0].Texts)) }

// TransposeRows returns rows of numbers as a batch.
func TransposeRows(rows [][]float64, columnCount int) Batch {
	batch := make(Batch, columnCount)
	for j := range batch {
		batch[j].Numbers = make([]float64, len(rows))
		for i, row := range rows {
			batch[j].Numbers[i] = row[j]
		}
	}
	return batch
}

// BatchJob computes a batch. Jobs run concurrently.
type BatchJob func() (Batch, error)

// Source is a table that is produced in batches.
type Source struct {
	Columns []Column
	// NextJob returns the job of the next batch, or io.EOF. Calls are sequential.
	NextJob func() (BatchJob, error)
	// RowCount is 0 if it is unknown. It lets a format refuse a long table at once.
	RowCount int
	Threads  int
}

// Format writes a table whose column names are distinct.
type Format func(w io.Writer, source Source) error

var formatsByExtension = map[string]Format{
	".tsv":     newTextFormat('\t'),
	".xlsx":    writeExcel,
	".parquet": writeParquet,
	".pq":      writeParquet,
}

// unsupportedExtensions name binary formats, whose readers would reject CSV.
var unsupportedExtensions = []string{".xls", ".xlsm", ".xlsb", ".ods", ".feather", ".arrow", ".zip", ".zst", ".bz2", ".xz"}

// CSV is the default format.
var CSV = newTextFormat(',')

// SelectFormat returns the format of path's extension, by default CSV. A final ".gz" compresses it.
func SelectFormat(path string) (Format, error) {
	name, isCompressed := strings.CutSuffix(strings.ToLower(path), ".gz")
	extension := filepath.Ext(name)
	if slices.Contains(unsupportedExtensions, extension) {
		return nil, fmt.Errorf("cannot write the format %s: expected .csv, .tsv, .csv.gz, .xlsx or .parquet", extension)
	}
	format := formatsByExtension[extension]
	if format == nil {
		format = CSV
	}
	if !isCompressed {
		return format, nil
	}
	return func(w io.Writer, source Source) error {
		compressor := gzip.NewWriter(w)
		if err := format(compressor, source); err != nil {
			return err
		}
		return compressor.Close()
	}, nil
}

// WriteTable writes source. A duplicate column name, such as a target named "status", gets a numeric suffix.
func (f Format) WriteTable(w io.Writer, source Source) error {
	source.Columns = slices.Clone(source.Columns)
	isUsed := map[string]bool{}
	for j, column := range source.Columns {
		name := column.Name
		for n := 2; isUsed[name]; n++ {
			name = column.Name + "_" + strconv.Itoa(n)
		}
		isUsed[name], source.Columns[j].Name = true, name
	}
	return f(w, source)
}

// GetBatchRowCount returns a batch length that keeps a batch near 256 KiB of numbers.
func GetBatchRowCount(columnCount int) int { return max(1<<15/columnCount, 1) }

// visitBatches runs the jobs concurrently, and passes their batches to visit in order.
func (s Source) visitBatches(visit func(Batch) error) error {
	queue := &batchQueue{visit: visit}
	return parallel.WriteOrdered(queue, s.Threads, func() (parallel.OutputJob, error) {
		job, err := s.NextJob()
		if err != nil {
			return nil, err
		}
		batch := new(Batch)
		queue.pending = append(queue.pending, batch)
		return func([]byte) (_ []byte, err error) {
			*batch, err = job()
			return nil, err
		}, nil
	})
}

// batchQueue visits its oldest batch on each Write, which WriteOrdered calls once for each finished job.
type batchQueue struct {
	pending []*Batch
	visit   func(Batch) error
}

func (q *batchQueue) Write([]byte) (int, error) {
	batch := *q.pending[0]
	q.pending = slices.Delete(q.pending, 0, 1)
	return 0, q.visit(batch)
}
