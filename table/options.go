package table

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"time"

	"golang.org/x/net/html/charset"

	"github.com/molf-nn/molf/internal/cluster"
	"github.com/molf-nn/molf/internal/spool"
	"github.com/molf-nn/molf/table/internal/cell"
	"github.com/molf-nn/molf/table/internal/scan"
)

// The limits on a table.
const (
	// MaxColumns is the most columns that a table may have.
	MaxColumns = scan.MaxColumns
	// MaxCellBytes is the size of the longest cell.
	MaxCellBytes = scan.MaxCellBytes
	// MaxRowBytes is the size of the longest row of text.
	MaxRowBytes = 4 << 20
	// MaxLevels is the most distinct values that a Text column lists; see [Column.Hashed].
	MaxLevels = 50_000
)

// Header says whether a file's columns have names.
type Header string

// The values of Header. The empty value infers it from the file.
const (
	WithHeader Header = "yes"
	NoHeader   Header = "no"
)

// Cluster connects the processes of a job; package mpi provides one.
type Cluster = cluster.Comm

// Format is a kind of binary file, such as those of packages excel and parquet.
type Format interface {
	// Matches reports whether a file that starts with head is of this format.
	Matches(head []byte) bool
	// WriteCSV writes the file's table, or that of the named sheet, as
	// comma-separated UTF-8 with decimal points and ISO dates, a line to a row.
	// A quoted cell is a string. Before it writes, it may call note to report
	// what it omits.
	WriteCSV(w io.Writer, file *io.SectionReader, sheet string, note func(string)) error
}

// SchemaFormat is a [Format] that may declare its columns.
type SchemaFormat interface {
	Format
	// HasSchema reports whether the first line of WriteCSV is the header, and all others are data.
	HasSchema() bool
}

// Options configures reading. The zero value infers everything from the file.
// Errors name an option by its flag: RowWidth is --row-width.
type Options struct {
	// Separator is the character between cells; ' ' means any run of blanks.
	Separator byte
	// Decimal is the decimal mark of all numbers.
	Decimal DecimalMark
	// DateOrder is the order of all dates that are written in digits.
	DateOrder DateOrder
	// Header says whether the columns have names.
	Header Header
	// HeaderLine is the 1-based line of the header. Zero infers it.
	HeaderLine int
	// FirstYear starts the 100 years in which two-digit years fall. Zero infers it.
	FirstYear int
	// TimeZone is the IANA name of the zone whose clock the times follow. Times
	// without a UTC offset are in it, and others are converted to it.
	TimeZone string
	// Encoding names the character set of a file that has no byte-order mark and
	// is neither UTF-8 nor Windows-1252, such as "shift_jis".
	Encoding string
	// NA lists extra spellings of a missing value. A number also matches by value.
	NA []string
	// RowWidth reads a headerless stream of numbers, this many to a row, wherever
	// its lines break.
	RowWidth int
	// Formats lists the binary formats to accept.
	Formats []Format
	// Sheet selects a workbook's sheet by name or number.
	Sheet string

	// Known fixes the kinds of the columns that it names, where they exist and
	// Kind is not empty. Its other fields resolve what the file leaves ambiguous.
	Known []Reading
	// Text names columns to read as Text, where they exist, whatever Known says.
	Text []string
	// Labels names columns of classes or groups. They are read as Text if numbers would
	// alter their cells: 007, 1.10, or an integer of more than 15 digits.
	Labels []string
	// Keep names the columns whose text is retained; see [Table.Kept].
	Keep []string

	// Stdin is what the path "-" reads. If it is nil, "-" is a file's name.
	Stdin io.Reader
	// Threads is the number of threads that parse. Zero uses every core.
	Threads int
	// Memory is the most bytes of values to keep in memory; the rest go to a
	// temporary file. Zero is a quarter of what the machine or container allows.
	Memory int64
	// Cluster makes [Read] a collective call: each rank gets one shard of the rows,
	// or the same error.
	Cluster Cluster
}

func (o *Options) validate() error {
	switch {
	case !slices.Contains([]DecimalMark{"", Point, Comma}, o.Decimal):
		return fmt.Errorf(`--decimal must be "." or ",", got %q`, o.Decimal)
	case o.DateOrder != "" && !slices.Contains(dateOrders[:], o.DateOrder):
		return fmt.Errorf("--date-order must be dmy, mdy or ymd, got %q", o.DateOrder)
	case !slices.Contains([]Header{"", WithHeader, NoHeader}, o.Header):
		return fmt.Errorf("--header must be yes or no, got %q", o.Header)
	case o.Separator == '"' || o.Separator == '\r' || o.Separator > '~' || cell.IsDigit(o.Separator):
		return fmt.Errorf("--separator cannot be %q", o.Separator)
	case o.RowWidth < 0 || o.RowWidth > MaxColumns:
		return fmt.Errorf("--row-width must be from 1 to %d, got %d", MaxColumns, o.RowWidth)
	case o.RowWidth > 0 && (o.Header == WithHeader || (o.Separator != 0 && o.Separator != ' ')):
		return errors.New("--row-width requires whitespace-separated numbers, so it excludes --header yes and any other --separator")
	case o.HeaderLine < 0 || o.HeaderLine > 0 && (o.Header == NoHeader || o.RowWidth > 0):
		return fmt.Errorf("--header-line must be at least 1, and excludes --header no and --row-width, got %d", o.HeaderLine)
	case o.FirstYear != 0 && (o.FirstYear < 1000 || o.FirstYear > 9900):
		return fmt.Errorf("--first-year must be from 1000 to 9900, got %d", o.FirstYear)
	case o.Memory < 0:
		return fmt.Errorf("--memory must be at least 0, got %d", o.Memory)
	}
	if known, _ := charset.Lookup(o.Encoding); known == nil && o.Encoding != "" {
		return fmt.Errorf("--encoding %q is not a known character set", o.Encoding)
	}
	if _, err := time.LoadLocation(o.TimeZone); err != nil {
		return fmt.Errorf("--time-zone must be an IANA name such as Europe/Berlin, got %q", o.TimeZone)
	}
	for _, known := range o.Known {
		if _, err := time.LoadLocation(known.TimeZone); err != nil {
			return fmt.Errorf("column %s: %w", quoteText(known.Name), err)
		}
		if !slices.Contains([]Kind{"", Number, Boolean, Time, Text}, known.Kind) {
			return fmt.Errorf("column %s cannot be of kind %q", quoteText(known.Name), known.Kind)
		}
	}
	return nil
}

func (o *Options) isDistributed() bool { return cluster.GetSize(o.Cluster) > 1 }

func (o *Options) getMemoryLimit() int64 { return cmp.Or(o.Memory, spool.GetDefaultMemory()/2) }

// getThreadCount returns the number of parser threads. It is bounded by the memory
// for blocks in flight and by the throughput of the one reader thread.
func (o *Options) getThreadCount() int {
	const maxCount, bytesPerThread = 16, 8 * blockBytes
	return max(1, min(cmp.Or(o.Threads, runtime.GOMAXPROCS(0)), maxCount, int(o.getMemoryLimit()/bytesPerThread)+1))
}
