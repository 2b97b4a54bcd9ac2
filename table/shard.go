package table

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/molf-nn/molf/internal/cluster"
)

// selectShard returns a reader of this rank's rows. Shards are consecutive.
//
// Each rank takes an equal range of the files' bytes, aligned to line boundaries.
// That fails if a quoted cell spans a boundary, or if too few files are seekable;
// then every rank counts the blocks and takes a range of those.
func (files fileSet) selectShard(ctx context.Context, comm Cluster) (blockReader, error) {
	rank, size := cluster.GetRank(comm), cluster.GetSize(comm)
	if size == 1 {
		return files.newBlockReader(), nil
	}
	local, ranges, err := files.selectByteRanges(ctx, rank, size)
	if err = cluster.SynchronizeError(comm, err); err != nil {
		return blockReader{}, err
	}
	shardInfos, err := cluster.AllGather(comm, local)
	if err != nil {
		return blockReader{}, err
	}
	if slices.ContainsFunc(shardInfos, func(c shardInfo) bool { return !slices.Equal(c.Sizes, local.Sizes) }) {
		return blockReader{}, errors.New("the ranks see different files under the same names; put the table where all can read it")
	}
	if slices.ContainsFunc(shardInfos, func(c shardInfo) bool { return c.Failed }) {
		blocks, err := files.selectBlockRange(ctx, rank, size)
		return blocks, cluster.SynchronizeError(comm, err)
	}
	blocks := blockReader{limit: -1}
	for i, p := range ranges {
		if p.file != nil {
			for _, earlier := range shardInfos[:rank] {
				p.line += earlier.Lines[i]
			}
			blocks.ranges = append(blocks.ranges, p)
		}
	}
	return blocks, nil
}

// shardInfo is what a rank sends to the others about its byte range.
type shardInfo struct {
	Sizes  []int64 // of the files
	Lines  []int   // in its range of each file, unless that range ends the file
	Failed bool
}

// selectByteRanges returns this rank's range of each file, which is zero if it has none.
func (files fileSet) selectByteRanges(ctx context.Context, rank, size int) (shardInfo, []byteRange, error) {
	local := shardInfo{Lines: make([]int, len(files))}
	var total int64
	for _, f := range files {
		local.Sizes, total = append(local.Sizes, f.size), total+f.size
	}
	low, high := total*int64(rank)/int64(size), total*int64(rank+1)/int64(size)
	ranges := make([]byteRange, len(files))
	for i, f := range files {
		switch {
		case !f.isSeekable || f.dialect.RowWidth > 0:
			local.Failed = local.Failed || len(files) < size
			if low <= f.size/2 && f.size/2 < high {
				ranges[i] = f.getFullRange()
			}
		case low < f.size && high > 0:
			var err error
			if ranges[i], local.Lines[i], err = f.alignRange(ctx, low, high); errors.Is(err, errNotSplittable) {
				local.Failed = true
			} else if err != nil {
				return local, nil, err
			}
		}
		low, high = low-f.size, high-f.size
	}
	return local, ranges, nil
}

var errNotSplittable = errors.New("the file cannot be split at line boundaries")

// alignRange returns the range of the lines that start in [low, high), and their
// count unless the range ends the file.
func (f *file) alignRange(ctx context.Context, low, high int64) (p byteRange, lines int, err error) {
	p = f.getFullRange()
	if p.start, err = f.findLineStart(low); err != nil {
		return p, 0, err
	}
	if p.end, err = f.findLineStart(high); err != nil || p.start == p.end {
		return byteRange{}, 0, err
	}
	if p.end == f.size {
		p.end = -1
		return p, 0, nil
	}
	blocks := blockReader{ranges: []byteRange{p}, limit: -1}
	defer blocks.close()
	for ctx.Err() == nil {
		b, err := blocks.readBlock()
		if errors.Is(err, io.EOF) {
			return p, lines, nil
		}
		if err != nil || f.dialect.FindLastRowEnd(b.data) < len(b.data) {
			return p, 0, errNotSplittable
		}
		lines = blocks.splitter.line - p.line
		blockPool.Put(b)
	}
	return p, 0, ctx.Err()
}

// findLineStart returns the first start of a data line at or after offset. It never
// splits the footer.
func (f *file) findLineStart(offset int64) (int64, error) {
	if offset <= f.start {
		return f.start, nil
	}
	t, err := f.openText()
	if err != nil {
		return 0, f.wrapError(err)
	}
	defer t.Close()
	window := make([]byte, footerBytes)
	for at := offset - 1; at < f.size-footerBytes; at += footerBytes {
		if _, err := t.seekable.ReadAt(window, at); err != nil {
			return 0, f.wrapError(err)
		}
		i := int64(bytes.IndexByte(window, '\n'))
		if i >= 0 && at+i < f.size-footerBytes {
			return at + i + 1, nil
		}
		if i < 0 && bytes.Count(window, []byte{'\r'}) > 1 {
			return 0, errNotSplittable // The line ends are CR.
		}
	}
	return f.size, nil
}

func (files fileSet) selectBlockRange(ctx context.Context, rank, size int) (blockReader, error) {
	count := 0
	err := processBlocks(ctx, files.newBlockReader(), 1,
		func(*block) (struct{}, error) { return struct{}{}, nil },
		func(struct{}) error { count++; return nil })
	blocks := files.newBlockReader()
	// Rounding up gives the rows of a small table to rank 0.
	blocks.skipCount = (count*rank + size - 1) / size
	blocks.limit = (count*(rank+1)+size-1)/size - blocks.skipCount
	return blocks, err
}
