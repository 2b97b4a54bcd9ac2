package report

import (
	"bytes"
	"context"
	"fmt"
	"html"
	"image/png"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/molf-nn/molf"
	"github.com/molf-nn/molf/table"
)

// markup is a name that would fetch a file and run a script if it were not escaped.
const markup = `</title><img src=x onerror="go()"><script>go()</script>&`

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func buildHistory(steps int) []molf.Iteration {
	h := make([]molf.Iteration, steps)
	for i := range h {
		n := float64(i + 1)
		h[i] = molf.Iteration{TrainMSE: 1 / n, Multiplies: 1e6 * n, Seconds: 1e-3 * n, Groups: 1 + i%5}
	}
	return h
}

// buildSummary returns a summary with numeric targets, and one categorical target if classes > 0.
func buildSummary(targets, classes, steps int) *molf.Summary {
	s := &molf.Summary{
		Method: "auto", Networks: []molf.Network{{Hidden: []int{8}}}, Rows: 1e6, Stop: molf.StopConverged, History: buildHistory(steps),
		Importance: []molf.Importance{{Name: markup, Share: 0.25}, {Name: "speed", Share: 0.75}},
		Columns:    []molf.Column{{Name: markup, Role: "input", Kind: "text", Note: markup, Levels: []string{markup}}},
		Choices:    []string{markup}, Notes: []string{markup},
	}
	for range targets {
		target := molf.TargetSummary{Name: markup}
		for i := range 2000 {
			target.Sample = append(target.Sample, molf.Point{Actual: float64(i), Predicted: float64(i) + 300*math.Sin(float64(i*i))})
		}
		s.Targets = append(s.Targets, target)
	}
	if classes > 0 {
		score := &molf.ClassScore{}
		for i := range classes {
			row := make([]float64, classes)
			row[(i+1)%classes], row[i] = float64(i), 5000
			score.Labels, score.Confusion = append(score.Labels, fmt.Sprint("class ", i, markup)), append(score.Confusion, row)
		}
		s.Targets = append(s.Targets, molf.TargetSummary{Name: markup, Train: molf.Score{Classes: score}})
	}
	return s
}

func renderFitPage(t *testing.T, s *molf.Summary) string {
	t.Helper()
	var page strings.Builder
	requireNoError(t, Fit(&page, markup, s))
	return page.String()
}

func renderComparePage(t *testing.T) string {
	t.Helper()
	var page strings.Builder
	requireNoError(t, Compare(&page, markup, &molf.Comparison{Notes: []string{markup}, Methods: []molf.MethodResult{
		{Method: markup, History: buildHistory(50), Runs: make([]molf.Run, 2)},
		{Method: "exact", History: make([]molf.Iteration, 3), Runs: make([]molf.Run, 2)}, // zeros, on log axes
	}}))
	return page.String()
}

// renderFittedPages returns the fit page and the explanation page of a real model, in which all names and labels are markup.
func renderFittedPages(t *testing.T, targetCount, classCount int) (fitPage, explanationPage string) {
	t.Helper()
	const rowCount = 200
	random := rand.New(rand.NewPCG(1, 2))
	numbers, texts, labels, times := make([]float64, rowCount), make([]string, rowCount), make([]string, rowCount), make([]time.Time, rowCount)
	for i := range numbers {
		numbers[i], texts[i], times[i] = random.Float64(), fmt.Sprint(i%3, markup), time.Unix(1e9+random.Int64N(1e8), 0)
		labels[i] = fmt.Sprint(int(float64(classCount)*(0.8*numbers[i]+0.2*random.Float64())), markup)
	}
	columns := []table.Series{table.Numbers("x"+markup, numbers), table.Texts("text\n"+markup, texts), table.Times("time", times)}
	if classCount > 0 {
		columns = append(columns, table.Texts("y"+markup, labels))
	}
	for j := range targetCount {
		values := make([]float64, rowCount)
		for i, x := range numbers {
			values[i] = x*float64(j+1) + float64(i%3) + random.Float64()
		}
		columns = append(columns, table.Numbers(fmt.Sprint("y", j, markup), values))
	}
	rows, err := table.FromColumns(columns...)
	requireNoError(t, err)
	model, summary, err := molf.Fit(t.Context(), molf.Dataset{Table: rows, Targets: []string{"y*"}}, molf.Options{Hidden: []int{}})
	requireNoError(t, err)
	explanation, err := model.Explain(t.Context(), molf.ExplainOptions{Table: rows})
	requireNoError(t, err)
	var page strings.Builder
	requireNoError(t, Explanation(&page, markup, explanation))
	return renderFitPage(t, summary), page.String()
}

