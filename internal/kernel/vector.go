package kernel

import "unsafe"

// ApplyTanh sets dst = tanh(src).
func ApplyTanh[T Float](dst, src []T) {
	if src = src[:len(dst)]; activeSet.isSIMD {
		tanhAsm(getVariant[T](), getDataPointer(dst), getDataPointer(src), len(dst))
	} else {
		tanhGo(dst, src)
	}
}

// ApplyLogistic sets dst = 1/(1+exp(−src)).
func ApplyLogistic[T Float](dst, src []T) {
	if src = src[:len(dst)]; activeSet.isSIMD {
		logisticAsm(getVariant[T](), getDataPointer(dst), getDataPointer(src), len(dst))
	} else {
		logisticGo(dst, src)
	}
}

// ApplyExp sets dst = exp(src).
func ApplyExp[T Float](dst, src []T) {
	if src = src[:len(dst)]; activeSet.isSIMD {
		expAsm(getVariant[T](), getDataPointer(dst), getDataPointer(src), len(dst))
	} else {
		expGo(dst, src)
	}
}

// ApplyReLU sets dst = max(src, 0). NaN stays NaN.
func ApplyReLU[T Float](dst, src []T) {
	if src = src[:len(dst)]; activeSet.isSIMD {
		reluAsm(getVariant[T](), getDataPointer(dst), getDataPointer(src), len(dst))
	} else {
		reluGo(dst, src)
	}
}

// MarkPositive sets dst to 1 where x > 0, and to 0 elsewhere.
func MarkPositive[T Float](dst, x []T) {
	if x = x[:len(dst)]; activeSet.isSIMD {
		positiveAsm(getVariant[T](), getDataPointer(dst), getDataPointer(x), len(dst))
	} else {
		positiveGo(dst, x)
	}
}

// ApplyQuadratic sets dst = c0 + c1·x + c2·x².
func ApplyQuadratic[T Float](dst, x []T, c0, c1, c2 T) {
	if x = x[:len(dst)]; activeSet.isSIMD {
		quadraticAsm(getVariant[T](), getDataPointer(dst), getDataPointer(x), getDataPointer([]T{c0, c1, c2}), len(dst))
	} else {
		quadraticGo(dst, x, c0, c1, c2)
	}
}

// MultiplyElements sets dst = a·b, element by element.
func MultiplyElements[T Float](dst, a, b []T) {
	MultiplyRows(dst, 0, a[:len(dst)], b[:len(dst)], 0, 1, false)
}

// Axpy adds alpha·x to dst.
func Axpy[T Float](dst []T, alpha T, x []T) {
	if x = x[:len(dst)]; activeSet.isSIMD {
		axpyAsm(getVariant[T](), getDataPointer(dst), getDataPointer(x), unsafe.Pointer(&alpha), len(dst))
	} else {
		axpyGo(dst, alpha, x)
	}
}

// ScaleVector sets dst = alpha·x.
func ScaleVector[T Float](dst []T, alpha T, x []T) {
	if x = x[:len(dst)]; activeSet.isSIMD {
		scaleAsm(getVariant[T](), getDataPointer(dst), getDataPointer(x), unsafe.Pointer(&alpha), len(dst))
	} else {
		scaleGo(dst, alpha, x)
	}
}

// StandardiseValues sets dst = (x − shift)·scale, and reports whether every result is within [low, high].
// NaN is out of range. A result that exceeds a bound by less than 1e-150 may be reported as in range.
func StandardiseValues(dst, x []float64, shift, scale, low, high float64) (isInRange bool) {
	x = x[:len(dst)]
	excess, one, simdLength := 0.0, 1.0, 0
	if activeSet.isSIMD {
		simdLength = len(dst) - len(dst)%PanelSize
		coef := []float64{shift, scale, low, high}
		standardiseAsm(activeSet.variant, unsafe.Pointer(&excess), getDataPointer(dst), getDataPointer(x),
			getDataPointer(coef), unsafe.Pointer(&one), simdLength)
	}
	return standardiseGo(dst[simdLength:], x[simdLength:], shift, scale, low, high) && excess == 0
}

// The mixed-precision assembly takes lengths that are multiples of mixedPrecisionStep.
const mixedPrecisionStep = 16

