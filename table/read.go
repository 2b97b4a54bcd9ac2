package table

import (
	"context"
	"fmt"
	"runtime"
	"slices"

	"github.com/molf-nn/molf/internal/cluster"
	"github.com/molf-nn/molf/internal/parallel"
)

// ReadFile reads a table with the default options.
func ReadFile(path string) (*Table, error) { return Read(context.Background(), Options{}, path) }

// Read reads one or more files with the same columns, in any order, as one table.
//
// It infers each column's kind from the first rows and parses the whole table. If
// some cells contradict a column's reading, it infers that column again from all
// rows, and parses again if the reading changes.
func Read(ctx context.Context, options Options, paths ...string) (*Table, error) {
	r := reader{ctx: ctx, options: &options}
	files, err := openFiles(&options, paths, true)
	defer files.close()
	if err == nil {
		r.files = files
		r.plan, err = newPlan(files, &options)
	}
	if err = cluster.SynchronizeError(options.Cluster, err); err != nil {
		return nil, err
	}
	if r.blocks, err = files.selectShard(ctx, options.Cluster); err != nil {
		return nil, err
	}
	t, err := r.readTable()
	if err != nil && t != nil {
		t.Close()
		t = nil
	}
	return t, err
}

type reader struct {
	ctx     context.Context
	options *Options
	files   fileSet
	plan    *plan
	blocks  blockReader // of this process's shard; each pass takes a copy
}

// readTable may return both an error and a table, which the caller must close.
func (r *reader) readTable() (*Table, error) {
	t, stats, err := r.parseShard()
	if err != nil {
		return t, err
	}
	if changed, err := r.reinferColumnTypes(stats); err != nil {
		return t, err
	} else if changed {
		t.Close()
		runtime.GC() // The second table reuses the memory of the first.
		if t, stats, err = r.parseShard(); err != nil {
			return t, err
		}
	}
	first := r.files[0]
	if stats.RowCount == 0 {
		return t, &Error{File: first.name, Message: "the table has a header but no rows"}
	}
	if declared := first.declaredRows; declared > 0 && len(r.files) == 1 && declared != stats.RowCount {
		return t, &Error{File: first.name, Line: 1, Message: fmt.Sprintf("it declares %d rows, but %d follow", declared, stats.RowCount)}
	}
	columns, recodings, notes := r.plan.buildColumns(stats)
	t.columns, t.outputs = columns, first.outputs
	t.notes = slices.Concat(r.files.listNotes(), stats.Skipped.listNotes(), r.plan.notes, notes)
	return t, cluster.SynchronizeError(r.options.Cluster, t.recodeLevels(recodings))
}

// parseShard parses this process's shard, and returns the merged statistics of all shards.
func (r *reader) parseShard() (*Table, *parseStats, error) {
	width := len(r.plan.readers)
	t := newTable(r.files[0].name, make([]Column, width), r.plan.index, r.options.getMemoryLimit())
	t.keptTexts = make([][]string, len(r.plan.keptColumns))
	clear(r.plan.hashed)
	local, chunks := newParseStats(width), chunker{table: t}
	err := processBlocks(r.ctx, r.blocks, r.options.getThreadCount(), r.plan.parseBlock, func(p *parsedBlock) error {
		defer parsedBlockPool.Put(p)
		local.merge(&p.stats)
		for c := range local.Columns {
			if local.Columns[c].Hashed {
				r.plan.hashed[c].Store(true)
			}
		}
		return chunks.addBlock(p)
	})
	if err == nil {
		err = chunks.flushChunk()
	}
	if err = cluster.SynchronizeError(r.options.Cluster, err); err != nil {
		return t, nil, err
	}
	shards, err := cluster.AllGather(r.options.Cluster, &local)
	if err != nil {
		return t, nil, err
	}
	all := shards[0]
	for rank := 1; rank < len(shards); rank++ {
		if rank == cluster.GetRank(r.options.Cluster) {
			t.firstRow = all.RowCount
		}
		all.merge(shards[rank])
	}
	t.totalRows, t.isSharded = all.RowCount, len(shards) > 1
	return t, all, nil
}

// reinferColumnTypes counts the cell types of the columns that contradict the plan
// over all rows, and reports whether the plan changed.
func (r *reader) reinferColumnTypes(stats *parseStats) (bool, error) {
	var columnIndices []int
	for c, column := range stats.Columns {
		if column.Err != nil || (column.NeedsInference && r.plan.known[c].Kind == "") {
			columnIndices = append(columnIndices, c)
		}
	}
	if columnIndices == nil {
		return false, nil
	}
	add := func(sum, counts []typeCounts) {
		for i := range sum {
			sum[i].merge(&counts[i])
		}
	}
	local := make([]typeCounts, len(columnIndices))
	err := processBlocks(r.ctx, r.blocks, r.options.getThreadCount(),
		func(b *block) ([]typeCounts, error) { return r.plan.countTypes(b, columnIndices) },
		func(counts []typeCounts) error { add(local, counts); return nil })
	if err = cluster.SynchronizeError(r.options.Cluster, err); err != nil {
		return false, err
	}
	shards, err := cluster.AllGather(r.options.Cluster, local)
	if err != nil {
		return false, err
	}
	for _, fraction := range shards[1:] {
		add(shards[0], fraction)
	}
	for i, c := range columnIndices {
		r.plan.counts[c] = shards[0][i]
	}
	return r.plan.inferReadings(), nil
}

// processBlocks runs work on the blocks concurrently, and passes the results to collect in order.
func processBlocks[T any](ctx context.Context, blocks blockReader, threads int, work func(*block) (T, error), collect func(T) error) error {
	defer blocks.close()
	var results []*T
	// The pipeline writes once for each job, in order.
	onWrite := writerFunc(func([]byte) (int, error) {
		result := results[0]
		results = slices.Delete(results, 0, 1)
		return 0, collect(*result)
	})
	return parallel.WriteOrdered(onWrite, threads, func() (parallel.OutputJob, error) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		b, err := blocks.readBlock()
		if err != nil {
			return nil, err
		}
		result := new(T)
		results = append(results, result)
		return func([]byte) (_ []byte, err error) {
			defer blockPool.Put(b)
			if *result, err = work(b); err != nil {
				err = b.file.wrapError(err)
			}
			return nil, err
		}, nil
	})
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }
