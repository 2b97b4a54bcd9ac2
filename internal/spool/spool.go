// Package spool keeps a list of float64 records that may be larger than memory.
package spool

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"unsafe"
)

// A Spool holds its first records in memory, up to a limit, and the rest in a
// temporary file that the system removes however the program ends.
//
// ReadRecord and ReplaceRecord are safe to call concurrently on different records,
// and ReadRecord on the same one. AppendRecord and Close need exclusive access.
type Spool struct {
	freeMemory int64 // bytes that may still be kept in memory
	records    []record
	file       *os.File
	size       int64 // of the file
}

type record struct {
	values []float64 // nil if the record is in the file
	offset int64
	length int
}

// New returns an empty spool that keeps at most memoryLimit bytes in memory.
func New(memoryLimit int64) *Spool {
	return &Spool{freeMemory: memoryLimit}
}

// Len returns the number of records.
func (s *Spool) Len() int { return len(s.records) }

// GetSpilledBytes returns the number of bytes that are kept on disk.
func (s *Spool) GetSpilledBytes() int64 { return s.size }

// FitsInMemory reports whether a record of the given length would stay in memory.
// If not, AppendRecord does not retain the slice.
func (s *Spool) FitsInMemory(length int) bool { return 8*int64(length) <= s.freeMemory || length == 0 }

// AppendRecord adds a record, and takes ownership of the slice.
func (s *Spool) AppendRecord(values []float64) error {
	size := 8 * int64(len(values))
	if s.FitsInMemory(len(values)) {
		s.freeMemory -= size
		s.records = append(s.records, record{values: values, length: len(values)})
		return nil
	}
	if s.file == nil {
		file, err := CreateTempFile()
		if err != nil {
			return err
		}
		s.file = file
	}
	if _, err := s.file.WriteAt(asBytes(values), s.size); err != nil {
		return WrapWriteError(err)
	}
	s.records = append(s.records, record{offset: s.size, length: len(values)})
	s.size += size
	return nil
}

// IsInMemory reports whether ReadRecord returns record i itself rather than a copy.
func (s *Spool) IsInMemory(i int) bool { return len(s.records[i].values) == s.records[i].length }

// ReadRecord returns record i: the record itself if it is in memory, and otherwise a
// copy in buffer, which is grown if it is too short. The result may be the next
// call's buffer only if IsInMemory(i) is false.
func (s *Spool) ReadRecord(i int, buffer []float64) ([]float64, error) {
	if s.records == nil {
		return nil, os.ErrClosed
	}
	r := s.records[i]
	if s.IsInMemory(i) {
		return r.values, nil
	}
	buffer = slices.Grow(buffer[:0], r.length)[:r.length]
	if _, err := s.file.ReadAt(asBytes(buffer), r.offset); err != nil {
		return nil, fmt.Errorf("cannot read rows back from the temporary directory %s: %w", getTempDirectory(), err)
	}
	return buffer, nil
}

// ReplaceRecord overwrites record i with a copy of values, which must be as long.
func (s *Spool) ReplaceRecord(i int, values []float64) error {
	r := s.records[i]
	if len(values) != r.length {
		return fmt.Errorf("spool: a record of %d values cannot replace one of %d", len(values), r.length)
	}
	if s.IsInMemory(i) {
		copy(r.values, values)
		return nil
	}
	if _, err := s.file.WriteAt(asBytes(values), r.offset); err != nil {
		return WrapWriteError(err)
	}
	return nil
}

// Close empties the spool and frees its memory and disk space.
func (s *Spool) Close() error {
	file := s.file
	*s = Spool{}
	if file == nil {
		return nil
	}
	return file.Close()
}

// CreateTempFile creates a file in the temporary directory that is deleted once it is
// closed, even if the process is killed.
func CreateTempFile() (*os.File, error) {
	file, err := createUnlinkedFile()
	if err != nil {
		return nil, WrapWriteError(err)
	}
	return file, nil
}

// WrapWriteError explains a failure to write to a file from CreateTempFile.
func WrapWriteError(err error) error {
	// The file's name would mislead: it was never visible.
	if pathErr, ok := errors.AsType[*os.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("cannot spill rows that exceed the memory limit to the temporary directory %s: %w; "+
		"free some space there, set %s to another directory, or raise the memory limit", getTempDirectory(), err, tempVariable)
}

// asBytes views values in the machine's byte order; the file never leaves the process.
func asBytes(values []float64) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), 8*len(values))
}
