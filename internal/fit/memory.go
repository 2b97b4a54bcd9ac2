package fit

import (
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/molf-nn/molf/internal/dataset"
)

// columnMemory is the memory that grows with the number of columns and cannot spill to disk, in bytes.
type columnMemory struct {
	// descriptions holds the columns' statistics, their schemas and the model.
	descriptions int64
	// samples holds the rows that validation, screening and calibration keep.
	samples int64
	// perThread holds one thread's batch, blocks and partial samples.
	perThread int64
}

func estimateColumnMemory(layout *dataset.Layout, hasValidation bool) columnMemory {
	const (
		bytesPerColumn = 2500
		// A sample has a limit on its cells, but keeps about 200 rows for each of ten folds however wide they are.
		sampleRowCount, threadRowCount, blockRowCount = 2000, 700, 96
	)
	_, rowCount, _ := layout.Table.Share()
	columnCount := int64(len(layout.Inputs) + len(layout.Targets))
	memory := columnMemory{descriptions: bytesPerColumn * columnCount, perThread: 8 * columnCount * int64(blockRowCount+min(rowCount, threadRowCount))}
	if hasValidation {
		memory.samples = 8 * columnCount * int64(min(rowCount, sampleRowCount))
	}
	return memory
}

// planMemory refuses a table whose columns cannot fit in the budget. It returns the
// number of threads whose buffers fit, and the bytes that are then not available for training.
func planMemory(layout *dataset.Layout, options Options) (threadCount int, reservedBytes int64, _ error) {
	// An estimate below programBytes is part of the program's own size, which a small budget does not cover.
	const programBytes = 24 << 20
	budget, memory := options.Training.Memory, estimateColumnMemory(layout, !options.Training.Plain)
	required := memory.descriptions + memory.samples + memory.perThread
	if minBudget := (required + programBytes) * 8 / 7; required > programBytes && minBudget > budget { // the table has an eighth
		return 0, 0, fmt.Errorf("a table of %d inputs and targets needs about %s of memory, but the limit is %s; ignore some columns or allow more memory",
			len(layout.Inputs)+len(layout.Targets), humanize.IBytes(uint64(minBudget)), humanize.IBytes(uint64(budget)))
	}
	spareBytes := max(budget-budget/8-programBytes-required, programBytes-required)
	threadCount = int(min(int64(options.Training.Threads), 1+spareBytes/2/memory.perThread))
	return threadCount, memory.descriptions + memory.samples, nil
}
