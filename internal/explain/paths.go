package explain

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/molf-nn/molf/internal/linalg"
	"github.com/molf-nn/molf/internal/model"
	"github.com/molf-nn/molf/internal/parallel"
)

// path leads from a reference row to any row.
type path struct {
	reference []float64
	moves     []move
}

// move takes an input to step of stepCount equal steps from the reference to the row.
type move struct{ input, step, stepCount int }

// selectPaths attributes a few pilot rows from many reference rows, and returns the paths of the
// subset of references that best reproduces the result: the smallest that is within tolerance, or else the largest affordable.
func (a *Analysis) selectPaths(ctx context.Context, pool *parallel.Pool) []path {
	const (
		rowBudget, minReferenceCount, maxReferenceCount   = 2e7, 4, 16
		maxCandidateCount, maxPilotRowCount, maxCellCount = 128, 48, 1 << 21
		tolerance                                         = 0.01 // the RMS norm of a row's errors, in standard deviations of the output
	)
	stepCounts, moveCount := make([]int, len(a.Inputs)), 0
	for i, c := range a.conditionals {
		if c != nil {
			stepCounts[i] = a.countSteps(i)
			moveCount += stepCounts[i]
		}
	}
	referenceCount := a.countAffordableRows(rowBudget, 2*moveCount, minReferenceCount, maxReferenceCount)
	candidateCount := a.countAffordableRows(stageBudget, 2*moveCount*maxPilotRowCount, referenceCount, maxCandidateCount)
	columnCount := len(a.outputs) * len(a.Inputs)
	pilotRowCount := min(max(maxCellCount/candidateCount/columnCount, 2), maxPilotRowCount, a.RowCount)
	candidates := a.buildPathPairs(stepCounts, a.selectCentredRows(candidateCount))

	// Each row of deviations is a candidate's centred and standardized attributions, minus their mean over the candidates.
	deviations := linalg.New[float64](len(candidates), columnCount*pilotRowCount)
	pool.RunTasks(len(candidates), func(_, c int) {
		credits := slices.Collect(slices.Chunk(deviations.GetRow(c), pilotRowCount))
		for _, route := range candidates[c] {
			if ctx.Err() == nil {
				a.followPath(route, 0.5, credits, sliceRows(a.columns, 0, pilotRowCount))
			}
		}
		for j, column := range credits {
			floats.AddConst(-floats.Sum(column)/float64(pilotRowCount), column)
			floats.Scale(1/cmp.Or(a.StdDevs[j/len(a.Inputs)], math.Inf(1)), column)
		}
	})
	mean := make([]float64, deviations.Cols)
	for c := range candidates {
		floats.AddScaled(mean, 1/float64(len(candidates)), deviations.GetRow(c))
	}
	for c := range candidates {
		floats.Sub(deviations.GetRow(c), mean)
	}
	for count := 1; ; count = min(2*count, referenceCount) {
		selected, distance := selectRowsWithZeroMean(deviations, count)
		if count == referenceCount || distance <= tolerance*math.Sqrt(float64(len(a.outputs)*pilotRowCount)) {
			var paths []path
			for _, c := range selected {
				paths = append(paths, candidates[c][:]...)
			}
			return paths
		}
	}
}

// buildPathPairs returns, for each row, a random path from it and its mirror image.
// Together they divide every interaction of two inputs exactly.
func (a *Analysis) buildPathPairs(stepCounts, rows []int) (pairs [][2]path) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, row := range rows {
		reference, phases, mirrored := make([]float64, len(a.columns)), make([]float64, len(a.columns)), make([]float64, len(a.columns))
		for i, column := range a.columns {
			reference[i], phases[i] = column[row], random.Float64()
			if a.Inputs[i].IsDependent && isDiscrete(&a.model.Schema.Inputs[i]) {
				phases[i] = 0.5 + (phases[i]-0.5)/16 // related categories switch together, halfway
			}
			mirrored[i] = 1 - phases[i]
		}
		pairs = append(pairs, [2]path{{reference, listMoves(stepCounts, phases)}, {reference, listMoves(stepCounts, mirrored)}})
	}
	return pairs
}

