package lag

import (
	"fmt"
	"math"
	"slices"
	"time"
)

const secondsPerHour, secondsPerDay = 3600, 86400

// The units of a calendar's step.
const (
	Second = "second"
	Month  = "month"
	Year   = "year" // the column holds year numbers, and not Unix seconds
)

// Calendar defines the times at which a series has rows.
type Calendar struct {
	Column string
	Unit   string
	// Step is the interval between rows. It is 0 if they are irregular: each row is then one step.
	Step float64
	// UTCOffset converts the column's values to the local clock, in seconds.
	UTCOffset int
	// MonthDay is the day of a monthly row. A shorter month uses its last day.
	MonthDay int
	// Weekdays lists the days that have rows, in ascending order from Sunday = 0. Nil means all.
	Weekdays []int
	// DailyRange holds the first and the last time of day that have rows, in seconds. Nil means all.
	DailyRange []float64
}

// Validate checks a calendar that was read from a file.
func (c *Calendar) Validate() error {
	switch {
	case !slices.Contains([]string{Second, Month, Year}, c.Unit):
		return fmt.Errorf("unit must be second, month or year, got %.40q", c.Unit)
	case !(c.Step >= 0 && c.Step < 1e12) || c.isRestricted() && (c.Step == 0 || c.Step > secondsPerDay):
		return fmt.Errorf("step is out of range, got %g", c.Step)
	case c.Weekdays != nil && (len(c.Weekdays) == 0 || !slices.IsSorted(c.Weekdays) || c.Weekdays[0] < 0 || slices.Max(c.Weekdays) > 6):
		return fmt.Errorf("weekdays must be sorted and from 0 to 6, got %v", c.Weekdays)
	case c.DailyRange != nil && (len(c.DailyRange) != 2 || c.DailyRange[0] > c.DailyRange[1]):
		return fmt.Errorf("daily_range must hold two ascending times, got %v", c.DailyRange)
	}
	return nil
}

func (c *Calendar) isRestricted() bool { return c.Weekdays != nil || c.DailyRange != nil }

// ConvertTime returns a value of the column on the local clock.
func (c *Calendar) ConvertTime(t float64) time.Time {
	if c.Unit == Year {
		return time.Date(int(t), time.January, 1, 0, 0, 0, 0, time.UTC)
	}
	return time.UnixMicro(int64(math.Round(t * 1e6))).UTC().Add(time.Duration(c.UTCOffset) * time.Second)
}

// FormatTime returns a value of the column in ISO 8601, on the local clock.
func (c *Calendar) FormatTime(t float64) string {
	local := c.ConvertTime(t)
	switch {
	case c.Unit == Year:
		return local.Format("2006")
	case (c.Unit == Month || math.Mod(c.Step, secondsPerDay) == 0) && local.Equal(local.Truncate(24*time.Hour)):
		return local.Format(time.DateOnly)
	}
	return local.Format("2006-01-02 15:04:05.999999")
}

// splitDay returns the local day, counted from a Sunday, and the second within it.
func (c *Calendar) splitDay(t float64) (day int, second float64) {
	const epochWeekday = int(time.Thursday)
	days := math.Floor((t + float64(c.UTCOffset)) / secondsPerDay)
	return int(days) + epochWeekday, t + float64(c.UTCOffset) - days*secondsPerDay
}

func getWeekday(day int) int { return (day%7 + 7) % 7 }

func (c *Calendar) countStepsPerDay() float64 {
	if c.DailyRange == nil {
		return secondsPerDay / c.Step
	}
	return math.Round((c.DailyRange[1]-c.DailyRange[0])/c.Step) + 1
}

// computePosition returns t in steps from an arbitrary origin.
func (c *Calendar) computePosition(t float64) float64 {
	if c.Unit == Month {
		year, month, _ := c.ConvertTime(t).Date()
		return float64(12*year+int(month)) / c.Step
	}
	if !c.isRestricted() {
		return t / c.Step
	}
	day, second := c.splitDay(t)
	if c.Weekdays != nil {
		rank, _ := slices.BinarySearch(c.Weekdays, getWeekday(day))
		day = (day-getWeekday(day))/7*len(c.Weekdays) + rank
	}
	return float64(day)*c.countStepsPerDay() + second/c.Step
}

