// Package generate generates the test problems of the two papers, at any size.
package generate

import (
	"io"
	"math/rand/v2"
	"runtime"
	"slices"

	"github.com/molf-nn/molf/internal/tablewriter"
)

// Problem is an unbounded table. Its rows depend only on a seed, and a short
// table is the start of a longer one.
type Problem struct {
	Name        string
	Description string
	Inputs      []string
	Targets     []string
	// newRowGenerator returns a function that fills in the next row.
	newRowGenerator func(*rand.Rand) func(row []float64)
}

// ListProblems lists every problem.
func ListProblems() []Problem { return []Problem{NewMatrixInverse(), NewLorenz(), NewFlux()} }

// GetColumnNames returns the names of the inputs, then of the targets.
func (p Problem) GetColumnNames() []string { return slices.Concat(p.Inputs, p.Targets) }

// newBatchGenerator returns a function that generates the next count rows.
func (p Problem) newBatchGenerator(seed uint64) func(count int) [][]float64 {
	width := len(p.Inputs) + len(p.Targets)
	fill := p.newRowGenerator(rand.New(rand.NewPCG(seed, 0x6d6f6c66)))
	return func(count int) [][]float64 {
		rows := slices.AppendSeq(make([][]float64, 0, count), slices.Chunk(make([]float64, count*width), width))
		for _, row := range rows {
			fill(row)
		}
		return rows
	}
}

// GenerateRows returns the first count rows, in the order of GetColumnNames.
func (p Problem) GenerateRows(count int, seed uint64) [][]float64 {
	return p.newBatchGenerator(seed)(count)
}

// NewSource returns the first count rows as a table to write.
func (p Problem) NewSource(count int, seed uint64) tablewriter.Source {
	source := tablewriter.Source{RowCount: count, Threads: runtime.GOMAXPROCS(0)}
	for _, name := range p.GetColumnNames() {
		source.Columns = append(source.Columns, tablewriter.Column{Name: name})
	}
	generateBatch, columnCount := p.newBatchGenerator(seed), len(source.Columns)
	source.NextJob = func() (tablewriter.BatchJob, error) {
		if count <= 0 {
			return nil, io.EOF
		}
		rows := generateBatch(min(count, tablewriter.GetBatchRowCount(columnCount)))
		count -= len(rows)
		return func() (tablewriter.Batch, error) { return tablewriter.TransposeRows(rows, columnCount), nil }, nil
	}
	return source
}
