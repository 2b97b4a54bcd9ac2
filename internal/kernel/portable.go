package kernel

import "math"

// The portable kernels are the fallback for CPUs without assembly, and the reference in its tests.

func tanhGo[T Float](dst, src []T) {
	for i, x := range src {
		dst[i] = T(math.Tanh(float64(x)))
	}
}

func logisticGo[T Float](dst, src []T) {
	for i, x := range src {
		dst[i] = T(1 / (1 + math.Exp(-float64(x))))
	}
}

func expGo[T Float](dst, src []T) {
	for i, x := range src {
		dst[i] = T(math.Exp(float64(x)))
	}
}

func reluGo[T Float](dst, src []T) {
	for i, x := range src {
		dst[i] = max(x, 0)
	}
}

func positiveGo[T Float](dst, src []T) {
	for i, x := range src {
		dst[i] = 0
		if x > 0 {
			dst[i] = 1
		}
	}
}

func quadraticGo[T Float](dst, src []T, c0, c1, c2 T) {
	for i, x := range src {
		dst[i] = c0 + x*(c1+x*c2)
	}
}

func axpyGo[T, S Float](dst []T, alpha T, src []S) {
	for i, x := range src {
		dst[i] += alpha * T(x)
	}
}

func scaleGo[T Float](dst []T, alpha T, src []T) {
	for i, x := range src {
		dst[i] = alpha * x
	}
}

func standardiseGo(dst, src []float64, shift, scale, low, high float64) (isInRange bool) {
	isInRange = true
	for i, x := range src {
		dst[i] = (x - shift) * scale
		isInRange = isInRange && dst[i] >= low && dst[i] <= high
	}
	return isInRange
}

func dotGo[T Float](a, b []T) (sum float64) {
	for i, x := range a {
		sum += float64(x) * float64(b[i])
	}
	return sum
}

func convertGo[D, S Float](dst []D, src []S) {
	for i, x := range src {
		dst[i] = D(x)
	}
}

func adamGo[T Float](w, g, m, v []T, p AdamParameters) {
	for i := range w {
		m[i] = T(p.Beta1)*m[i] + T(1-p.Beta1)*g[i]
		v[i] = T(p.Beta2)*v[i] + T(1-p.Beta2)*g[i]*g[i]
		w[i] = T(p.Shrink)*w[i] + T(p.Rate)*m[i]/(T(math.Sqrt(float64(v[i])))+T(p.Epsilon))
	}
}

func productsGo[T Float](dst []T, dstStride int, a, b []T, bStride, rows int, add bool) {
	for j := range rows {
		out, in := dst[j*dstStride:][:len(a)], b[j*bStride:][:len(a)]
		for i, x := range a {
			if add {
				out[i] += x * in[i]
			} else {
				out[i] = x * in[i]
			}
		}
	}
}

func combineGo[T, S Float](dst, coef []T, rows []int32, src []S, stride int) {
	clear(dst)
	for i, row := range rows {
		axpyGo(dst, coef[i], src[int(row)*stride:][:len(dst)])
	}
}

func gemmGo[T Float](m, n, k int, c []T, cStride int, a []T, aRow, aCol int, b []T, bStride int, alpha T, add bool) {
	for i := range m {
		out := c[i*cStride:][:n]
		if !add {
			clear(out)
			alpha = 1
		}
		p := 0
		for ; p+1 < k; p += 2 {
			a0, a1 := alpha*a[i*aRow+p*aCol], alpha*a[i*aRow+(p+1)*aCol]
			b0, b1 := b[p*bStride:][:n], b[(p+1)*bStride:][:n]
			for j := range out {
				out[j] += a0*b0[j] + a1*b1[j]
			}
		}
		if p < k {
			axpyGo(out, alpha*a[i*aRow+p*aCol], b[p*bStride:][:n])
		}
	}
}

func dotsGo[T Float](m, n, k int, c []float64, cStride int, a []T, aStride int, b []T, bStride int, alpha float64) {
	for i := range m {
		out, left := c[i*cStride:][:n], a[i*aStride:][:k]
		// Four accumulators hide the latency of addition. Rows past the end of b repeat its last row.
		for j := 0; j < n; j += 4 {
			row := func(d int) []T { return b[min(j+d, n-1)*bStride:][:k] }
			b0, b1, b2, b3 := row(0), row(1), row(2), row(3)
			var s0, s1, s2, s3 T
			for p, x := range left {
				s0, s1, s2, s3 = s0+x*b0[p], s1+x*b1[p], s2+x*b2[p], s3+x*b3[p]
			}
			for d, sum := range []T{s0, s1, s2, s3}[:min(4, n-j)] {
				out[j+d] += alpha * float64(sum)
			}
		}
	}
}

func substituteGo(t *Triangle, x []float64, stride, rows int) {
	for r := range rows {
		row := x[r*stride:][:PanelSize]
		for j, v := range row {
			if t.columnMask[j] == 0 {
				row[j] = 0
				continue
			}
			axpyGo(row[j+1:], v, t.subdiagonal[j][j+1:])
			row[j] = v * t.inverseDiagonal[j]
		}
	}
}
