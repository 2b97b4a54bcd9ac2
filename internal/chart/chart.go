// Package chart draws small SVG plots, for the reports and for the docs.
package chart

import (
	"bytes"
	"image/color"
	"math"
	"slices"
	"strings"
	"unicode"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"

	"github.com/molf-nn/molf/internal/textlist"
)

// Style is how a series is drawn.
type Style int

// The styles.
const (
	Line          Style = iota
	Dots                // a translucent dot for each point
	Markers             // an opaque dot for each point
	ReferenceLine       // a grey dashed line to compare with
	Band                // a translucent polygon, in the colour of the previous entry of the legend
)

// Series is one set of points. Those that the axes cannot show, such as NaN,
// or 0 on a log axis, are omitted.
type Series struct {
	Name  string // its entry in the legend; the same name has the same colour in every panel
	X, Y  []float64
	Style Style
}

// Chart is one panel.
type Chart struct {
	Title  string
	X, Y   Axis
	Series []Series
}

// Sizes, in points.
const (
	panelWidth, panelHeight         = 330, 230
	gridPanelWidth, gridPanelHeight = 220, 175
	margin                          = 8
	xAxisHeight, yAxisWidth         = 30, 44
	fontSize                        = 10
	legendRowHeight, legendKeyWidth = 16, 16
)

var (
	textColor = color.NRGBA{0x3b, 0x43, 0x50, 0xff}
	axisColor = color.NRGBA{0x8a, 0x93, 0xa0, 0xff}
	gridColor = color.NRGBA{0xe8, 0xeb, 0xef, 0xff}
	// Okabe and Ito's colours, which colour-blind readers can tell apart, then a few more.
	palette = []color.NRGBA{
		{0x00, 0x72, 0xb2, 0xff}, {0xd5, 0x5e, 0x00, 0xff}, {0x00, 0x9e, 0x73, 0xff}, {0xcc, 0x79, 0xa7, 0xff},
		{0xe6, 0x9f, 0x00, 0xff}, {0x56, 0xb4, 0xe9, 0xff}, {0x22, 0x22, 0x22, 0xff}, {0x6a, 0x3d, 0x9a, 0xff},
		{0x8c, 0x56, 0x4b, 0xff}, {0x99, 0xa3, 0x1e, 0xff}, {0xc2, 0x18, 0x5b, 0xff},
	}
)

// RenderSVG draws the charts side by side, above one legend. The result is a single
// svg element, which can stand alone as a file or go inside a page.
func RenderSVG(charts ...Chart) []byte {
	return renderPanels(charts, len(charts), panelWidth, panelHeight)
}

// RenderWideSVG draws one chart at the width of two.
func RenderWideSVG(c Chart) []byte { return renderPanels([]Chart{c}, 1, 2*panelWidth, gridPanelHeight) }

// GridColumnCount is the number of charts in each row of RenderGridSVG.
const GridColumnCount = 3

// RenderGridSVG is RenderSVG with smaller charts, in as many rows as they need.
func RenderGridSVG(charts []Chart) []byte {
	return renderPanels(charts, GridColumnCount, gridPanelWidth, gridPanelHeight)
}

func renderPanels(charts []Chart, columnCount int, panelWidth, panelHeight vg.Length) []byte {
	rowCount := (len(charts) + columnCount - 1) / columnCount
	width := panelWidth * vg.Length(columnCount)
	chartLegend := newLegend(charts, width)
	canvas := vgsvg.New(width, panelHeight*vg.Length(rowCount)+chartLegend.height)
	fullCanvas := draw.New(canvas)
	fullCanvas.SetColor(color.White)
	fullCanvas.Fill(fullCanvas.Path())
	chartLegend.draw(fullCanvas)
	for i, c := range charts {
		left, rowsAbove, rowsBelow := vg.Length(i%columnCount)*panelWidth, vg.Length(i/columnCount), vg.Length(rowCount-1-i/columnCount)
		area := draw.Crop(fullCanvas, left+margin/2, left+panelWidth-margin-width, chartLegend.height+rowsBelow*panelHeight+margin/2, -rowsAbove*panelHeight-margin)
		c.buildPlot(chartLegend, area.Size()).Draw(area)
	}

	var file bytes.Buffer
	_, _ = canvas.WriteTo(&file) // a Buffer does not fail
	_, element, _ := bytes.Cut(file.Bytes(), []byte("<svg"))
	// Round caps turn the zero-length strokes of Dots into dots. Arial has the
	// widths of Liberation Sans, which the layout was measured in.
	element = bytes.ReplaceAll(element, []byte("font-family:Liberation Sans;font-variant:normal;font-weight:normal;font-style:normal;"), nil)
	return append([]byte(`<svg stroke-linecap="round" stroke-linejoin="round" font-family="Arial,Helvetica,Liberation Sans,sans-serif"`), element...)
}

func newTextStyle() text.Style {
	return text.Style{Color: textColor, Font: font.Font{Typeface: "Liberation", Variant: "Sans", Size: fontSize}, Handler: plot.DefaultTextHandler}
}

// shortenText returns text as one line, truncated to a width.
func shortenText(text string, width vg.Length) string {
	const maxRuneCount = 100
	line := strings.Join(strings.FieldsFunc(text, unicode.IsControl), " ")
	for runeCount := min(len(line), maxRuneCount); ; runeCount-- {
		if shortened := textlist.Truncate(line, runeCount); runeCount <= 1 || newTextStyle().Width(shortened) <= width {
			return shortened
		}
	}
}

