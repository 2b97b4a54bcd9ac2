package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/molf-nn/molf/internal/chart"
)

// page is papers.md and, beside it, the directory of its plots.
type page struct{ docsDirectory string }

// writeTable prints rows, the first being the header, and writes them to the page
// between the comments <!-- name --> and <!-- end -->.
func (p page) writeTable(name string, rows [][]string) error {
	var text strings.Builder
	for i, row := range rows {
		fmt.Fprintf(&text, "| %s |\n", strings.Join(row, " | "))
		if i == 0 {
			text.WriteString(strings.Repeat("|---", len(row)) + "|\n")
		}
	}
	fmt.Println(text.String())

	path := filepath.Join(p.docsDirectory, "papers.md")
	contents, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	startMarker, endMarker := "<!-- "+name+" -->\n", "<!-- end -->"
	before, rest, _ := strings.Cut(string(contents), startMarker)
	_, after, found := strings.Cut(rest, endMarker)
	if !found {
		return fmt.Errorf("%s has no block from <!-- %s --> to %s", path, name, endMarker)
	}
	return os.WriteFile(path, []byte(before+startMarker+text.String()+endMarker+after), 0o644)
}

func (p page) writePlot(name string, charts ...chart.Chart) error {
	plotDirectory := filepath.Join(p.docsDirectory, "papers")
	if err := os.MkdirAll(plotDirectory, 0o777); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(plotDirectory, name+".svg"), chart.RenderSVG(charts...), 0o644)
}

// formatDigits formats value to digitCount significant digits.
func formatDigits(value float64, digitCount int) string {
	return strings.TrimSuffix(fmt.Sprintf("%#.*g", digitCount, value), ".")
}
