package model

import (
	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/linalg"
	"github.com/molf-nn/molf/internal/network"
)

// blockRowCount is the most rows that are processed together.
const blockRowCount = 96

// chooseBlockRowCount returns fewer rows for thousands of features, since each model keeps a block for each thread.
func chooseBlockRowCount(p *Program) int {
	const maxCellCount, step = 1 << 17, 16
	return min(max(maxCellCount/(1+p.CountFeatures())/step, 1)*step, blockRowCount)
}

// block is the working memory for up to maxRowCount rows. Its matrices have a column for each row.
type block struct {
	maxRowCount int
	x, y        linalg.Dense // x begins with a row of ones
	hidden      [2][]float64
	ones        [blockRowCount]float64
	scratch     [blockRowCount]float64

	activeTrends []activeTrend
	components   *block // see viewComponents; nil unless the program has a Basis

	// The transposed raw rows of PredictRows, allocated on first use.
	cells [][blockRowCount]float64
	raw   [][]float64 // views of cells
}

func newBlock(p *Program) *block {
	n := chooseBlockRowCount(p)
	b := &block{maxRowCount: n, x: linalg.New[float64](1+p.CountFeatures(), n), y: linalg.New[float64](p.CountOutputs(), n)}
	for i := range b.hidden {
		b.hidden[i] = linalg.New[float64](1+p.GetMaxWidth(), n).Data
	}
	for i := range b.ones {
		b.ones[i] = 1
	}
	copy(b.x.GetRow(0), b.ones[:])
	if p.Basis != nil {
		b.components = &block{y: linalg.New[float64](p.Basis.Cols, n), ones: b.ones}
	}
	return b
}

// forEachBlock calls visit for each block of rows of the raw columns, with b.x set to their features.
func (m *Model) forEachBlock(raw [][]float64, visit func(b *block, start int)) {
	b := m.blocks.Get().(*block)
	defer m.blocks.Put(b)
	for start, rows := 0, len(raw[0]); start < rows; start += b.maxRowCount {
		m.encodeBlock(b, raw, start, min(start+b.maxRowCount, rows))
		visit(b, start)
	}
}

func (m *Model) encodeBlock(b *block, raw [][]float64, start, end int) {
	b.x.Cols, b.y.Cols = end-start, end-start
	for k := range m.Schema.Features {
		f := &m.Schema.Features[k]
		f.ComputeValues(b.x.GetRow(1+k), raw[f.Input][start:end])
	}
	m.clampBlockFeatures(b, raw, start)
}

// computeOutputs sets b.y from b.x. p must be no wider than the program that b was allocated for.
func (b *block) computeOutputs(p *Program) {
	if p.Basis == nil {
		b.runNetworks(p)
		return
	}
	view := b.viewComponents()
	view.runNetworks(p)
	linalg.MultiplyMatrices(b.y, *p.Basis, view.y)
}

func (b *block) runNetworks(p *Program) {
	n := b.x.Cols
	linalg.MultiplyMatrices(b.y, p.Direct, b.x)
	for _, branch := range p.Branches {
		in := b.x
		for l, w := range branch.Hidden {
			out := linalg.NewView(1+w.Rows, n, b.hidden[l%2])
			copy(out.GetRow(0), b.ones[:])
			linalg.MultiplyMatrices(out.SliceRows(1, out.Rows), w, in)
			network.ApplyActivation(branch.Activation, out.Data[n:], out.Data[n:])
			in = out
		}
		linalg.AddMatrixProduct(b.y, 1, branch.Output, in.SliceRows(1, in.Rows))
	}
}

// computeResults sets b.y to the results for the features in b.x.
func (m *Model) computeResults(b *block) {
	b.computeOutputs(m.program)
	b.addTrendTerms()
	if m.IsClassifier() {
		applySoftmaxToColumns(b.y, b.scratch[:b.y.Cols])
		return
	}
	for j := range m.Schema.Targets {
		m.Schema.Targets[j].DecodeOutputs(b.y.GetRow(j))
	}
}

// applySoftmaxToColumns converts each column of logits to probabilities. It overwrites scratch, of length y.Cols.
func applySoftmaxToColumns(y linalg.Dense, scratch []float64) {
	copy(scratch, y.GetRow(0))
	for c := 1; c < y.Rows; c++ {
		for i, v := range y.GetRow(c) {
			scratch[i] = max(scratch[i], v)
		}
	}
	for c := range y.Rows {
		kernel.Axpy(y.GetRow(c), -1, scratch)
		kernel.ApplyExp(y.GetRow(c), y.GetRow(c))
	}
	clear(scratch)
	for c := range y.Rows {
		kernel.Axpy(scratch, 1, y.GetRow(c))
	}
	for i, sum := range scratch {
		scratch[i] = 1 / sum
	}
	linalg.MultiplyRows(y, scratch, y)
}

// PredictColumns sets a column of out for each result, given a column for each raw value.
func (m *Model) PredictColumns(out, raw [][]float64) {
	m.forEachBlock(raw, func(b *block, start int) {
		m.computeResults(b)
		for o, column := range out {
			copy(column[start:], b.y.GetRow(o))
		}
	})
}

// PredictRows sets each row of out to the results for that raw row.
func (m *Model) PredictRows(out, raw [][]float64) {
	b := m.blocks.Get().(*block)
	defer m.blocks.Put(b)
	if b.raw == nil {
		b.cells = make([][blockRowCount]float64, len(m.Schema.Inputs))
		for j := range b.cells {
			b.raw = append(b.raw, b.cells[j][:])
		}
	}
	for start := 0; start < len(raw); start += b.maxRowCount {
		end := min(start+b.maxRowCount, len(raw))
		copyRowsToColumns(b.cells, raw[start:end])
		m.encodeBlock(b, b.raw, 0, end-start)
		m.computeResults(b)
		copyColumnsToRows(out[start:end], b.y)
	}
}

func copyRowsToColumns(columns [][blockRowCount]float64, rows [][]float64) {
	for i := range min(len(rows), blockRowCount) {
		for j, v := range rows[i][:len(columns)] {
			columns[j][i] = v
		}
	}
}

func copyColumnsToRows(rows [][]float64, columns linalg.Dense) {
	for i, row := range rows {
		offset := i
		for o := range row[:columns.Rows] {
			row[o] = columns.Data[offset]
			offset += columns.Stride
		}
	}
}

// GetRowsPerTask returns a row count whose work outweighs the overhead of a parallel task.
func (m *Model) GetRowsPerTask() int {
	return blockRowCount * (1 + 4096/(m.program.CountWeights()+256))
}

// NewColumns returns columnCount zeroed columns of length rowCount.
func NewColumns(columnCount, rowCount int) [][]float64 {
	columns, cells := make([][]float64, columnCount), make([]float64, columnCount*rowCount)
	for j := range columns {
		columns[j] = cells[j*rowCount : (j+1)*rowCount : (j+1)*rowCount]
	}
	return columns
}
