package method

import (
	"cmp"
	"math"
	"slices"

	"github.com/molf-nn/molf/internal/evaluator"
	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/linalg"
	"github.com/molf-nn/molf/internal/network"
)

// subspace is the span of unit-length directions with disjoint supports. With nil directions it spans every unknown.
type subspace struct {
	shape      network.Shape
	dimension  int
	directions []evaluator.Direction
}

func newFullSubspace(info evaluator.Info, shape network.Shape) subspace {
	return subspace{shape: shape, dimension: info.CountUnknowns(shape)}
}

// getMaxGroupCount returns the number of groups per unit at which every weight has its own group.
func getMaxGroupCount(info evaluator.Info, shape network.Shape) (maxGroupCount int) {
	for l := range info.CountCurvatureLayers(shape) {
		maxGroupCount = max(maxGroupCount, shape.GetFanIn(l))
	}
	return maxGroupCount
}

// countDirections returns the dimension of the subspace with groupCount groups per unit.
func countDirections(info evaluator.Info, shape network.Shape, groupCount int) (size int) {
	for l := range info.CountCurvatureLayers(shape) {
		size += shape.CountUnits(l) * min(groupCount, shape.GetFanIn(l))
	}
	return size
}

// newGroupedSubspace sorts each unit's weights by decreasing curvature and splits them into groups of equal
// size. A group's direction is its part of g.
func newGroupedSubspace(info evaluator.Info, shape network.Shape, groupCount int, g, curvature []float64) subspace {
	space := subspace{shape: shape, dimension: countDirections(info, shape, groupCount)}
	space.directions = make([]evaluator.Direction, 0, space.dimension)
	order, steps := make([]int32, info.CountUnknowns(shape)), make([]float64, info.CountUnknowns(shape))
	for l := range info.CountCurvatureLayers(shape) {
		fanIn := shape.GetFanIn(l)
		count := min(groupCount, fanIn)
		for k := range shape.CountUnits(l) {
			first := shape.GetLayerOffset(l) + k*fanIn
			inputs := order[first:][:fanIn]
			for n := range inputs {
				inputs[n] = int32(n)
			}
			if count > 1 {
				unitCurvature := curvature[first:]
				slices.SortStableFunc(inputs, func(a, b int32) int { return cmp.Compare(unitCurvature[b], unitCurvature[a]) })
			}
			for i, n := range inputs {
				steps[first+i] = g[first+int(n)]
			}
			for c := range count {
				from, to := first+c*fanIn/count, first+(c+1)*fanIn/count
				space.directions = append(space.directions,
					evaluator.Direction{Layer: l, Unit: k, Inputs: order[from:to], Steps: normalizeVector(steps[from:to])})
			}
		}
	}
	return space
}

// normalizeVector scales v to unit length in place. A zero v becomes the first basis vector.
func normalizeVector(v []float64) []float64 {
	if length := math.Sqrt(kernel.Dot(v, v)); length > 0 {
		kernel.ScaleVector(v, 1/length, v)
	} else {
		v[0] = 1
	}
	return v
}

// visitComponents calls visit for every component of every direction.
func (s subspace) visitComponents(visit func(direction, weight int, step float64)) {
	if s.directions == nil {
		for i := range s.dimension {
			visit(i, i, 1)
		}
	}
	for j, direction := range s.directions {
		first := s.shape.GetLayerOffset(direction.Layer) + direction.Unit*s.shape.GetFanIn(direction.Layer)
		for i, n := range direction.Inputs {
			visit(j, first+int(n), direction.Steps[i])
		}
	}
}

// projectVector returns the components of the weight vector v along the directions.
func (s subspace) projectVector(v []float64) []float64 {
	z := make([]float64, s.dimension)
	s.visitComponents(func(j, i int, step float64) { z[j] += step * v[i] })
	return z
}

// expandVector returns the weight vector Σ zⱼ·directionⱼ.
func (s subspace) expandVector(z []float64) []float64 {
	v := make([]float64, s.shape.CountWeights())
	s.visitComponents(func(j, i int, step float64) { v[i] = step * z[j] })
	return v
}

// projectDecays returns the prior's curvature along each direction.
func (s subspace) projectDecays(prior *Prior) []float64 {
	z := make([]float64, s.dimension)
	if !prior.IsZero() {
		s.visitComponents(func(j, i int, step float64) { z[j] += step * step * prior.getDecay(i) })
	}
	return z
}

// projectHessian computes the compact Hessian from the full one, which must have both triangles (eq. 15 and
// 16 of the Adapt-MOLF paper).
func (s subspace) projectHessian(full linalg.Dense) linalg.Dense {
	leftProduct := linalg.New[float64](s.dimension, full.Cols)
	s.visitComponents(func(j, i int, step float64) { kernel.Axpy(leftProduct.GetRow(j), step, full.GetRow(i)) })
	compact := linalg.New[float64](s.dimension, s.dimension)
	s.visitComponents(func(j, i int, step float64) {
		for row := j; row < s.dimension; row++ {
			compact.Data[row*compact.Stride+j] += step * leftProduct.Data[row*leftProduct.Stride+i]
		}
	})
	return compact
}
