package table

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
)

const (
	// blockBytes is the usual size of a block, which with its values fits a core's cache.
	blockBytes = 256 << 10
	// footerBytes is the length of the file suffix that the last block always contains.
	footerBytes = 4 << 10
)

// block is a sequence of complete rows, which can be parsed independently.
type block struct {
	file   *file
	data   []byte // ends in a newline
	line   int    // of its first byte
	isLast bool   // it ends the file
}

var blockPool = sync.Pool{New: func() any { return new(block) }}

// blockSplitter splits part of a file into blocks.
type blockSplitter struct {
	file      *file
	text      io.Reader
	line      int
	endsFile  bool // the end of text is that of the file
	remainder []byte
	done      bool
}

// readBlock returns the next block, or io.EOF.
func (c *blockSplitter) readBlock() (*block, error) {
	if c.done {
		return nil, io.EOF
	}
	b := blockPool.Get().(*block)
	data := append(b.data[:0], c.remainder...)
	length := 0
	for length == 0 && !c.done {
		if len(data) > MaxRowBytes+footerBytes {
			return nil, c.file.wrapError(newRowTooLongError(c.line))
		}
		var err error
		if data, c.done, err = readMore(c.text, data, max(blockBytes, min(2*len(data), MaxRowBytes+2*footerBytes))); err != nil {
			return nil, c.file.wrapError(err)
		}
		if length = len(data); !c.done {
			length = c.file.dialect.FindLastRowEnd(data[:len(data)-footerBytes])
		}
	}
	c.remainder = append(c.remainder[:0], data[length:]...)
	*b = block{file: c.file, data: data[:length], line: c.line, isLast: c.done && c.endsFile}
	c.line += bytes.Count(b.data, []byte{'\n'})
	b.data = terminateLine(b.data)
	return b, nil
}

func newRowTooLongError(line int) error {
	message := fmt.Sprintf("the row is longer than the limit of %d MB, or opens a quote that is never closed", MaxRowBytes>>20)
	return &Error{Line: line, Message: message}
}

// readMore extends data to size bytes, or to the end of r, and makes every line
// end in a newline.
func readMore(r io.Reader, data []byte, size int) (_ []byte, ended bool, err error) {
	// Not io.ReadFull, which would hide the io.ErrUnexpectedEOF of a truncated archive.
	data = slices.Grow(data, size+1-len(data))
	for len(data) < size && err == nil {
		var n int
		n, err = r.Read(data[len(data):size])
		data = data[:len(data)+n]
	}
	if ended = err == io.EOF; ended {
		// DOS ends a file with Ctrl-Z, and loggers pad theirs with zeros.
		data, err = bytes.TrimRight(data, "\x1a\x00"), nil
	}
	replaceLoneReturns(data)
	return data, ended, err
}

// replaceLoneReturns converts CR line ends to LF. It keeps a CR that precedes an
// LF or ends data.
func replaceLoneReturns(data []byte) {
	for {
		start := bytes.IndexByte(data, '\r')
		if start < 0 {
			return
		}
		end := start
		for end < len(data) && data[end] == '\r' {
			end++
		}
		if end < len(data) && data[end] != '\n' {
			for i := start; i < end; i++ {
				data[i] = '\n'
			}
		}
		data = data[end:]
	}
}

func terminateLine(data []byte) []byte {
	if len(data) > 0 && data[len(data)-1] == '\n' {
		return data
	}
	return append(data, '\n')
}

// byteRange is the part of a file that one process reads.
type byteRange struct {
	file       *file
	start, end int64 // offsets in the file's text; an end of -1 is the end of the text
	line       int   // at start
}

// blockReader splits a list of byte ranges into blocks.
type blockReader struct {
	ranges    []byteRange
	skipCount int // blocks to skip first
	limit     int // blocks to return, unless negative

	text     *textStream
	splitter *blockSplitter
}

// readBlock returns the next block, or io.EOF.
func (r *blockReader) readBlock() (*block, error) {
	for r.limit != 0 {
		if r.splitter == nil {
			if len(r.ranges) == 0 {
				break
			}
			if err := r.openRange(r.ranges[0]); err != nil {
				return nil, r.ranges[0].file.wrapError(err)
			}
			r.ranges = r.ranges[1:]
		}
		b, err := r.splitter.readBlock()
		switch {
		case errors.Is(err, io.EOF):
			r.close()
		case err != nil:
			return nil, err
		case r.skipCount > 0:
			r.skipCount--
			blockPool.Put(b)
		default:
			r.limit--
			return b, nil
		}
	}
	return nil, io.EOF
}

func (r *blockReader) openRange(p byteRange) (err error) {
	if r.text, err = p.file.reopenText(); err != nil {
		return err
	}
	r.splitter = &blockSplitter{file: p.file, text: r.text, line: p.line, endsFile: p.end < 0}
	if plain := r.text.seekable; plain != nil {
		if p.end < 0 {
			p.end = plain.Size()
		}
		r.splitter.text = io.NewSectionReader(plain, p.start, p.end-p.start)
		return nil
	}
	if _, err := io.CopyN(io.Discard, r.text, p.start); !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

func (r *blockReader) close() {
	if r.text != nil {
		r.text.Close()
	}
	r.text, r.splitter = nil, nil
}
