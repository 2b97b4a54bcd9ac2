package main

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/molf-nn/molf"
	"github.com/molf-nn/molf/bench/internal/harness"
	"github.com/molf-nn/molf/internal/chart"
	"github.com/molf-nn/molf/internal/generate"
	"github.com/molf-nn/molf/internal/present"
	"github.com/molf-nn/molf/table"
)

// letterRowCount is the size of the letter's flux table. It does not give Lorenz's.
const letterRowCount = 2000

func buildDataset(p generate.Problem, rows [][]float64) (molf.Dataset, error) {
	t, err := table.FromRows(p.GetColumnNames(), rows)
	return molf.Dataset{Table: t, Targets: p.Targets}, err
}

// The flux experiment gives each method the same time, from the same networks.
var (
	fluxMethods = []string{"oll", "cg", "lbfgs", "auto"}
	fluxSizes   = []struct {
		hiddenUnits int
		timeLimit   time.Duration
	}{{8, 200 * time.Millisecond}, {31, 400 * time.Millisecond}, {127, time.Second}, {511, 3 * time.Second}}
)

const fluxSeedCount = 3

// fluxRuns holds the history of each seed, by method.
type fluxRuns map[string][][]molf.Iteration

// runFlux reproduces the letter's Figures 1 and 2, with L-BFGS and the default method added.
func (e environment) runFlux() error {
	data, err := buildDataset(generate.NewFlux(), generate.NewFlux().GenerateRows(letterRowCount, 0))
	if err != nil {
		return err
	}
	errorTable := [][]string{slices.Concat([]string{"H", "time"}, fluxMethods, []string{"oll leads cg from", "oll leads lbfgs from"})}
	costTable := [][]string{slices.Concat([]string{"H"}, fluxMethods)}
	var runs, previousRuns fluxRuns
	for i, size := range fluxSizes {
		previousRuns, runs = runs, fluxRuns{}
		var firstSeedResults []molf.MethodResult
		errorRow, costRow := []string{strconv.Itoa(size.hiddenUnits), present.FormatSeconds(size.timeLimit.Seconds())}, []string{strconv.Itoa(size.hiddenUnits)}
		for _, method := range fluxMethods {
			for seed := range uint64(fluxSeedCount) {
				_, summary, err := molf.Fit(e.ctx, data, molf.Options{
					Method: method, Plain: true, Hidden: []int{size.hiddenUnits}, Activation: "logistic", Iterations: 1e6, Time: size.timeLimit, Seed: seed,
				})
				if err != nil {
					return err
				}
				runs[method] = append(runs[method], summary.History)
			}
			firstSeedResults = append(firstSeedResults, molf.MethodResult{Method: method, History: runs[method][0]})
			errorRow = append(errorRow, formatDigits(harness.ComputeMedian(mapSlice(runs[method], func(h []molf.Iteration) float64 { return findLowestError(h, size.timeLimit.Seconds()) })), 2))
			cost := present.FormatSeconds(runs.computeIterationSeconds(method))
			if i > 0 {
				exponent := math.Log(runs.computeIterationSeconds(method)/previousRuns.computeIterationSeconds(method)) / math.Log(float64(size.hiddenUnits)/float64(fluxSizes[i-1].hiddenUnits))
				cost += fmt.Sprintf(" (%.1f)", exponent)
			}
			costRow = append(costRow, cost)
		}
		errorTable = append(errorTable, append(errorRow, runs.formatLeadStart("oll", "cg"), runs.formatLeadStart("oll", "lbfgs")))
		costTable = append(costTable, costRow)
		byIterations, bySeconds := present.BuildLearningCurves(firstSeedResults, present.ByIterations), present.BuildLearningCurves(firstSeedResults, present.BySeconds)
		byIterations.Title = fmt.Sprintf("H = %d", size.hiddenUnits)
		bySeconds.Title = byIterations.Title
		if err := e.writePlot(fmt.Sprint("flux", size.hiddenUnits), byIterations, bySeconds); err != nil {
			return err
		}
	}
	if err := e.writeTable("flux", errorTable); err != nil {
		return err
	}
	if err := e.writeTable("flux-cost", costTable); err != nil {
		return err
	}
	return e.writeTable("flux-auto", runs.tabulateTimesToGoals())
}

// computeIterationSeconds returns the median time of an iteration.
func (r fluxRuns) computeIterationSeconds(method string) float64 {
	return harness.ComputeMedian(mapSlice(r[method], func(h []molf.Iteration) float64 { return h[len(h)-1].Seconds / float64(len(h)) }))
}

// formatLeadStart formats the median time from which method's error stays below baseline's.
func (r fluxRuns) formatLeadStart(method, baseline string) string {
	var times []float64
	for seed, history := range r[method] {
		times = append(times, findLeadStart(history, r[baseline][seed]))
	}
	return formatTimeToGoal(harness.ComputeMedian(times))
}