func TestPagesOfFittedModels(t *testing.T) {
	for _, c := range []struct {
		targetCount, classCount  int
		fitText, explanationText string
	}{
		{1, 0, "local mean", "std dev"}, {100, 0, "local mean", "output number"},
		{0, 2, "Operating points of", "change in probability"}, {0, 8, "2 classes with fewer errors are not plotted", "All 8 classes"},
	} {
		fitPage, explanationPage := renderFittedPages(t, c.targetCount, c.classCount)
		for page, expected := range map[string]string{fitPage: c.fitText, explanationPage: c.explanationText} {
			assertEscaped(t, page)
			if !strings.Contains(page, expected) || !strings.Contains(page, "Response curves") || strings.Contains(page, "NaN") || len(page) > 700_000 {
				t.Errorf("%+v: the page has %d bytes, expected under 700,000 with response curves, %q and no NaN", c, len(page), expected)
			}
		}
	}
}

func TestNamesAreEscaped(t *testing.T) {
	for _, page := range []string{renderFitPage(t, buildSummary(1, 0, 20)), renderFitPage(t, buildSummary(0, 3, 20)), renderComparePage(t)} {
		assertEscaped(t, page)
	}
}

func assertEscaped(t *testing.T, page string) {
	t.Helper()
	if strings.Contains(page, "<script") || strings.Contains(page, "<img") || strings.Contains(page, "ZgotmplZ") {
		t.Error("a name became markup, or a value was refused by the template")
	}
	if !strings.Contains(page, "<h1>"+html.EscapeString(markup)+"</h1>") {
		t.Error("the title was not kept")
	}
}

func TestPageSizeIsBounded(t *testing.T) {
	for _, s := range []*molf.Summary{buildSummary(100, 0, 100), buildSummary(0, 1000, 100), buildSummary(1, 0, 200_000)} {
		if size := len(renderFitPage(t, s)); size > 600_000 {
			t.Errorf("%d targets and %d iterations take %d bytes", len(s.Targets), len(s.History), size)
		}
	}
}

func TestConfusionKeepsTheClassesWithMostErrors(t *testing.T) {
	c := newConfusionMatrix(buildSummary(0, maxClasses+2, 0).Targets[0].Train.Classes)
	if c.OmittedCount != 2 || c.Labels[0] != "class 2"+markup || c.Cells[0][0].Text != "5000" || c.Cells[0][1].Text != "2" || c.Cells[1][0].Text != "" {
		t.Errorf("got %d omitted, first %q with %v", c.OmittedCount, c.Labels[0], c.Cells[0][:3])
	}
}

func TestPagesInChromium(t *testing.T) {
	browser, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("chromium is not installed")
	}
	_, explanationPage := renderFittedPages(t, 1, 0)
	for _, test := range []struct {
		page  string
		plots int
	}{{renderFitPage(t, buildSummary(2, 0, 20)), 3}, {renderComparePage(t), 3}, {explanationPage, 1}} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/" && r.URL.Path != "/favicon.ico" {
				t.Errorf("the page asked for %s", r.URL)
			}
			fmt.Fprint(w, test.page)
		}))
		document, bluePixelCount := renderInBrowser(t, browser, server.URL)
		server.Close()
		if plots := strings.Count(document, "<svg"); plots != test.plots || strings.Contains(document, "<img") || bluePixelCount < 300 {
			t.Errorf("the browser has %d plots with %d blue pixels, expected %d plots and no images", plots, bluePixelCount, test.plots)
		}
	}
}

// renderInBrowser returns a page's DOM, and how many of its pixels have the first series' colour.
func renderInBrowser(t *testing.T, browser, url string) (document string, bluePixelCount int) {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	directory := t.TempDir()
	screenshotPath := filepath.Join(directory, "page.png")
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
		"--user-data-dir=" + directory, "--window-size=1000,900", "--screenshot=" + screenshotPath, "--dump-dom", url,
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // Chromium does not start as root otherwise
	}
	dom, err := exec.CommandContext(ctx, browser, args...).Output()
	requireNoError(t, err)
	data, err := os.ReadFile(screenshotPath)
	requireNoError(t, err)
	image, err := png.Decode(bytes.NewReader(data))
	requireNoError(t, err)
	for y := range image.Bounds().Dy() {
		for x := range image.Bounds().Dx() {
			if r, _, b, _ := image.At(x, y).RGBA(); b > r+0x4000 {
				bluePixelCount++
			}
		}
	}
	return string(dom), bluePixelCount
}
