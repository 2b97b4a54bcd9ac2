package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"

	"github.com/dustin/go-humanize"

	"github.com/molf-nn/molf"
)

// initialHeapBytes is the heap size that triggers the first garbage collection.
const initialHeapBytes = 32 << 20

// deferFirstCollection skips the early collections, which take a third of a very
// short fit. It does nothing if GOGC is set or the budget is small.
func deferFirstCollection(budget int64) {
	if os.Getenv("GOGC") != "" || budget > 0 && budget < 16*initialHeapBytes {
		return
	}
	// The first collection runs at 4 MB × GOGC/100. The cleanup runs after that collection.
	previousPercent := debug.SetGCPercent(100 * initialHeapBytes / (4 << 20))
	runtime.AddCleanup(new([64]byte), func(percent int) { debug.SetGCPercent(percent) }, previousPercent)
}

// limitHeap sets the runtime's soft memory limit. Otherwise the heap may reach twice
// the live size, which for the default budget is the container's whole limit.
func limitHeap(budget int64) {
	const minLimit = 48 << 20 // below this the collector runs continuously
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(max(budget-max(budget/10, executableBytes), minLimit))
	}
}

// executableBytes is about the resident size of the executable, which the runtime does not count.
const executableBytes = 32 << 20

// getBudget returns --memory, or its default.
func (r *readFlags) getBudget() int64 { return cmp.Or(r.memory, molf.DefaultMemory()) }

// loadModelWithinBudget is loadModel, unless the model's file is too large for --memory.
func (r *readFlags) loadModelWithinBudget(ctx context.Context, path string) (*molf.Model, error) {
	const bytesPerFileByte = 4 // the text, its records and the compiled networks
	limitHeap(r.getBudget())
	if info, err := os.Stat(path); err == nil {
		if required := bytesPerFileByte * info.Size(); required > max(r.getBudget()-executableBytes, executableBytes) {
			return nil, fmt.Errorf("%s: a model of %s needs about %s of memory, but the limit is %s", path,
				humanize.IBytes(uint64(info.Size())), humanize.IBytes(uint64(required+executableBytes)), humanize.IBytes(uint64(r.getBudget())))
		}
	}
	return loadModel(ctx, path)
}

// limitStreamThreads returns the threads that predict a stream: as many of --threads as have batches that fit in --memory.
func (r *readFlags) limitStreamThreads(inputCount int) int {
	const bytesPerThread, bytesPerInput = 8 << 20, 2 << 10
	maxCount := max(r.getBudget()/2/int64(bytesPerThread+bytesPerInput*inputCount), 1)
	return int(min(int64(cmp.Or(r.table.Threads, runtime.GOMAXPROCS(0))), maxCount))
}