// Dot returns the sum of a·b over len(a) values, computed in double precision.
func Dot[T Float](a, b []T) (sum float64) {
	b = b[:len(a)]
	one, simdLength := 1.0, 0
	switch {
	case !activeSet.isSIMD:
	case isFloat32[T]():
		simdLength = len(a) - len(a)%mixedPrecisionStep
		dotSinglesAsm(activeSet.variant, unsafe.Pointer(&sum), getDataPointer(a), getDataPointer(b), unsafe.Pointer(&one), simdLength)
	default:
		simdLength = len(a)
		dotAsm(activeSet.variant, unsafe.Pointer(&sum), getDataPointer(a), getDataPointer(b), unsafe.Pointer(&one), simdLength)
	}
	return sum + dotGo(a[simdLength:], b[simdLength:])
}

// ConvertPrecision copies src to dst, changing its precision.
func ConvertPrecision[D, S Float](dst []D, src []S) {
	src = src[:len(dst)]
	simdLength := len(dst) - len(dst)%mixedPrecisionStep
	switch {
	case isFloat32[D]() == isFloat32[S]():
		simdLength = copy(dst, unsafe.Slice((*D)(getDataPointer(src)), len(src)))
	case !activeSet.isSIMD:
		simdLength = 0
	case isFloat32[D]():
		narrowAsm(activeSet.variant, getDataPointer(dst), getDataPointer(src), simdLength)
	default:
		widenAsm(activeSet.variant, getDataPointer(dst), getDataPointer(src), simdLength)
	}
	convertGo(dst[simdLength:], src[simdLength:])
}

// AdamParameters holds the constants of one ApplyAdamStep.
type AdamParameters struct{ Rate, Beta1, Beta2, Epsilon, Shrink float64 }

// ApplyAdamStep updates the moments m and v, and moves the weights w along g:
//
//	m = β₁·m + (1−β₁)·g,  v = β₂·v + (1−β₂)·g²,  w = Shrink·w + Rate·m/(√v + ε)
func ApplyAdamStep[T Float](w, g, m, v []T, p AdamParameters) {
	if g, m, v = g[:len(w)], m[:len(w)], v[:len(w)]; activeSet.isSIMD {
		coef := []T{T(p.Beta1), T(1 - p.Beta1), T(p.Beta2), T(1 - p.Beta2), T(p.Epsilon), T(p.Shrink), T(p.Rate)}
		adamAsm(getVariant[T](), getDataPointer(w), getDataPointer(g), getDataPointer(m), getDataPointer(v), getDataPointer(coef), len(w))
	} else {
		adamGo(w, g, m, v, p)
	}
}

// MultiplyRows sets each of the first rows rows of dst to a times that row of b,
// element by element, or adds the product if add is set. Rows have len(a) values.
func MultiplyRows[T Float](dst []T, dstStride int, a, b []T, bStride, rows int, add bool) {
	switch n := len(a); {
	case rows <= 0 || n == 0:
	case activeSet.isSIMD:
		productsAsm(getVariant[T](), getMatrixPointer(dst, rows, n, dstStride), getDataPointer(a), getMatrixPointer(b, rows, n, bStride),
			n, rows, dstStride, bStride, convertBoolToInt(add))
	default:
		productsGo(dst, dstStride, a, b, bStride, rows, add)
	}
}

// CombineRows sets dst to the sum over i of coef[i] times row rows[i] of src.
// Unlike in the other functions, dst must not be one of those rows.
func CombineRows[T Float](dst, coef []T, rows []int32, src []T, stride int) {
	if coef = coef[:len(rows)]; activeSet.isSIMD {
		combineAsm(getVariant[T](), getDataPointer(dst), getIndexedRowsPointer(src, rows, len(dst), stride),
			getDataPointer(coef), getDataPointer(rows), len(dst), len(rows), stride)
	} else {
		combineGo(dst, coef, rows, src, stride)
	}
}

// CombineFloat32Rows is CombineRows in float64, from rows that are stored in float32. It is fastest if
// len(dst) is a multiple of PanelSize.
func CombineFloat32Rows(dst, coef []float64, rows []int32, src []float32, stride int) {
	if coef = coef[:len(rows)]; activeSet.isSIMD && len(dst)%PanelSize == 0 {
		combineSinglesAsm(activeSet.variant, getDataPointer(dst), getIndexedRowsPointer(src, rows, len(dst), stride),
			getDataPointer(coef), getDataPointer(rows), len(dst), len(rows), stride)
	} else {
		combineGo(dst, coef, rows, src, stride)
	}
}

// getIndexedRowsPointer is getMatrixPointer for the given row indices.
func getIndexedRowsPointer[T any](s []T, rows []int32, cols, stride int) unsafe.Pointer {
	if len(rows) == 0 {
		return nil
	}
	var maxRow uint32 // a negative index wraps around and fails the bounds check
	for _, row := range rows {
		maxRow = max(maxRow, uint32(row))
	}
	return getMatrixPointer(s, int(maxRow)+1, cols, stride)
}
