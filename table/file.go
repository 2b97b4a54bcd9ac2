package table

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
)

// file is a source whose layout is known.
type file struct {
	*source
	layout
	sections    *sectionTable // nil if the file has no section columns
	start       int64         // the offset of layout.dataLine in the text
	isSeekable  bool          // the text is the file's own bytes, so it supports random access
	sample      []byte        // the first rows of data
	openStream  *textStream   // the whole text, if it cannot or need not be reopened
	cellIndices []int         // for each table column, its cell index in this file's rows
}

const (
	byteOrderMark = "\ufeff"
	// headBytes is the usual length of the text from which a layout is inferred.
	headBytes = 64 << 10
)

// newFile reads the start of a source to infer its layout.
func newFile(s *source) (*file, error) {
	t, err := s.openText()
	if err != nil {
		return nil, err
	}
	f := &file{source: s, isSeekable: t.seekable != nil}
	head, isComplete, err := readHead(t)
	if err == nil {
		err = f.analyzeHead(head, isComplete, t.format)
		f.notes = slices.Concat(t.notes, f.notes)
	}
	switch {
	case err != nil:
		t.Close()
		return nil, err
	case s.pipe != nil:
		t.Reader = io.MultiReader(bytes.NewReader(head), t.Reader)
		f.openStream, s.resources = t, append(s.resources, t)
		return f, nil
	case isComplete && t.format != nil:
		f.openStream = &textStream{seekable: io.NewSectionReader(bytes.NewReader(head), 0, int64(len(head)))}
	}
	return f, t.Close()
}

func (f *file) reopenText() (*textStream, error) {
	if f.openStream == nil {
		return f.openText()
	}
	return &textStream{Reader: f.openStream.Reader, seekable: f.openStream.seekable}, nil
}

func (f *file) getFullRange() byteRange {
	return byteRange{file: f, start: f.start, end: -1, line: f.dataLine}
}

// readHead returns enough text to infer the layout, and whether that is the whole file.
func readHead(r io.Reader) (head []byte, isComplete bool, err error) {
	const minLines = 8
	for size := headBytes; ; size *= 2 {
		head, isComplete, err = readMore(r, head, size)
		if err != nil || isComplete || size > 2*MaxRowBytes || bytes.Count(head, []byte{'\n'}) >= minLines {
			return head, isComplete, err
		}
	}
}

func (f *file) analyzeHead(head []byte, isComplete bool, format Format) error {
	lines := bytes.TrimPrefix(head, []byte(byteOrderMark))
	f.start = int64(len(head) - len(lines))
	if !isComplete {
		ends := "\n"
		if f.options.RowWidth > 0 {
			ends = "\n\t "
		}
		if lines = lines[:bytes.LastIndexAny(lines, ends)+1]; len(lines) == 0 {
			return newRowTooLongError(1)
		}
	}
	decoded := decodeLines(terminateLine(slices.Clip(lines)))
	var err error
	if f.layout, err = findLayout(decoded, isComplete, format, f.options); err != nil {
		return err
	}
	f.start += int64(findLineOffset(lines, f.dataLine))
	if f.sample = decoded[findLineOffset(decoded, f.dataLine):]; !isComplete {
		f.sample = f.sample[:f.dialect.FindLastRowEnd(f.sample)]
	}
	f.sample = terminateLine(slices.Clip(f.sample))
	return f.addSectionColumns(decoded, isComplete)
}

// findLineOffset returns the byte offset of a 1-based line.
func findLineOffset(data []byte, line int) int {
	offset := 0
	for text := range bytes.Lines(data) {
		if line--; line == 0 {
			break
		}
		offset += len(text)
	}
	return offset
}

// matchColumns finds the columns of the table's first file in f.
func (f *file) matchColumns(first *file) error {
	index := newNameIndex(f.names)
	matched := make([]bool, len(f.names))
	var matchedNames []string
	for _, name := range first.names {
		c, ok := index.findName(name)
		if !ok || matched[c] {
			return fmt.Errorf("it lacks the column %s of %s; its columns are %s", quoteText(name), first.name, formatNames(f.names))
		}
		f.cellIndices, matched[c] = append(f.cellIndices, f.columnIndices[c]), true
		matchedNames = append(matchedNames, f.names[c])
	}
	if conflicts := findSymbolConflicts(first.names, matchedNames); conflicts != nil {
		return errors.New(formatSymbolConflict(first.names[conflicts[0]], matchedNames[conflicts[0]]))
	}
	if extra := slices.Index(matched, false); extra >= 0 {
		return fmt.Errorf("it has a column %s that %s lacks", quoteText(f.names[extra]), first.name)
	}
	return nil
}

// getUnit returns the unit of table column c in the file's row of units, or "".
func (f *file) getUnit(c int) string {
	if len(f.units) == 0 {
		return ""
	}
	if i, _ := slices.BinarySearch(f.columnIndices, f.cellIndices[c]); i < len(f.units) {
		return f.units[i]
	}
	return ""
}

// fileSet is the files of one table.
type fileSet []*file

// openFiles infers the layout of each file. If mustBuffer is set, pipes are buffered
// so that they can be read repeatedly.
func openFiles(options *Options, paths []string, mustBuffer bool) (files fileSet, err error) {
	if len(paths) == 0 {
		return nil, errors.New("expected at least one path, got none")
	}
	if err := options.validate(); err != nil {
		return nil, err
	}
	for i, path := range paths {
		s, err := newSource(path, options)
		if err != nil {
			files.close()
			return nil, err
		}
		f, err := files.addSource(s, mustBuffer)
		if err != nil {
			s.resources.Close()
			files.close()
			return nil, s.wrapError(err)
		}
		if files = append(files, f); i > 0 {
			f.sample = nil
		}
	}
	return files, nil
}

func (files fileSet) addSource(s *source, mustBuffer bool) (*file, error) {
	if s.pipe != nil && s.options.isDistributed() {
		return nil, errors.New("a pipe cannot be shared among the ranks of a job; save the table to a file that all can read")
	}
	if mustBuffer {
		if err := s.bufferPipe(); err != nil {
			return nil, err
		}
	}
	f, err := newFile(s)
	if err != nil {
		return nil, err
	}
	if len(files) == 0 {
		f.cellIndices = f.columnIndices
		return f, nil
	}
	return f, f.matchColumns(files[0])
}

func (files fileSet) close() error {
	var err error
	for _, f := range files {
		err = errors.Join(err, f.resources.Close())
	}
	return err
}

// newBlockReader returns a reader of all the rows.
func (files fileSet) newBlockReader() blockReader {
	r := blockReader{limit: -1}
	for _, f := range files {
		r.ranges = append(r.ranges, f.getFullRange())
	}
	return r
}

// listNotes returns the layouts' notes, prefixed by the file name if there are several files.
func (files fileSet) listNotes() []string {
	var notes []string
	for _, f := range files {
		for _, note := range f.notes {
			if len(files) > 1 {
				note = f.name + ": " + note
			}
			notes = append(notes, note)
		}
	}
	if maxCount := 8; len(notes) > maxCount+1 {
		notes = append(notes[:maxCount], fmt.Sprintf("and %d more notes on the other files", len(notes)-maxCount))
	}
	return notes
}
