package lag

import (
	"slices"
	"strings"
	"testing"
	"time"
)

// generateTimes returns the first 300 times, from a Monday in 2023 and step apart, that isIncluded accepts.
func generateTimes(step time.Duration, isIncluded func(time.Time) bool) (times []float64) {
	for t := time.Date(2023, 1, 2, 0, 0, 0, 0, time.UTC); len(times) < 300; t = t.Add(step) {
		if isIncluded == nil || isIncluded(t) {
			times = append(times, float64(t.Unix()))
		}
	}
	return times
}

func inferFromTimes(times []float64) *Calendar {
	var steps []TimeStep
	for i := range times[1:] {
		steps = append(steps, TimeStep{times[i], times[i+1]})
	}
	return InferCalendar(Calendar{Unit: Second}, steps)
}

func TestCalendarContinuesTimesAndCountsMissingRows(t *testing.T) {
	const day = 24 * time.Hour
	isBusinessDay := func(t time.Time) bool { return t.Weekday() != time.Saturday && t.Weekday() != time.Sunday }
	for name, times := range map[string][]float64{
		"minutes":        generateTimes(time.Minute, nil),
		"days":           generateTimes(day, nil),
		"alternate days": generateTimes(2*day, nil),
		"weeks":          generateTimes(7*day, nil),
		"30 days":        generateTimes(30*day, nil),
		"business days":  generateTimes(day, isBusinessDay),
		"3 days a week":  generateTimes(day, func(t time.Time) bool { return t.Weekday()%2 == 1 }),
		"business hours": generateTimes(time.Hour, func(t time.Time) bool { return isBusinessDay(t) && t.Hour() >= 9 && t.Hour() < 17 }),
		"month starts":   generateTimes(day, func(t time.Time) bool { return t.Day() == 1 }),
		"month ends":     generateTimes(day, func(t time.Time) bool { return t.Add(day).Day() == 1 }),
		"quarter ends":   generateTimes(day, func(t time.Time) bool { return t.Add(day).Day() == 1 && t.Month()%3 == 0 }),
		"years":          generateTimes(day, func(t time.Time) bool { return t.YearDay() == 1 }),
	} {
		calendar := inferFromTimes(slices.Concat(times[:100], times[113:200]))
		if err := calendar.Validate(); err != nil || calendar.Step == 0 {
			t.Errorf("%s: the calendar is %+v with error %v, expected a regular one", name, calendar, err)
			continue
		}
		for i := 13; i < len(times); i++ {
			if next, count := calendar.GetNextTime(times[i-1]), calendar.CountSteps(times[i-13], times[i]); next != times[i] || count != 13 {
				t.Errorf("%s: the next time is %s after %d steps, expected %s after 13", name, calendar.FormatTime(next), count, calendar.FormatTime(times[i]))
				break
			}
		}
	}
}

func TestIrregularTimesHaveNoStep(t *testing.T) {
	if calendar := inferFromTimes([]float64{0, 13, 100, 104, 190, 221, 400, 459, 470}); calendar.Step != 0 {
		t.Errorf("the step is %g, expected 0", calendar.Step)
	}
}

func TestCursorAcceptsOnlyTheRepeatedHourOfDaylightSavingTime(t *testing.T) {
	calendar := &Calendar{Unit: Second, Step: 900}
	for month, expectedError := range map[time.Month]string{time.October: "", time.July: "backwards"} {
		var cursor Cursor
		last := float64(time.Date(2023, month, 29, 2, 45, 0, 0, time.UTC).Unix())
		_, _ = cursor.Advance(calendar, last)
		_, err := cursor.Advance(calendar, last-2700)
		if (err == nil) != (expectedError == "") || err != nil && !strings.Contains(err.Error(), expectedError) {
			t.Errorf("%s: the error is %v, expected %q", month, err, expectedError)
		}
	}
}

func TestShiftColumnsRepeatsTheRowBeforeMissingTimes(t *testing.T) {
	values := []float64{1, 2, 3, 6, 7, 8}
	filledRows, err := NewShifter([]int{2}, &Calendar{Unit: Year, Step: 1}).ShiftColumns([][]float64{values}, nil, slices.Clone(values))
	if err != nil || !slices.Equal(values[2:], []float64{1, 3, 3, 6}) || !slices.Equal(filledRows, []int{3, 4}) {
		t.Errorf("the values are %v, the filled rows %v and the error %v; expected [NaN NaN 1 3 3 6] and [3 4]", values, filledRows, err)
	}
}
