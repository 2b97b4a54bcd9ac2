package main

import (
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/molf-nn/molf"
)

func TestFindLeadStart(t *testing.T) {
	lateStart := []molf.Iteration{{Seconds: 2, TrainMSE: 8}, {Seconds: 4, TrainMSE: 1}}
	earlyStart := []molf.Iteration{{Seconds: 1, TrainMSE: 9}, {Seconds: 3, TrainMSE: 5}, {Seconds: 5, TrainMSE: 4}}
	if actual := findLeadStart(lateStart, earlyStart); actual != 4 {
		t.Errorf("findLeadStart(lateStart, earlyStart) = %v, expected 4", actual)
	}
	if actual := findLeadStart(earlyStart, lateStart); !math.IsInf(actual, 1) {
		t.Errorf("findLeadStart(earlyStart, lateStart) = %v, expected +Inf", actual)
	}
}

func TestWriteTableReplacesOnlyItsBlock(t *testing.T) {
	p := page{t.TempDir()}
	path := filepath.Join(p.docsDirectory, "papers.md")
	const before, after = "<!-- a -->\nkept\n<!-- end -->\n<!-- b -->\n", "<!-- end -->\nprose\n"
	if err := os.WriteFile(path, []byte(before+"old\n"+after), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := p.writeTable("b", [][]string{{"x"}, {"1"}}); err != nil {
		t.Fatal(err)
	}
	expected := before + "| x |\n|---|\n| 1 |\n" + after
	if actual, _ := os.ReadFile(path); string(actual) != expected {
		t.Errorf("the page is %q, expected %q", actual, expected)
	}
	if p.writeTable("c", nil) == nil {
		t.Error("writeTable returned nil for a missing block, expected an error")
	}
}
