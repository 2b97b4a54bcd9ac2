package evaluator

import (
	"github.com/molf-nn/molf/internal/linalg"
	"github.com/molf-nn/molf/internal/network"
	"github.com/molf-nn/molf/internal/parallel"
)

// An element of H is a sum over rows of (δₖ·δⱼ)·(aₙ·bₘ): a pair of units times a pair of their inputs.
// Within one layer both pairs are symmetric, so the product of the two lists of pairs (a tile) has a quarter
// of H's elements, and takes half the multiplications of JᵀJ.

// rowPairs enumerates the elementwise products of each row of a with each row of b, summed over the channels
// that a and b hold. If isSymmetric is set, it enumerates only the lower triangle.
type rowPairs[T linalg.Float] struct {
	a, b        []linalg.Matrix[T]
	isSymmetric bool
}

func (p rowPairs[T]) countPairs() int {
	if p.isSymmetric {
		return countTriangleElements(p.a[0].Rows)
	}
	return p.a[0].Rows * p.b[0].Rows
}

// buildStrip computes as many pairs as buffer has rows, starting at pair index first.
func (p rowPairs[T]) buildStrip(buffer linalg.Matrix[T], first int) linalg.Matrix[T] {
	end := min(first+buffer.Rows, p.countPairs())
	for i, start := 0, 0; start < end; i++ {
		width := p.b[0].Rows
		if p.isSymmetric {
			width = i + 1
		}
		if from, to := max(first, start), min(end, start+width); from < to {
			dst := buffer.SliceRows(from-first, to-first)
			linalg.MultiplyRows(dst, p.a[0].GetRow(i), p.b[0].SliceRows(from-start, to-start))
			for c := 1; c < len(p.a); c++ {
				linalg.AddRowProducts(dst, p.a[c].GetRow(i), p.b[c].SliceRows(from-start, to-start))
			}
		}
		start += width
	}
	return buffer.SliceRows(0, end-first)
}

// addDots adds the dot products of every pair in part with every row of b to sum.
func (p rowPairs[T]) addDots(sum linalg.Dense, part linalg.Part, buffer, b linalg.Matrix[T]) {
	for first, end := part.GetRange(sum.Rows); first < end; first += buffer.Rows {
		strip := p.buildStrip(buffer.SliceRows(0, min(buffer.Rows, end-first)), first)
		linalg.AddDots(sum.SliceRows(first, first+strip.Rows), 1, strip, b)
	}
}

func countTriangleElements(n int) int { return n * (n + 1) / 2 }

// GetTileSize returns the number of unit pairs and of input pairs between layers l and m ≤ l.
func GetTileSize(shape network.Shape, l, m int) (unitPairs, inputPairs int) {
	if l == m {
		return countTriangleElements(shape.CountUnits(l)), countTriangleElements(shape.GetFanIn(l))
	}
	return shape.CountUnits(l) * shape.CountUnits(m), shape.GetFanIn(l) * shape.GetFanIn(m)
}

// unpackTiles fills the lower triangle of h.
func unpackTiles(pool *parallel.Pool, h linalg.Dense, tiles []linalg.Dense, shape network.Shape) {
	for l := 0; len(tiles) > 0; l++ {
		for m := 0; m <= l; m++ {
			submatrix := h.SliceBlock(shape.GetLayerOffset(l), shape.GetLayerOffset(l+1), shape.GetLayerOffset(m), shape.GetLayerOffset(m+1))
			linalg.VisitRanges(pool, shape.CountUnits(l), submatrix.Rows*submatrix.Cols, func(fromUnit, toUnit int) {
				if m == l {
					unpackDiagonalTile(submatrix, tiles[m], shape.GetFanIn(l), fromUnit, toUnit)
				} else {
					unpackOffDiagonalTile(submatrix, tiles[m], shape.GetFanIn(l), shape.GetFanIn(m), fromUnit, toUnit)
				}
			})
		}
		tiles = tiles[l+1:]
	}
}

func unpackDiagonalTile(h, tile linalg.Dense, fanIn, fromUnit, toUnit int) {
	pairIndices := make([]int32, fanIn) // the index of each pair (n, m) in a row of the tile
	for n := range fanIn {
		for m := range pairIndices {
			pairIndices[m] = int32(countTriangleElements(max(n, m)) + min(n, m))
		}
		for k := fromUnit; k < toUnit; k++ {
			row := h.GetRow(k*fanIn + n)
			for j := range k + 1 {
				dst, src := row[j*fanIn:][:fanIn], tile.GetRow(countTriangleElements(k)+j)
				for m, p := range pairIndices {
					dst[m] = src[p]
				}
			}
		}
	}
}

func unpackOffDiagonalTile(h, tile linalg.Dense, rowFanIn, colFanIn, fromUnit, toUnit int) {
	colUnits := h.Cols / colFanIn
	for i := fromUnit * rowFanIn; i < toUnit*rowFanIn; i++ {
		k, n, row := i/rowFanIn, i%rowFanIn, h.GetRow(i)
		for j := range colUnits {
			copy(row[j*colFanIn:][:colFanIn], tile.GetRow(k*colUnits + j)[n*colFanIn:])
		}
	}
}