// tabulateTimesToGoals tabulates the median time to each power of ten of the error, down
// to the first that neither CG nor L-BFGS reaches.
func (r fluxRuns) tabulateTimesToGoals() [][]string {
	methods := []string{"cg", "lbfgs", "auto"}
	rows := [][]string{slices.Concat([]string{"E"}, methods)}
	for power, baselineReachesGoal := -2, true; baselineReachesGoal && power > -20; power-- {
		times := mapSlice(methods, func(method string) float64 {
			return harness.ComputeMedian(mapSlice(r[method], func(h []molf.Iteration) float64 { return findTimeToGoal(h, math.Pow10(power)) }))
		})
		rows = append(rows, slices.Concat([]string{fmt.Sprint("1e", power)}, mapSlice(times, formatTimeToGoal)))
		baselineReachesGoal = !math.IsInf(min(times[0], times[1]), 0)
	}
	return append(rows, []string{"auto leads it from", r.formatLeadStart("auto", "cg"), r.formatLeadStart("auto", "lbfgs"), ""})
}

// findLowestError returns the lowest error reached by the given time.
func findLowestError(history []molf.Iteration, seconds float64) float64 {
	lowest := math.Inf(1)
	for _, step := range history {
		if step.Seconds <= seconds {
			lowest = min(lowest, step.TrainMSE)
		}
	}
	return lowest
}

func findTimeToGoal(history []molf.Iteration, goal float64) float64 {
	if i := findFirstIteration(history, goal); i >= 0 {
		return history[i].Seconds
	}
	return math.Inf(1)
}

// findLeadStart returns the time from which history reaches each error no later than baseline,
// or +Inf if it never reaches baseline's final error.
func findLeadStart(history, baseline []molf.Iteration) float64 {
	leadStart := history[0].Seconds
	for _, step := range baseline {
		if timeToMatch := findTimeToGoal(history, step.TrainMSE); timeToMatch > step.Seconds {
			leadStart = max(leadStart, timeToMatch)
		}
	}
	return leadStart
}

func formatTimeToGoal(seconds float64) string {
	if math.IsInf(seconds, 0) {
		return "never"
	}
	return present.FormatSeconds(seconds)
}

// runLorenz reproduces the letter's Figure 3 over many seeds. The test rows follow the training rows in time.
func (e environment) runLorenz() error {
	const seedCount, claimedDecibels = 20, -128
	series := generate.NewLorenz().GenerateRows(2*letterRowCount, 0)
	train, err := buildDataset(generate.NewLorenz(), series[:letterRowCount])
	if err != nil {
		return err
	}
	test, err := buildDataset(generate.NewLorenz(), series[letterRowCount:])
	if err != nil {
		return err
	}
	computeDecibels := func(s molf.Score) float64 { return 20 * math.Log10(s.RMSE/s.StdDev) }
	rows := [][]string{{"method", "train: best", "median", "worst", "test: median", "worst", "runs at −128 dB", "median iterations", "saturated"}}
	rankChart := chart.Chart{X: chart.Axis{Label: "seeds, best first", IsInteger: true}, Y: chart.Axis{Label: "training error (dB)"}}
	var firstSeedResults []molf.MethodResult
	for _, options := range []molf.Options{
		{Method: "oll", Activation: "logistic", Iterations: 1000},
		{Method: "cg", Activation: "logistic", Iterations: 2000},
		{Method: "lbfgs", Activation: "logistic", Iterations: 2000},
		{Method: "lm", Activation: "logistic", Iterations: 1000},
		{Method: "auto"},
	} {
		var trainDecibels, testDecibels, iterations, ranks []float64
		reachedCount, saturatedCount := 0, 0
		for seed := range uint64(seedCount) {
			options.Plain, options.Hidden, options.Seed = true, []int{8}, seed
			model, summary, err := molf.Fit(e.ctx, train, options)
			if err != nil {
				return err
			}
			score, err := molf.Evaluate(e.ctx, model, test, molf.Options{})
			if err != nil {
				return err
			}
			trainDecibels, testDecibels = append(trainDecibels, computeDecibels(summary.Targets[0].Train)), append(testDecibels, computeDecibels(score.Targets[0].Score))
			iterations, ranks = append(iterations, float64(summary.Iterations)), append(ranks, float64(seed+1))
			if trainDecibels[seed] <= claimedDecibels {
				reachedCount++
			}
			if summary.Stop == molf.StopSaturated {
				saturatedCount++
			}
			if seed == 0 {
				firstSeedResults = append(firstSeedResults, molf.MethodResult{Method: options.Method, History: summary.History})
			}
		}
		slices.Sort(trainDecibels)
		rankChart.Series = append(rankChart.Series, chart.Series{Name: options.Method, X: ranks, Y: trainDecibels})
		statistics := mapSlice([]float64{trainDecibels[0], harness.ComputeMedian(trainDecibels), trainDecibels[seedCount-1], harness.ComputeMedian(testDecibels), slices.Max(testDecibels)}, func(v float64) string { return fmt.Sprintf("%.1f", v) })
		rows = append(rows, slices.Concat([]string{options.Method}, statistics,
			[]string{strconv.Itoa(reachedCount), fmt.Sprintf("%.0f", harness.ComputeMedian(iterations)), strconv.Itoa(saturatedCount)}))
	}
	rankChart.Series = append(rankChart.Series, chart.Series{Name: "claimed for OLL", X: []float64{1, seedCount}, Y: []float64{claimedDecibels, claimedDecibels}, Style: chart.ReferenceLine})
	if err := e.writePlot("lorenz", present.BuildLearningCurves(firstSeedResults, present.ByIterations), rankChart); err != nil {
		return err
	}
	return e.writeTable("lorenz", rows)
}
