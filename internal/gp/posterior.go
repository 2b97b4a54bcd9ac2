package gp

import (
	"math"
	"math/rand/v2"

	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/linalg"
	"github.com/molf-nn/molf/internal/transform"
)

// posterior holds a teacher's predictions at some points, in one scaling of the target.
type posterior struct {
	means     []float64
	variances []float64 // of the mixture, without the noise
	// memberMeans and slopes have a row for each process. A slope converts a small difference from the process's own scaling.
	memberMeans, slopes linalg.Dense
}

// predictPoints returns the posterior in a given scaling.
func (t *Teacher) predictPoints(points linalg.Dense, scaling transform.Scaling) posterior {
	newMatrix := func() linalg.Dense { return linalg.New[float64](len(t.processes), points.Cols) }
	result, variances := posterior{make([]float64, points.Cols), make([]float64, points.Cols), newMatrix(), newMatrix()}, make([][]float64, len(t.processes))
	for k, p := range t.processes {
		var medians []float64
		medians, variances[k] = p.predictScaled(points)
		for i, z := range medians {
			result.memberMeans.SetElement(k, i, scaling.EncodeValue(p.computeMean(z)))
		}
		kernel.Axpy(result.means, t.weights[k], result.memberMeans.GetRow(k))
	}
	for i, mean := range result.means {
		value := scaling.DecodeValue(mean)
		for k, p := range t.processes {
			slope, deviation := computeSlopeRatio(scaling, p.targetScaling, value), result.memberMeans.GetElement(k, i)-mean
			result.slopes.SetElement(k, i, slope)
			result.variances[i] += t.varianceGain * t.weights[k] * (slope*slope*variances[k][i] + deviation*deviation)
		}
	}
	return result
}

// drawErrors returns drawCount functions at points, given the posterior there. Each is a
// process's deviation from the mean plus a draw of its error, for processes in proportion to their weights.
func (t *Teacher) drawErrors(points linalg.Dense, atPoints posterior, random *rand.Rand) linalg.Dense {
	draws, supportCount := linalg.New[float64](drawCount, points.Cols), min(t.getDesign().CountRows(), 250)+60
	start, cumulativeWeight := 0, 0.0
	for k, p := range t.processes {
		cumulativeWeight += t.weights[k]
		end := int(math.Round(cumulativeWeight * drawCount))
		if end > start {
			p.drawErrors(draws.SliceRows(start, end), points, supportCount, random)
		}
		for ; start < end; start++ {
			draw := draws.GetRow(start)
			kernel.MultiplyElements(draw, draw, atPoints.slopes.GetRow(k))
			kernel.Axpy(draw, 1, atPoints.memberMeans.GetRow(k))
			kernel.Axpy(draw, -1, atPoints.means)
			kernel.ScaleVector(draw, math.Sqrt(t.varianceGain), draw)
		}
	}
	return draws
}
