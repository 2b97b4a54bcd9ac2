package report

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/molf-nn/molf"
	"github.com/molf-nn/molf/table"
)

// fitPreviews fits 8 series of 40 days, each a ramp plus the input u if it is not ignored.
func fitPreviews(t *testing.T, ignored ...string) *molf.Summary {
	t.Helper()
	text := "shop,day,u,y\n"
	for i := range 8 * 40 {
		u := math.Sin(float64(i * i))
		text += fmt.Sprintf("<b>%d,%s,%g,%g\n", i/40, time.Date(2024, 1, 1+i%40, 0, 0, 0, 0, time.UTC).Format(time.DateOnly), u, float64(i%40)+u/10)
	}
	path := filepath.Join(t.TempDir(), "shops.csv")
	requireNoError(t, os.WriteFile(path, []byte(text), 0o600))
	rows, err := table.ReadFile(path)
	requireNoError(t, err)
	dataset := molf.Dataset{Table: rows, Targets: []string{"y"}, Ignore: ignored, Group: "shop", Lags: []molf.Lag{{Column: "y", From: 1, To: 2}}}
	options := molf.Options{MaxWeights: 20, Horizon: 5}
	m, summary, err := molf.Fit(t.Context(), dataset, options)
	requireNoError(t, err)
	summary.Previews, err = m.PreviewForecasts(t.Context(), rows, options)
	requireNoError(t, err)
	return summary
}

func TestFitPagePlotsForecasts(t *testing.T) {
	for origin, ignored := range map[int][]string{40: {"u"}, 35: nil} {
		summary := fitPreviews(t, ignored...)
		preview := summary.Previews.Series[0]
		lastTime, expectedTime := preview.Times[len(preview.Times)-1], time.Date(2024, 1, origin+5, 0, 0, 0, 0, time.UTC)
		if last := preview.Steps[4][0]; preview.Origin != origin || !lastTime.Equal(expectedTime) || math.Abs(last-float64(origin+4)) > 0.5 {
			t.Errorf("the forecast runs from row %d to %g at %v, expected from row %d to %d at %v", preview.Origin, last, lastTime, origin, origin+4, expectedTime)
		}
		page := renderFitPage(t, summary)
		if count := strings.Count(page, "90% interval") + strings.Count(page, "90.0% interval"); count != 6 || !strings.Contains(page, "2 more series") || strings.Contains(page, "<b>") {
			t.Errorf("the page has %d bands, expected 6, a note on 2 more series, and escaped names", count)
		}
		if hasNote := strings.Contains(page, "future inputs are unknown"); hasNote != (origin == 35) {
			t.Errorf("origin %d: the note on future inputs is present: %v, expected the opposite", origin, hasNote)
		}
	}
}
