package model

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	jsonv2 "encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"golang.org/x/text/encoding/unicode"
	texttransform "golang.org/x/text/transform"

	"github.com/molf-nn/molf/internal/transform"
)

const (
	formatName = "molf model"
	// latestVersion is the highest format version that this release reads.
	latestVersion = 2
)

// These limits bound the memory that a file can cause ReadModel to allocate.
const (
	maxFileSize   = 1 << 30
	maxValueCount = 1 << 26
	// maxRecordCount applies to objects, arrays and nulls, which decode to up to 100 times their size.
	maxRecordCount = 1 << 21
)

type header struct {
	Format   string `json:"format"`
	Version  int    `json:"version"`
	Checksum uint32 `json:"checksum"`
}

type fileRecord struct {
	header
	modelRecord
}

// Write writes the model file, in the lowest format version that can represent the model.
func (m *Model) Write(w io.Writer) error {
	record := newModelRecord(m.Parts)
	return json.NewEncoder(w).Encode(fileRecord{header{formatName, record.getRequiredVersion(), computeChecksum(record)}, record})
}

// ErrNotModel is the error for data that is not a model file.
var ErrNotModel = errors.New("not a molf model")

// ReadModel reads and validates a model file.
func ReadModel(r io.Reader) (*Model, error) {
	data, err := readBounded(r)
	if err != nil {
		return nil, err
	}
	var file fileRecord
	if err = jsonv2.Unmarshal(data, &file); err != nil {
		// A later version may change any other field. If this fails too, the first error is reported.
		_ = jsonv2.Unmarshal(data, &file.header)
	}
	var parts Parts
	switch {
	case file.Format != formatName && !bytes.Contains(data[:min(len(data), prefixLength)], []byte(`"`+formatName+`"`)):
		return nil, ErrNotModel
	case file.Version > latestVersion:
		return nil, fmt.Errorf("the model is in format version %d, which is newer than this release of molf reads (%d): upgrade molf", file.Version, latestVersion)
	case err != nil:
	case file.Version < 1:
		err = errors.New("it has no format version")
	case file.Checksum != computeChecksum(file.modelRecord):
		err = errors.New("its contents do not match its checksum")
	default:
		if parts, err = file.buildParts(); err == nil {
			err = parts.validate()
		}
	}
	switch {
	case errors.Is(err, transform.ErrUnknown) && file.Version > 1:
		return nil, fmt.Errorf("the model is from a newer release (%w): upgrade molf", err)
	case err != nil:
		return nil, fmt.Errorf("the model is damaged: %w", err)
	}
	return New(parts), nil
}

// prefixLength is the number of bytes that identify a model file.
const prefixLength = 100

// readBounded returns the contents of r as UTF-8, if they start like a JSON object and are within the limits.
func readBounded(r io.Reader) ([]byte, error) {
	reader := bufio.NewReader(texttransform.NewReader(r, unicode.BOMOverride(texttransform.Nop)))
	prefix, err := reader.Peek(prefixLength)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, err
	case len(prefix) == 0:
		return nil, fmt.Errorf("%w: the file is empty", ErrNotModel)
	case !bytes.HasPrefix(bytes.TrimSpace(prefix), []byte("{")):
		return nil, ErrNotModel
	}
	checkLimit := func(count, limit int64, unit string) error {
		if count > limit {
			return fmt.Errorf("the model file is too large: it must have at most %d %s, got at least %d", limit, unit, count)
		}
		return nil
	}
	if file, isFile := r.(fs.File); isFile {
		if info, err := file.Stat(); err == nil && info.Size() > maxFileSize {
			return nil, checkLimit(info.Size(), maxFileSize, "bytes")
		}
	}
	data, err := io.ReadAll(io.LimitReader(reader, maxFileSize+1))
	count := func(token string) int64 { return int64(bytes.Count(data, []byte(token))) }
	return data, cmp.Or(err,
		checkLimit(int64(len(data)), maxFileSize, "bytes"),
		checkLimit(count(","), maxValueCount, "values"),
		checkLimit(count("{")+count("[")+count("null"), maxRecordCount, "objects and arrays"))
}
