package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/molf-nn/molf"
	"github.com/molf-nn/molf/internal/chart"
	"github.com/molf-nn/molf/internal/present"
	"github.com/molf-nn/molf/table"
)

// paperTable is one of the Adapt-MOLF paper's four tables.
type paperTable struct {
	name                     string
	targetCount, hiddenUnits int
	// partitions are the files, NAME.PARTITION.csv, that hold the available rows of the paper's table.
	partitions []string
	// publishedErrors is the paper's Table 2: training and test E for each of paperMethods.
	publishedErrors [4][2]float64
}

var (
	twod    = paperTable{"twod", 7, 27, []string{"train"}, [4][2]float64{{0.0888, 0.1172}, {0.1554, 0.1731}, {1.0985, 1.0945}, {0.2038, 0.2205}}}
	single2 = paperTable{"single2", 3, 23, []string{"train", "test"}, [4][2]float64{{0.0042, 0.0175}, {0.0151, 0.1689}, {3.5719, 3.6418}, {0.0083, 0.0178}}}
	oh7     = paperTable{"oh7", 3, 23, []string{"train", "test"}, [4][2]float64{{1.2507, 1.4738}, {1.3205, 1.4875}, {4.1500, 4.1991}, {1.1602, 1.4373}}}
	mattrn  = paperTable{"mattrn", 4, 30, []string{"train", "test"}, [4][2]float64{{0.0011, 0.0013}, {0.0027, 0.0032}, {4.2400, 4.3359}, {0.0022, 0.0027}}}

	paperMethods = []string{"adapt-molf", "owo-molf", "scg", "lm"}
)

func (e environment) readDataset(p paperTable, partitions ...string) (molf.Dataset, error) {
	paths := mapSlice(partitions, func(partition string) string { return filepath.Join(e.dataDirectory, p.name+"."+partition+".csv") })
	t, err := table.Read(e.ctx, table.Options{}, paths...)
	if err != nil {
		return molf.Dataset{}, err
	}
	return molf.Dataset{Table: t, Targets: t.Names()[len(t.Names())-p.targetCount:]}, nil
}

// buildPaperOptions returns the paper's settings. The paper gives no iteration
// count; SCG gets ten times as many because its iterations cost far less.
func buildPaperOptions(p paperTable, method string) molf.Options {
	options := molf.Options{Method: method, Plain: true, Hidden: []int{p.hiddenUnits}, Activation: "logistic", Iterations: 100}
	if method == "scg" {
		options.Iterations *= 10
	}
	return options
}

// runExperiment reproduces the table's row of the paper's Table 2, and its two figures.
func (p paperTable) runExperiment(e environment) error {
	data, err := e.readDataset(p, p.partitions...)
	if err != nil {
		return err
	}
	defer data.Table.Close()
	var crossValidations []*molf.CrossValidation
	var curves []molf.MethodResult
	for _, method := range paperMethods {
		options := buildPaperOptions(p, method)
		cv, err := molf.CrossValidate(e.ctx, data, 10, options)
		if err != nil {
			return err
		}
		options.Method = ""
		comparison, err := molf.Compare(e.ctx, data, []string{method}, 10, options)
		if err != nil {
			return err
		}
		crossValidations, curves = append(crossValidations, cv), append(curves, comparison.Methods[0])
	}

	rows := [][]string{{"method", "paper: train / test E", "molf: train / test E", "test: molf ÷ paper", "iterations to the goal", "10⁹ multiplies to the goal"}}
	referenceHistory := curves[slices.Index(paperMethods, "owo-molf")].History
	for i, cv := range crossValidations {
		iterations, multiplies, published := "never", "never", p.publishedErrors[i]
		if n := findFirstIteration(curves[i].History, referenceHistory[len(referenceHistory)-1].TrainMSE); n >= 0 {
			iterations, multiplies = strconv.Itoa(n+1), formatDigits(curves[i].History[n].Multiplies/1e9, 2)
		}
		rows = append(rows, []string{paperMethods[i], fmt.Sprintf("%.4f / %.4f", published[0], published[1]),
			formatDigits(cv.TrainMSE, 4) + " / " + formatDigits(cv.TestMSE, 4), formatDigits(cv.TestMSE/published[1], 3), iterations, multiplies})
	}
	linearMSE := 0.0
	for _, target := range crossValidations[0].Targets {
		linearMSE += target.Linear.RMSE * target.Linear.RMSE
	}
	rows = append(rows, []string{"a linear fit", "", "– / " + formatDigits(linearMSE, 4), "", "", ""})

	groupCounts := chart.Series{Name: curves[0].Method}
	for i, step := range curves[0].History {
		groupCounts.X, groupCounts.Y = append(groupCounts.X, float64(i+1)), append(groupCounts.Y, float64(step.Groups))
	}
	if err := e.writePlot(p.name, present.BuildLearningCurves(curves, present.ByIterations), present.BuildLearningCurves(curves, present.ByMultiplies), chart.Chart{
		X: chart.Axis{Label: "iterations", IsInteger: true}, Y: chart.Axis{Label: "groups for each unit", IsInteger: true}, Series: []chart.Series{groupCounts},
	}); err != nil {
		return err
	}
	return e.writeTable(p.name, rows)
}

// findFirstIteration returns the index of the first iteration whose error is at most goal, or -1.
func findFirstIteration(history []molf.Iteration, goal float64) int {
	return slices.IndexFunc(history, func(step molf.Iteration) bool { return step.TrainMSE <= goal })
}

// tabulateRuns tabulates plain runs on a training file, with tanh units.
func (e environment) tabulateRuns(name string, p paperTable, methods []string, runCount, iterationCount int) error {
	data, err := e.readDataset(p, "train")
	if err != nil {
		return err
	}
	defer data.Table.Close()
	comparison, err := molf.Compare(e.ctx, data, methods, runCount, molf.Options{Plain: true, Hidden: []int{p.hiddenUnits}, Iterations: iterationCount})
	if err != nil {
		return err
	}
	t := present.BuildMethodTable(comparison.Methods)
	dropTimeColumn := func(row []string) []string { return row[:len(row)-1] }
	return e.writeTable(name, mapSlice(append([][]string{t.Header}, t.Rows...), dropTimeColumn))
}

// compareSeeds runs Adapt-MOLF on all of Twod, from 20 initial networks.
func (e environment) compareSeeds() error {
	return e.tabulateRuns("seeds", twod, []string{"adapt-molf"}, 20, 100)
}

// compareMethods runs every method on Mattrn.
func (e environment) compareMethods() error {
	return e.tabulateRuns("methods", mattrn, molf.Methods(), 10, 200)
}
