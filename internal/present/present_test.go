package present

import (
	"testing"

	"github.com/molf-nn/molf"
)

func TestTableAlignsWideTextAndDropsControlCodes(t *testing.T) {
	got := Table{Header: []string{"name", "n", "note"}, NumericColumnCount: 1, Rows: [][]string{{"温度計", "120", "a\x1b[2Jb"}, {"x", "7", ""}}}.String()
	if expected := "name      n  note\n温度計  120  a [2Jb\nx         7\n"; got != expected {
		t.Errorf("got\n%sexpected\n%s", got, expected)
	}
}

func TestMethodsPutTheLowestHeldOutErrorFirst(t *testing.T) {
	runs := []molf.Run{{TrainMSE: 3}, {TrainMSE: 1}}
	got := BuildMethodTable([]molf.MethodResult{
		{Method: "overfit", TrainMSE: 1, HeldOutMSE: new(9.0), Runs: runs},
		{Method: "sound", TrainMSE: 2, HeldOutMSE: new(4.0), Runs: runs, Iterations: 10, Multiplies: 2e6, Seconds: 0.25},
	}).String()
	const expected = "method   held-out E  train E  best run  worst run  iterations  multiplies    time\n" +
		"sound         4.000    2.000     1.000      3.000          10     2.0e+06  250 ms\n" +
		"overfit       9.000    1.000     1.000      3.000           0     0.0e+00    0 ms\n"
	if got != expected {
		t.Errorf("got\n%sexpected\n%s", got, expected)
	}
}

func TestTargetWithNoHeldOutRowsKeepsItsColumns(t *testing.T) {
	table := BuildErrorTable([]molf.TargetSummary{{Name: "sparse"}, {Name: "full", HeldOut: &molf.Score{RMSE: 2}}}, "held-out")
	if len(table.Header) != 5 || table.Rows[0][2] != "–" || table.Rows[1][2] != "2.000" {
		t.Errorf("got\n%s", table)
	}
}

func TestFormatFunctions(t *testing.T) {
	net := func(activation string, hidden ...int) molf.Network {
		return molf.Network{Hidden: hidden, Activation: activation, Weights: 500}
	}
	for _, test := range [][2]string{
		{FormatNumber(123456.7), "123457"},
		{FormatNumber(0.00012345678), "0.0001235"},
		{FormatSeconds(0.9999), "1 s"},
		{FormatCount(1, "row") + FormatCount(1200, "row"), "1 row1,200 rows"},
		{FormatNetworks([]molf.Network{net("tanh", 6), net("tanh")}), "1 network of 6 tanh units and a linear model, 1,000 weights"},
		{FormatNetworks([]molf.Network{net("tanh")}), "no hidden units, 500 weights"},
		{
			FormatNetworks([]molf.Network{net("relu", 30, 9), net("tanh", 6), net("relu", 28, 12)}),
			"2 networks of up to 30+12 relu units and 1 network of 6 tanh units, 1,500 weights",
		},
		{FormatList([]string{"a", "b", "c"}, 2), "a, b and 1 more"},
	} {
		if test[0] != test[1] {
			t.Errorf("got %q, expected %q", test[0], test[1])
		}
	}
}
