package table

import "github.com/molf-nn/molf/table/internal/cell"

// Kind is the type of a column. Every cell is a float64, and NaN is a missing value.
type Kind string

// The kinds of column. A column of only missing values is a Number.
const (
	Number  Kind = "number"
	Boolean Kind = "boolean" // 0 or 1
	Time    Kind = "time"    // Unix seconds; a time of day alone falls on 1 January 1970
	Text    Kind = "text"    // an index into the column's Levels
)

// DecimalMark is the character between a number's whole part and its fraction.
type DecimalMark string

// The decimal marks. The other one may group thousands.
const (
	Point DecimalMark = "."
	Comma DecimalMark = ","
)

// DateOrder says how to read a date such as 01/02/03.
type DateOrder string

// The orders of day, month and year.
const (
	DayFirst   DateOrder = "dmy"
	MonthFirst DateOrder = "mdy"
	YearFirst  DateOrder = "ymd"
)

// dateOrders is indexed by the order constants of package cell.
var dateOrders = [cell.OrderCount]DateOrder{DayFirst, MonthFirst, YearFirst}

// Reading is how a column's text became values. Store it with a model and pass
// it in [Options.Known], and later files are read the same way.
type Reading struct {
	Name      string      `json:"name"`
	Kind      Kind        `json:"kind"`
	Decimal   DecimalMark `json:"decimal,omitempty"`
	DateOrder DateOrder   `json:"date_order,omitempty"`
	Unit      string      `json:"unit,omitempty"` // beside the numbers or in a row of units, such as "$" or "kg"
	NA        []string    `json:"na,omitempty"`   // extra spellings of a missing value

	// NotMissing lists the spellings of a missing value that are categories of a Text column, such as the region NA.
	NotMissing []string `json:"not_missing,omitempty"`
	// Percent is set if numbers have a percent sign; a later number above 1 without one is an error.
	Percent bool `json:"percent,omitempty"`
	// NoPercent makes a percent sign an error. The reader never sets it.
	NoPercent bool `json:"no_percent,omitempty"`
	// SIPrefixes is set if a suffix is a multiplier, as in 4.7k.
	SIPrefixes bool `json:"si_prefixes,omitempty"`

	// FirstYear starts the 100 years in which two-digit years fall. Zero means 1969.
	FirstYear int `json:"first_year,omitempty"`
	// UTCOffsets holds the lowest and the highest offset of a Time column, in seconds.
	// Its values are the local clock time less the lowest offset.
	UTCOffsets []int `json:"utc_offsets,omitempty"`
	// NoUTCOffset is set if the times of day have no offset; a later one with an offset is an error.
	NoUTCOffset bool `json:"no_utc_offset,omitempty"`
	// TimeZone is the [Options.TimeZone] that the column was read in.
	TimeZone string `json:"time_zone,omitempty"`
}

// Column describes a column. In a table that is shared among ranks it describes
// the whole column, and is the same on each.
type Column struct {
	Reading
	// Levels are a Text column's distinct values, sorted, or a Boolean column's
	// spellings of false and true.
	Levels []string
	// Hashed marks a Text column with too many values to list (see [MaxLevels]).
	// It has no Levels, and each cell is a whole number that equal texts share.
	Hashed bool
	// Gaps counts the missing values.
	Gaps int
	// Err describes the first cell that failed to parse, which is NaN. A caller that
	// uses the column must check it.
	Err error
}