// CountSteps returns the number of steps from one time to a later one, which is at least 1.
func (c *Calendar) CountSteps(from, to float64) int {
	if c.Step == 0 {
		return 1
	}
	return int(min(max(math.Round(c.computePosition(to)-c.computePosition(from)), 1), math.MaxInt32))
}

// GetNextTime returns the time of the row after the one at t. Step must not be 0.
func (c *Calendar) GetNextTime(t float64) float64 {
	if c.Unit == Month {
		local := c.ConvertTime(t)
		first := local.AddDate(0, int(c.Step), 1-local.Day())
		next := first.AddDate(0, 0, min(c.MonthDay, first.AddDate(0, 1, -1).Day())-1)
		return t + float64(next.Unix()-local.Unix())
	}
	if _, second := c.splitDay(t); c.DailyRange != nil && second > c.DailyRange[1]-c.Step/2 {
		t += secondsPerDay - second + c.DailyRange[0]
	} else {
		t += c.Step
	}
	for day, _ := c.splitDay(t); c.Weekdays != nil && !slices.Contains(c.Weekdays, getWeekday(day)); day++ {
		t += secondsPerDay
	}
	return t
}

// isClockChange reports whether a step back in time matches the end of daylight saving time,
// when an hour of the night repeats.
func (c *Calendar) isClockChange(from, to float64) bool {
	local := c.ConvertTime(to)
	isSeason := slices.Contains([]time.Month{time.March, time.April, time.September, time.October, time.November}, local.Month())
	return c.Unit == Second && c.Step > 0 && math.Abs(to+secondsPerHour-from-c.Step) < c.Step/2 && isSeason && (local.Hour() < 4 || local.Hour() == 23)
}

// ListSeasons returns the lengths in steps of the day, the week or the year, in ascending order.
func (c *Calendar) ListSeasons() (lengths []int) {
	var cycles []float64
	switch {
	case c == nil || c.Step == 0:
	case c.Unit == Month:
		cycles = []float64{12 / c.Step}
	case c.Unit == Second && c.Step == 7*secondsPerDay:
		cycles = []float64{52}
	case c.Unit == Second && c.Weekdays != nil:
		cycles = []float64{c.countStepsPerDay(), c.countStepsPerDay() * float64(len(c.Weekdays))}
	case c.Unit == Second:
		cycles = []float64{c.countStepsPerDay(), c.countStepsPerDay() * 7}
	}
	for _, length := range cycles {
		if length >= 2 && length < math.MaxInt32 && length == math.Round(length) {
			lengths = append(lengths, int(length))
		}
	}
	return lengths
}

// Cursor follows the times of one series.
type Cursor struct {
	lastTime     float64
	hasTime      bool
	untimedCount int // rows since lastTime
}

// Advance moves to a row at time t, and returns the number of missing rows before it.
// A row whose time is NaN is one step after the previous row.
func (cursor *Cursor) Advance(c *Calendar, t float64) (missingCount int, err error) {
	if math.IsNaN(t) {
		cursor.untimedCount++
		return 0, nil
	}
	switch last := cursor.lastTime; {
	case !cursor.hasTime:
	case t > last:
		missingCount = max(c.CountSteps(last, t)-1-cursor.untimedCount, 0)
	case c.isClockChange(last, t):
	case t < last:
		return 0, fmt.Errorf("the times run backwards, from %s to %s, but a series must start with its oldest row; sort the rows, "+
			"name the column that separates series as the group, or ignore this column if it is not their time", c.FormatTime(last), c.FormatTime(t))
	case c.Step > 0:
		return 0, fmt.Errorf("the time %s is repeated, but a series has one row for each time; merge the rows, "+
			"name the column that separates series as the group, or ignore this column if it is not their time", c.FormatTime(t))
	}
	*cursor = Cursor{lastTime: t, hasTime: true}
	return missingCount, nil
}
