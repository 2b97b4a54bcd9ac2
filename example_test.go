package molf_test

import (
	"context"
	"fmt"
	"log"
	"math"

	"gonum.org/v1/gonum/mathext"

	"github.com/molf-nn/molf"
	"github.com/molf-nn/molf/table"
)

// generatePendulumDataset returns a dataset of the period of a pendulum, in seconds, against its length and its swing.
func generatePendulumDataset() molf.Dataset {
	var rows [][]float64
	for length := 0.2; length < 2; length += 0.1 {
		for swing := 0.1; swing < 1.5; swing += 0.1 {
			period := 4 * math.Sqrt(length/9.81) * mathext.CompleteK(math.Pow(math.Sin(swing/2), 2))
			rows = append(rows, []float64{length, swing, period})
		}
	}
	t, err := table.FromRows([]string{"length", "swing", "period"}, rows)
	if err != nil {
		log.Fatal(err)
	}
	return molf.Dataset{Table: t, Targets: []string{"period"}}
}

func ExampleFit() {
	model, summary, err := molf.Fit(context.Background(), generatePendulumDataset(), molf.Options{})
	if err != nil {
		log.Fatal(err)
	}
	period := make([]float64, 1)
	if err := model.Predict(period, []float64{1.05, 0.55}); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("period: %.1f s\n", period[0])
	fmt.Println("matters most:", summary.Importance[0].Name)
	// Output:
	// period: 2.1 s
	// matters most: length
}

func ExampleFromRows() {
	x := [][]float64{{0, 1}, {1, 0}, {2, 2}, {3, 1}, {4, 5}, {5, 3}}
	y := [][]float64{{-1}, {3}, {4}, {8}, {7}, {12}}
	dataset, err := molf.FromRows(x, y)
	if err != nil {
		log.Fatal(err)
	}
	model, _, err := molf.Fit(context.Background(), dataset, molf.Options{})
	if err != nil {
		log.Fatal(err)
	}
	out := make([]float64, 1)
	if err := model.Predict(out, []float64{3, 3}); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s = %.1f\n", model.Targets()[0], out[0])
	// Output: y1 = 6.0
}

func ExampleCrossValidate() {
	result, err := molf.CrossValidate(context.Background(), generatePendulumDataset(), 5, molf.Options{Hidden: []int{4}})
	if err != nil {
		log.Fatal(err)
	}
	period := result.Targets[0]
	fmt.Printf("R² is %.3f, and %.2f for a straight line\n", period.HeldOut.R2, period.Linear.R2)
	// Output: R² is 1.000, and 0.98 for a straight line
}

func ExampleCompare() {
	options := molf.Options{Plain: true, Hidden: []int{4}, Iterations: 30}
	result, err := molf.Compare(context.Background(), generatePendulumDataset(), []string{"lm", "cg"}, 5, options)
	if err != nil {
		log.Fatal(err)
	}
	lm, cg := result.Methods[0], result.Methods[1]
	fmt.Println("lm gets further:", lm.TrainMSE < cg.TrainMSE)
	fmt.Println("cg works less:", cg.Multiplies < lm.Multiplies)
	// Output:
	// lm gets further: true
	// cg works less: true
}

func ExampleEvaluate() {
	model, _, err := molf.Fit(context.Background(), generatePendulumDataset(), molf.Options{Hidden: []int{4}})
	if err != nil {
		log.Fatal(err)
	}
	measured, err := table.FromRows([]string{"period", "length", "swing"}, [][]float64{{2.14, 1, 0.5}, {1.44, 0.5, 0.5}})
	if err != nil {
		log.Fatal(err)
	}
	result, err := molf.Evaluate(context.Background(), model, molf.Dataset{Table: measured}, molf.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("largest error: %.1f s\n", result.Targets[0].MaxError)
	// Output: largest error: 0.1 s
}

func ExampleForecast() {
	tide := make([]float64, 200)
	for hour := range tide {
		tide[hour] = 3 + 2*math.Sin(float64(hour)/2)
	}
	history, err := table.FromColumns(table.Numbers("tide", tide))
	if err != nil {
		log.Fatal(err)
	}
	dataset := molf.Dataset{Table: history, Targets: []string{"tide"}, Lags: []molf.Lag{{Column: "tide", From: 1, To: 2}}}
	model, _, err := molf.Fit(context.Background(), dataset, molf.Options{})
	if err != nil {
		log.Fatal(err)
	}
	series, err := molf.Forecast(context.Background(), model, history, nil, 3)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.1f\n", series[0].Steps)
	// Output: [[2.0] [2.9] [3.9]]
}

func ExampleModel_Solve() {
	model, _, err := molf.Fit(context.Background(), generatePendulumDataset(), molf.Options{})
	if err != nil {
		log.Fatal(err)
	}
	solutions, err := model.Solve(context.Background(), molf.SolveOptions{
		Constraints: []molf.Constraint{{Name: "period", Relation: molf.EqualTo, Value: 2}},
		Fixed:       map[string]any{"swing": 0.5},
	})
	if err != nil {
		log.Fatal(err)
	}
	lengths, _ := solutions.Inputs.Values(0)
	fmt.Printf("feasible: %t, lengths: %.2f\n", solutions.Feasible, lengths)
	// Output: feasible: true, lengths: [0.96]
}

func ExampleSuggest() {
	// The run at 0.9 is pending.
	runs, err := table.FromRows([]string{"x", "loss"}, [][]float64{{0, 0.16}, {0.2, 0.04}, {0.5, 0.01}, {0.7, 0.09}, {1, 0.36}, {0.9, math.NaN()}})
	if err != nil {
		log.Fatal(err)
	}
	suggestions, err := molf.Suggest(context.Background(), molf.SuggestOptions{Table: runs, Minimize: "loss", Runs: 1})
	if err != nil {
		log.Fatal(err)
	}
	x, _ := suggestions.Inputs.Values(0)
	fmt.Printf("next: %.1f\n", x)
	// Output: next: [0.4]
}

func ExampleModel_PredictRecord() {
	model, _, err := molf.Fit(context.Background(), generatePendulumDataset(), molf.Options{Hidden: []int{4}})
	if err != nil {
		log.Fatal(err)
	}
	type pendulum struct{ Length, Swing float64 }
	p, err := model.PredictRecord(pendulum{Length: 1.05, Swing: 0.55}, molf.PredictOptions{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.1f s, %v\n", p.Values["period"], p.Status)
	// Output: 2.1 s, ok
}

func ExampleModel_Explain() {
	model, _, err := molf.Fit(context.Background(), generatePendulumDataset(), molf.Options{Hidden: []int{4}})
	if err != nil {
		log.Fatal(err)
	}
	explanation, err := model.Explain(context.Background(), molf.ExplainOptions{})
	if err != nil {
		log.Fatal(err)
	}
	for _, input := range explanation.Targets[0].Inputs {
		fmt.Printf("%s %.2f\n", input.Name, input.Total)
	}
	// Output:
	// length 0.98
	// swing 0.02
}