func (c Chart) buildPlot(chartLegend legend, size vg.Point) *plot.Plot {
	p := plot.New()
	p.BackgroundColor = nil
	p.Title.Text, p.Title.Padding = c.Title, 4
	p.Title.TextStyle.Font, p.Title.TextStyle.Color = font.From(newTextStyle().Font, fontSize+1), textColor
	grid := plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = gridColor, gridColor
	p.Add(grid)
	var xs, ys []float64
	for _, s := range c.Series {
		t := seriesPlotter{style: s.Style, line: chartLegend.getLineStyle(s)}
		for i, x := range s.X {
			if y := s.Y[i]; c.X.canPlot(x) && c.Y.canPlot(y) {
				xs, ys = append(xs, x), append(ys, y)
				t.x, t.y = append(t.x, c.X.transformValue(x)), append(t.y, c.Y.transformValue(y))
			}
		}
		p.Add(t)
	}
	c.X.configureAxis(&p.X, xs, size.X-yAxisWidth)
	c.Y.configureAxis(&p.Y, ys, size.Y-xAxisHeight)
	return p
}

// seriesPlotter draws a series as one path, omitting detail finer than the line width,
// so that a plot's size in bytes is bounded by its size on the page.
type seriesPlotter struct {
	x, y  []float64
	style Style
	line  draw.LineStyle
}

// Plot implements plot.Plotter.
func (t seriesPlotter) Plot(c draw.Canvas, p *plot.Plot) {
	toX, toY := p.Transforms(&c)
	roundToTenth := func(v vg.Length) vg.Length { return vg.Length(math.Round(float64(v)*10) / 10) }
	points := make([]vg.Point, len(t.x))
	for i := range points {
		points[i] = vg.Point{X: roundToTenth(toX(t.x[i])), Y: roundToTenth(toY(t.y[i]))}
	}
	isLine := t.style != Dots && t.style != Markers
	if isLine {
		points = decimatePoints(points)
	}
	var path vg.Path
	for i, point := range points {
		if i == 0 || !isLine {
			path.Move(point)
		}
		path.Line(point)
	}
	if len(t.x) == 1 {
		t.line.Width = 4
	}
	if len(path) > 0 && t.style == Band {
		c.SetColor(t.line.Color)
		c.Fill(path)
	} else if len(path) > 0 {
		c.SetLineStyle(t.line)
		c.Stroke(path)
	}
}

// decimatePoints keeps a line's ends and, of each run of points that is narrower than the
// line itself, the lowest and the highest.
func decimatePoints(points []vg.Point) []vg.Point {
	if len(points) == 0 {
		return nil
	}
	kept := []vg.Point{points[0]}
	for start, end := 0, 0; start < len(points); start = end {
		low, high := start, start
		for ; end < len(points) && math.Abs(float64(points[end].X-points[start].X)) < 1; end++ {
			if points[end].Y < points[low].Y {
				low = end
			} else if points[end].Y > points[high].Y {
				high = end
			}
		}
		kept = append(kept, points[min(low, high)], points[max(low, high)])
	}
	return slices.Compact(append(kept, points[len(points)-1]))
}

// legend assigns each name a colour and a position under the panels.
type legend struct {
	entries   []Series
	positions []vg.Point // Y counts down from the legend's top
	height    vg.Length
}

func newLegend(charts []Chart, width vg.Length) legend {
	var l legend
	const indent = 4 * margin
	point := vg.Point{X: indent}
	for _, c := range charts {
		for _, s := range c.Series {
			if s.Name == "" || l.findEntry(s.Name) >= 0 {
				continue
			}
			size := legendKeyWidth + newTextStyle().Width(shortenText(s.Name, panelWidth/2)) + 2*margin
			if point.X > indent && point.X+size > width {
				point = vg.Point{X: indent, Y: point.Y + legendRowHeight}
			}
			l.entries, l.positions = append(l.entries, s), append(l.positions, point)
			l.height = point.Y + legendRowHeight + margin/2
			point.X += size
		}
	}
	return l
}

func (l legend) findEntry(name string) int {
	return slices.IndexFunc(l.entries, func(s Series) bool { return s.Name == name })
}

func (l legend) getLineStyle(s Series) draw.LineStyle {
	colour := palette[max(l.findEntry(s.Name), 0)%len(palette)]
	switch s.Style {
	case Dots:
		colour.A = 0x99
		return draw.LineStyle{Color: colour, Width: vg.Length(min(4.5, max(1.8, 50/math.Sqrt(float64(len(s.X))))))}
	case Markers:
		return draw.LineStyle{Color: colour, Width: 5}
	case Band:
		colour = palette[max(l.findEntry(s.Name)-1, 0)%len(palette)]
		colour.A = 0x38
		return draw.LineStyle{Color: colour, Width: 5}
	case ReferenceLine:
		return draw.LineStyle{Color: axisColor, Width: 0.9, Dashes: []vg.Length{3, 3}}
	default:
		return draw.LineStyle{Color: colour, Width: 1.5}
	}
}

func (l legend) draw(c draw.Canvas) {
	label := newTextStyle()
	label.YAlign = draw.YCenter
	for i, s := range l.entries {
		x, y := l.positions[i].X, l.height-l.positions[i].Y-legendRowHeight/2
		c.StrokeLine2(l.getLineStyle(s), x, y, x+legendKeyWidth-4, y)
		c.FillText(label, vg.Point{X: x + legendKeyWidth, Y: y + 1}, shortenText(s.Name, panelWidth/2))
	}
}
