package chart

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// Axis describes one axis. Its range is that of the data.
type Axis struct {
	Label     string
	Log       bool
	IsInteger bool      // the values are counts, so ticks fall on integers
	IsTime    bool      // the values are Unix seconds
	Levels    []string  // if set, the values are indices of these categories
	Includes  []float64 // further values that the range must include
}

func (a Axis) canPlot(v float64) bool {
	// The bounds allow padding and subtraction without overflow, and exclude NaN.
	return math.Abs(v) < 1e290 && (!a.Log || v > 1e-290)
}

// transformValue returns the axis coordinate of v. It replaces plot.LogScale, with
// which the plot reserves a blank margin for a misplaced label.
func (a Axis) transformValue(v float64) float64 {
	if a.Log {
		return math.Log10(v)
	}
	return v
}

func (a Axis) configureAxis(plotAxis *plot.Axis, values []float64, length vg.Length) {
	for _, v := range a.Includes {
		if a.canPlot(v) {
			values = append(values, v)
		}
	}
	low, high := 1.0, 1.0
	if len(values) > 0 {
		low, high = slices.Min(values), slices.Max(values)
	}
	if a.Levels != nil {
		low, high = -0.5, float64(len(a.Levels))-0.5
	} else if a.Log {
		pad := math.Pow(10, max(0.03*(math.Log10(high)-math.Log10(low)), 0.01))
		low, high = low/pad, high*pad
	} else {
		pad, size := 0.03*(high-low), max(math.Abs(low), math.Abs(high))
		if pad <= 1e-14*size || size < 1e-290 {
			pad = max(0.1*size, 1)
		}
		low, high = low-pad, high+pad
	}
	var ticks []plot.Tick
	switch {
	case a.Levels != nil:
		ticks = a.computeLevelTicks(plotAxis, length)
	case a.IsTime:
		ticks = computeTimeTicks(low, high)
	default:
		ticks = a.computeTicks(low, high, length)
	}
	for i := range ticks {
		ticks[i].Value = a.transformValue(ticks[i].Value)
	}
	plotAxis.Min, plotAxis.Max, plotAxis.Tick.Marker = a.transformValue(low), a.transformValue(high), plot.ConstantTicks(ticks)
	style := newTextStyle()
	plotAxis.Label.Text, plotAxis.Label.Padding, plotAxis.Padding = shortenText(a.Label, length), 4, 0
	plotAxis.Label.TextStyle.Font, plotAxis.Label.TextStyle.Color = style.Font, textColor
	plotAxis.Tick.Label.Font, plotAxis.Tick.Label.Color = style.Font, textColor
	plotAxis.Tick.Label.Font.Size--
	plotAxis.Color, plotAxis.Tick.Color, plotAxis.Tick.Length = axisColor, axisColor, 3
}

// computeTicks labels round values: powers of ten on a wide log axis, and otherwise
// multiples of 1, 2 or 5 times a power of ten.
func (a Axis) computeTicks(low, high float64, length vg.Length) []plot.Tick {
	const maxTickCount = 7
	var ticks []plot.Tick
	if decades := math.Log10(high) - math.Log10(low); a.Log && decades > 0.9 {
		mantissas, decadeStep := []float64{1}, int(decades/maxTickCount)+1
		if decades < 2.2 {
			mantissas = []float64{1, 2, 5}
		}
		for e := int(math.Floor(math.Log10(low))); math.Pow10(e) <= high; e++ {
			for _, mantissa := range mantissas {
				if v := mantissa * math.Pow10(e); e%decadeStep == 0 && low <= v && v <= high {
					ticks = append(ticks, plot.Tick{Value: v, Label: formatTickLabel(v, v)})
				}
			}
		}
		return ticks
	}
	step := math.Pow10(int(math.Floor(math.Log10((high - low) / maxTickCount))))
	// Long labels need more space.
	tickLimit := max(3, min(maxTickCount, float64(max(length, 170))/6/float64(len(formatTickLabel(high, step)))))
	for i := 0; (high-low)/step > tickLimit || a.IsInteger && step < 0.99; i++ {
		step *= [...]float64{2, 2.5, 2}[i%3]
	}
	for k := math.Ceil(low / step); k*step <= high && len(ticks) <= maxTickCount; k++ {
		ticks = append(ticks, plot.Tick{Value: k * step, Label: formatTickLabel(k*step, step)})
	}
	return ticks
}

// computeLevelTicks labels each category of a horizontal axis, at a slant if they are too wide.
func (a Axis) computeLevelTicks(plotAxis *plot.Axis, length vg.Length) (ticks []plot.Tick) {
	const slantedWidth = 66
	width, padding := length/vg.Length(len(a.Levels))-1, ""
	if width < slantedWidth && slices.ContainsFunc(a.Levels, func(level string) bool { return shortenText(level, width) != level }) {
		width, padding, plotAxis.Tick.Label.Rotation = slantedWidth, "\u00a0\u00a0\u00a0", math.Pi/3 // clear of the axis, also in a wider font
		plotAxis.Tick.Label.XAlign, plotAxis.Tick.Label.YAlign = draw.XRight, draw.YCenter
	}
	for i, level := range a.Levels {
		ticks = append(ticks, plot.Tick{Value: float64(i), Label: shortenText(level, width) + padding})
	}
	return ticks
}

// computeTimeTicks labels a few round times, in UTC.
func computeTimeTicks(low, high float64) (ticks []plot.Tick) {
	const maxTickCount, hour, day, month = 4, 3600, 86400, 30.44 * 86400
	start, step := time.Unix(int64(low), 0).UTC(), (high-low)/maxTickCount
	roundUp := func(v float64, candidates ...int) int {
		if i := slices.IndexFunc(candidates, func(candidate int) bool { return float64(candidate) >= v }); i >= 0 {
			return candidates[i]
		}
		return int(math.Ceil(v))
	}
	for k := range maxTickCount + 2 {
		var t time.Time
		layout := "2 Jan"
		if step > 14*day {
			months := roundUp(step/month, 1, 2, 3, 6, 12, 24, 36, 60, 120, 240, 600)
			index := (12*start.Year()+int(start.Month())-1)/months*months + k*months
			if t, layout = time.Date(index/12, time.Month(index%12+1), 1, 0, 0, 0, 0, time.UTC), "2006-01"; months >= 12 {
				layout = "2006"
			}
		} else {
			interval := time.Duration(roundUp(step, 1, 5, 15, 60, 300, 900, hour, 3*hour, 6*hour, 12*hour, day, 2*day, 7*day, 14*day)) * time.Second
			if t = start.Truncate(interval).Add(time.Duration(k) * interval); interval < time.Minute {
				layout = time.TimeOnly
			} else if interval < 24*time.Hour {
				layout = "15:04"
			}
		}
		if v := float64(t.Unix()); low <= v && v <= high {
			ticks = append(ticks, plot.Tick{Value: v, Label: t.Format(layout)})
		}
	}
	return ticks
}

// formatTickLabel writes v with enough digits to distinguish multiples of step.
func formatTickLabel(v, step float64) string {
	if v == 0 {
		return "0"
	}
	getExponent := func(x float64) int { return int(math.Floor(math.Log10(math.Abs(x)) + 1e-12)) }
	if getExponent(step) >= -3 && getExponent(v) < 5 {
		return strconv.FormatFloat(v, 'f', max(0, -getExponent(step)), 64)
	}
	digits, exponent, _ := strings.Cut(strconv.FormatFloat(v, 'e', max(0, getExponent(v)-getExponent(step)), 64), "e")
	e, _ := strconv.Atoi(exponent)
	return digits + "e" + strconv.Itoa(e)
}
