package lag

import (
	"math"
	"slices"
)

// TimeStep holds the times of two consecutive rows of a series.
type TimeStep struct{ From, To float64 }

// InferCalendar completes base, which has Column, UTCOffset and the Unit Second or Year, with the
// simplest calendar on which the increasing steps are whole numbers and mostly 1.
func InferCalendar(base Calendar, steps []TimeStep) *Calendar {
	steps = slices.DeleteFunc(slices.Clone(steps), func(s TimeStep) bool { return !(s.To > s.From) })
	if len(steps) == 0 {
		return &base
	}
	median := computeMedian(steps, func(s TimeStep) float64 { return s.To - s.From })
	candidate := base
	candidate.Step = median
	const secondsPerMonth = 365.2425 / 12 * secondsPerDay
	switch monthCount := math.Round(median / secondsPerMonth); {
	case base.Unit == Year:
	case monthCount >= 1 && math.Abs(median-monthCount*secondsPerMonth) < 4*secondsPerDay && base.hasStableMonthDay(steps):
		candidate.Unit, candidate.Step = Month, monthCount
		getDay := func(s TimeStep) float64 { return float64(base.ConvertTime(s.To).Day()) }
		if candidate.MonthDay = int(computeMedian(steps, getDay)); candidate.MonthDay >= 28 {
			for _, s := range steps {
				candidate.MonthDay = max(candidate.MonthDay, int(getDay(s)))
			}
		}
	case median < 7*secondsPerDay:
		candidate.Step = roundStep(median)
		candidate.restrictToUsedTimes(steps)
	}
	var wholeCount, unitCount int
	for _, s := range steps {
		distance := candidate.computePosition(s.To) - candidate.computePosition(s.From)
		if count := math.Round(distance); count >= 1 && math.Abs(distance-count) <= 0.25 {
			if wholeCount++; count == 1 {
				unitCount++
			}
		}
	}
	if 10*wholeCount < 9*len(steps) || 2*unitCount < len(steps) {
		return &base
	}
	return &candidate
}

func computeMedian(steps []TimeStep, getValue func(TimeStep) float64) float64 {
	values := make([]float64, len(steps))
	for i, s := range steps {
		values[i] = getValue(s)
	}
	slices.Sort(values)
	return values[(len(values)-1)/2]
}

// roundStep removes from the median step the rounding error of Unix seconds, which is under a microsecond.
func roundStep(median float64) float64 {
	if median < 1e-4 {
		return median
	}
	return math.Round(median*1e6) / 1e6
}

// hasStableMonthDay distinguishes months from fixed steps of about 30 days, which drift through the month.
func (c *Calendar) hasStableMonthDay(steps []TimeStep) bool {
	days := make([]int, len(steps))
	for i, s := range steps {
		days[i] = c.ConvertTime(s.To).Day()
	}
	slices.Sort(days)
	return days[len(days)*9/10]-days[len(days)/10] <= 5
}

// restrictToUsedTimes sets Weekdays and DailyRange, if the steps span enough weeks or days to show them.
func (c *Calendar) restrictToUsedTimes(steps []TimeStep) {
	const minCycleCount = 2
	var rowCounts [7]int
	days, firstSecond, lastSecond := map[int]bool{}, math.Inf(1), math.Inf(-1)
	firstDay, lastDay := math.MaxInt, math.MinInt
	for _, s := range steps {
		day, second := c.splitDay(s.To)
		days[day], firstDay, lastDay = true, min(firstDay, day), max(lastDay, day)
		firstSecond, lastSecond = min(firstSecond, second), max(lastSecond, second)
		rowCounts[getWeekday(day)]++
	}
	if len(days) > minCycleCount && lastSecond-firstSecond+2*c.Step <= secondsPerDay {
		c.DailyRange = []float64{firstSecond, lastSecond}
	}
	var weekdays []int
	for weekday, count := range rowCounts {
		if 10*count > slices.Max(rowCounts[:]) {
			weekdays = append(weekdays, weekday)
		}
	}
	// A step of several days visits every weekday within 7 steps, unless the rows follow the week.
	if float64(lastDay-firstDay) >= minCycleCount*7*max(c.Step/secondsPerDay, 1) && len(weekdays) < 7 {
		c.Weekdays, c.Step = weekdays, min(c.Step, secondsPerDay)
	}
}