// countSteps returns the number of steps in which an input moves: the ratio of its standard deviation to that given the others.
func (a *Analysis) countSteps(i int) int {
	const maxStepCount = 12
	if isDiscrete(&a.model.Schema.Inputs[i]) || !a.Inputs[i].IsDependent {
		return 1
	}
	changes := a.drawValues(i, 0)
	floats.Sub(changes, a.columns[i])
	changeNorm := standardize(changes, changes)
	ratio := math.Sqrt2 * standardize(changes, a.columns[i]) / max(changeNorm, 1e-300)
	return int(min(max(math.Round(ratio), 1), maxStepCount))
}

// listMoves orders the moves of a path, in which step s of an input is made at the time (s − 1 + phase)/stepCount.
func listMoves(stepCounts []int, phases []float64) (moves []move) {
	for i, stepCount := range stepCounts {
		for step := range stepCount {
			moves = append(moves, move{i, step + 1, stepCount})
		}
	}
	getTime := func(m move) float64 { return (float64(m.step-1) + phases[m.input]) / float64(m.stepCount) }
	slices.SortStableFunc(moves, func(x, y move) int { return cmp.Compare(getTime(x), getTime(y)) })
	return moves
}

// selectCentredRows selects rows whose mean is near that of the sample, most of all in the inputs with
// the largest total indices. Equal means remove the references' effect on products of two inputs.
func (a *Analysis) selectCentredRows(count int) []int {
	const maxRowCount = 1024
	inputs := a.listStrongestInputs(detailedInputCount)
	points, scratch := linalg.New[float64](min(a.RowCount, maxRowCount), len(inputs)), make([]float64, a.RowCount)
	for k, i := range inputs {
		standardize(scratch, a.columns[i])
		weight := math.Sqrt(slices.Max(a.Inputs[i].Total))
		for row := range points.Rows {
			points.SetElement(row, k, weight*scratch[row])
		}
	}
	rows, _ := selectRowsWithZeroMean(points, count)
	return rows
}

// selectRowsWithZeroMean finds, by greedy exchanges, at most count rows whose mean has a small norm, which it returns too.
func selectRowsWithZeroMean(points linalg.Dense, count int) (rows []int, norm float64) {
	const passCount = 4
	rows = listIndices(min(count, points.Rows))
	sum, squares, isSelected := make([]float64, points.Cols), make([]float64, points.Rows), make([]bool, points.Rows)
	for row := range points.Rows {
		if squares[row], isSelected[row] = floats.Dot(points.GetRow(row), points.GetRow(row)), row < len(rows); isSelected[row] {
			floats.Add(sum, points.GetRow(row))
		}
	}
	for exchange := range passCount * len(rows) {
		selected, smallestIncrease := &rows[exchange%len(rows)], math.Inf(1)
		floats.Sub(sum, points.GetRow(*selected))
		isSelected[*selected] = false
		for row := range points.Rows {
			if increase := 2*floats.Dot(sum, points.GetRow(row)) + squares[row]; increase < smallestIncrease && !isSelected[row] {
				*selected, smallestIncrease = row, increase
			}
		}
		floats.Add(sum, points.GetRow(*selected))
		isSelected[*selected] = true
	}
	return rows, floats.Norm(sum, 2) / float64(len(rows))
}

// followPath adds weight times a path's changes to credits, which has a column for each output and input.
func (p *predictor) followPath(route path, weight float64, credits, raw [][]float64) {
	rowCount, outputCount := len(raw[0]), p.model.Schema.CountOutputs()
	position, before, after := model.NewColumns(len(raw), rowCount), model.NewColumns(outputCount, rowCount), model.NewColumns(outputCount, rowCount)
	for i, column := range position {
		for row := range column {
			column[row] = route.reference[i]
		}
	}
	p.model.PredictColumns(before, position)
	for _, m := range route.moves {
		start, fraction := route.reference[m.input], float64(m.step)/float64(m.stepCount)
		for row, end := range raw[m.input] {
			// There is nothing between a missing value and a number, so that change is made halfway.
			switch hasMissingValue := math.IsNaN(start) || math.IsNaN(end); {
			case !hasMissingValue && start != end:
				position[m.input][row] = interpolate(start, end, fraction)
			case fraction >= 0.5:
				position[m.input][row] = end
			}
		}
		p.model.PredictColumns(after, position)
		for k, o := range p.outputs {
			floats.SubTo(before[o], after[o], before[o])
			floats.AddScaled(credits[k*len(raw)+m.input], weight, before[o])
		}
		before, after = after, before
	}
}
