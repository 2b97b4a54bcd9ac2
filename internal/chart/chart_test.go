package chart

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"math"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// parseSVGText parses an SVG and returns its text.
func parseSVGText(t rapid.TB, svg []byte) []string {
	var found []string
	for d := xml.NewDecoder(bytes.NewReader(svg)); ; {
		token, err := d.Token()
		if errors.Is(err, io.EOF) {
			return found
		} else if err != nil {
			t.Fatalf("%v in\n%s", err, svg)
		}
		if s, ok := token.(xml.CharData); ok {
			found = append(found, string(s))
		}
	}
}

func TestAnyNumbersGiveValidSVG(t *testing.T) {
	edgeCases := rapid.SampledFrom([]float64{0, 1, 1 + 1e-15, 1 + 1e-12, -1, 1e-320, 1e-289, 1e289, math.MaxFloat64, math.Inf(1), math.NaN()})
	axis := rapid.Custom(func(t *rapid.T) Axis {
		return Axis{Log: rapid.Bool().Draw(t, "log"), IsInteger: rapid.Bool().Draw(t, "whole")}
	})
	rapid.Check(t, func(t *rapid.T) {
		v := rapid.SliceOfN(rapid.OneOf(edgeCases, rapid.Float64()), 0, 6).Draw(t, "values")
		s := Series{X: v[:len(v)/2], Y: v[len(v)/2:], Style: Style(rapid.IntRange(0, 2).Draw(t, "style"))}
		svg := RenderSVG(Chart{X: axis.Draw(t, "x"), Y: axis.Draw(t, "y"), Series: []Series{s}})
		parseSVGText(t, svg)
		if bytes.Contains(svg, []byte("NaN")) || bytes.Contains(svg, []byte("Inf")) {
			t.Fatalf("not finite:\n%s", svg)
		}
	})
}

func TestTextIsEscaped(t *testing.T) {
	const name = `</text><script>"温度" & $x^2$`
	svg := RenderSVG(Chart{X: Axis{Label: name}})
	if !slices.Contains(parseSVGText(t, svg), name) {
		t.Errorf("label lost in\n%s", svg)
	}
}

func TestLongCurveIsDecimated(t *testing.T) {
	var s Series
	for i := 1.0; i < 1e6; i++ {
		s.X, s.Y = append(s.X, i), append(s.Y, 1/i)
	}
	if size := len(RenderSVG(Chart{Y: Axis{Log: true}, Series: []Series{s}})); size > 15_000 {
		t.Errorf("%d bytes", size)
	}
}

func TestTicks(t *testing.T) {
	for _, c := range []struct {
		axis      Axis
		low, high float64
		expected  []string
	}{
		{Axis{}, -0.03, 1.03, []string{"0", "0.2", "0.4", "0.6", "0.8", "1.0"}},
		{Axis{IsInteger: true}, 0.9, 3.1, []string{"1", "2", "3"}},
		{Axis{}, 1e9 - 0.011, 1e9 + 0.011, []string{"9.9999999999e8", "1.00000000000e9", "1.00000000001e9"}},
		{Axis{Log: true}, 5e-6, 0.02, []string{"1e-5", "1e-4", "0.001", "0.01"}},
		{Axis{Log: true}, 0.09, 1.1, []string{"0.1", "0.2", "0.5", "1"}},
	} {
		var got []string
		for _, tick := range c.axis.computeTicks(c.low, c.high, 290) {
			got = append(got, tick.Label)
		}
		if !slices.Equal(got, c.expected) {
			t.Errorf("%g to %g: %q, expected %q", c.low, c.high, got, c.expected)
		}
	}
}

func TestTimeTicksAreRound(t *testing.T) {
	start := time.Date(2021, 3, 14, 9, 26, 0, 0, time.UTC)
	for span, expected := range map[time.Duration][]string{
		3 * time.Hour: {"10:00", "11:00", "12:00"}, 3 * 24 * time.Hour: {"15 Mar", "16 Mar", "17 Mar"},
		300 * 24 * time.Hour: {"2021-04", "2021-07", "2021-10", "2022-01"}, 3000 * 24 * time.Hour: {"2022", "2025", "2028"},
	} {
		var got []string
		for _, tick := range computeTimeTicks(float64(start.Unix()), float64(start.Add(span).Unix())) {
			got = append(got, tick.Label)
		}
		if !slices.Equal(got, expected) {
			t.Errorf("the ticks of %v are %q, expected %q", span, got, expected)
		}
	}
}
