package table

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"unicode/utf8"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/runes"

	"github.com/molf-nn/molf/internal/spool"
	"github.com/molf-nn/molf/table/internal/scan"
)

// source is a file's bytes. They can be read repeatedly, unless they come from a
// pipe and have not been buffered.
type source struct {
	name    string
	options *Options
	size    int64

	path      string      // of a regular file, which is open only while it is read
	buffered  io.ReaderAt // or a copy of the bytes,
	pipe      io.Reader   // or a reader that can be consumed once
	resources closers
}

// closers closes its elements in reverse order.
type closers []io.Closer

func (c closers) Close() error {
	var err error
	for _, closer := range slices.Backward(c) {
		err = errors.Join(err, closer.Close())
	}
	return err
}

func newSource(path string, options *Options) (*source, error) {
	s := &source{name: path, options: options}
	if path == "-" && options.Stdin != nil {
		s.name, s.pipe = "standard input", options.Stdin
		return s, nil
	}
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, s.wrapError(err)
	case info.IsDir():
		return nil, &Error{File: path, Message: "it is a directory, not a table"}
	case info.Mode().IsRegular():
		s.path, s.size = path, info.Size()
		return s, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, s.wrapError(err)
	}
	s.pipe, s.resources = file, closers{file}
	return s, nil
}

// wrapError adds the source's name to err.
func (s *source) wrapError(err error) error {
	if e, ok := errors.AsType[*scan.Error](err); ok {
		return &Error{File: s.name, Line: e.Line, Message: e.Message}
	}
	if e, ok := errors.AsType[*Error](err); ok {
		e.File = s.name
		return e
	}
	if pathErr, ok := errors.AsType[*os.PathError](err); ok && pathErr.Path == s.name {
		err = pathErr.Err
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = fmt.Errorf("the file is truncated: %w", err)
	}
	return fmt.Errorf("%s: %w", s.name, err)
}

// bufferReader copies r to memory or, past maxBufferBytes, to a temporary file.
func (s *source) bufferReader(r io.Reader) (*io.SectionReader, error) {
	const maxBufferBytes = 4 << 20
	start, err := io.ReadAll(io.LimitReader(r, maxBufferBytes))
	if err != nil {
		return nil, err
	}
	if len(start) < maxBufferBytes {
		return io.NewSectionReader(bytes.NewReader(start), 0, int64(len(start))), nil
	}
	file, err := spool.CreateTempFile()
	if err != nil {
		return nil, err
	}
	s.resources = append(s.resources, file)
	size, err := io.Copy(file, io.MultiReader(bytes.NewReader(start), r))
	if pathErr, ok := errors.AsType[*os.PathError](err); ok && pathErr.Path == file.Name() {
		err = spool.WrapWriteError(err)
	}
	return io.NewSectionReader(file, 0, size), err
}

// bufferPipe buffers a pipe's content, so that it can be read repeatedly.
func (s *source) bufferPipe() error {
	if s.pipe == nil {
		return nil
	}
	saved, err := s.bufferReader(s.pipe)
	if err == nil {
		s.buffered, s.size, s.pipe = saved, saved.Size(), nil
	}
	return err
}

// textStream is a source after decompression and format conversion.
type textStream struct {
	io.Reader
	closers
	seekable *io.SectionReader // the same bytes, if they needed no decoding
	format   Format            // that wrote the text, or nil
	notes    []string          // from the Format
}

func (s *source) openText() (*textStream, error) {
	t := &textStream{Reader: s.pipe}
	if s.pipe == nil {
		data := s.buffered
		if data == nil {
			file, err := os.Open(s.path)
			if err != nil {
				return nil, err
			}
			data, t.closers = file, closers{file}
		}
		t.seekable = io.NewSectionReader(data, 0, s.size)
		t.Reader = t.seekable
	}
	if err := s.decodeText(t); err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

func (s *source) decodeText(t *textStream) error {
	head, err := t.peekHead()
	if err == nil && bytes.HasPrefix(head, []byte("\x1f\x8b")) {
		if t.Reader, err = gzip.NewReader(t.Reader); err == nil {
			t.seekable = nil
			head, err = t.peekHead()
		}
	}
	if err != nil {
		return err
	}
	for _, format := range s.options.Formats {
		if format.Matches(head) {
			return s.convertFormat(t, format)
		}
	}
	if s.options.Sheet != "" {
		return errors.New("--sheet was given, but this is not a workbook")
	}
	declared, name, certain := charset.DetermineEncoding(head, "text/csv; charset="+s.options.Encoding)
	if certain && name != "utf-8" {
		t.Reader, t.seekable = declared.NewDecoder().Reader(t.Reader), nil
		return nil
	}
	return checkIsText(head)
}

// peekHead returns the first bytes without consuming them.
func (t *textStream) peekHead() ([]byte, error) {
	buffered := bufio.NewReaderSize(t.Reader, 512)
	t.Reader = buffered
	head, err := buffered.Peek(buffered.Size())
	if err == io.EOF {
		err = nil
	}
	return head, err
}

func (s *source) convertFormat(t *textStream, format Format) (err error) {
	file := t.seekable
	if file == nil {
		if file, err = s.bufferReader(t.Reader); err != nil {
			return err
		}
	}
	file = io.NewSectionReader(file, 0, file.Size())
	r, w := io.Pipe()
	done := make(doneChannel)
	go func() {
		defer close(done)
		// The formats' libraries may panic on a damaged file.
		defer func() {
			if cause := recover(); cause != nil {
				w.CloseWithError(fmt.Errorf("the file is damaged: %v", cause))
			}
		}()
		w.CloseWithError(format.WriteCSV(w, file, s.options.Sheet, func(note string) { t.notes = append(t.notes, note) }))
	}()
	t.Reader, t.seekable, t.format = r, nil, format
	t.closers = append(t.closers, done, r)
	return nil
}

// doneChannel is a Closer that waits for a goroutine.
type doneChannel chan struct{}

func (f doneChannel) Close() error {
	<-f
	return nil
}

func checkIsText(head []byte) error {
	for magic, what := range map[string]string{
		"PK\x03\x04":       "a workbook or zip archive, and this program has no reader for it",
		"PAR1\x15":         "a Parquet file, and this program has no reader for it",
		"\xd0\xcf\x11\xe0": "an old or password-protected Excel workbook; save it as .xlsx or CSV",
		"MATLAB 5.0 MAT":   "a MATLAB file; save the table with writetable",
		"{\"":              "JSON, not a table",
		"{\n":              "JSON, not a table",
		"[{":               "JSON, not a table",
		"%PDF-":            "a PDF document, not a table",
	} {
		if bytes.HasPrefix(head, []byte(magic)) {
			return errors.New("it is " + what)
		}
	}
	controls := 0
	for _, b := range head {
		if b < '\t' || (b > '\r' && b < 0x1a) {
			controls++
		}
	}
	if controls > 4 && controls*16 > len(head) {
		return errors.New("it is not text; if it is UTF-16 without a byte-order mark, pass --encoding utf-16le")
	}
	return nil
}

// decodeLines converts complete lines from the default character set: UTF-8, in
// which any other byte has its Windows-1252 meaning.
func decodeLines(lines []byte) []byte {
	if utf8.Valid(lines) { // no copy is needed
		return lines
	}
	isNotUTF8 := runes.Predicate(func(r rune) bool { return r == utf8.RuneError })
	return runes.If(isNotUTF8, charmap.Windows1252.NewDecoder(), nil).Bytes(lines)
}
