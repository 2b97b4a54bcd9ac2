package generate

import (
	"math"
	"math/rand/v2"
)

// NewMatrixInverse is the distribution of IPNNL's Mattrn table: a 2×2 matrix with
// elements uniform on (0, 1), kept if 0.3 ≤ det ≤ 2, and its inverse.
func NewMatrixInverse() Problem {
	return Problem{
		Name:        "matrix-inverse",
		Description: "a random 2×2 matrix and its inverse",
		Inputs:      []string{"a11", "a12", "a21", "a22"},
		Targets:     []string{"inv11", "inv12", "inv21", "inv22"},
		newRowGenerator: func(r *rand.Rand) func([]float64) {
			// Six decimals keep the files short.
			element := func() float64 { return float64(1+r.Uint32N(999_999)) / 1e6 }
			return func(row []float64) {
				for {
					a, b, c, d := element(), element(), element(), element()
					if det := multiplyUnfused(a, d) - multiplyUnfused(b, c); det >= 0.3 { // det < 1 always
						copy(row, []float64{a, b, c, d, d / det, -b / det, -c / det, a / det})
						return
					}
				}
			}
		},
	}
}

// NewLorenz is five successive samples of the Lorenz system's x, and the next.
// The seed selects the starting point, and the first 3,000 steps are dropped.
func NewLorenz() Problem {
	const transientSteps = 3000
	return Problem{
		Name:        "lorenz",
		Description: "five samples of a chaotic series and the next one",
		Inputs:      []string{"x1", "x2", "x3", "x4", "x5"},
		Targets:     []string{"next"},
		newRowGenerator: func(r *rand.Rand) func([]float64) {
			state := vector{1 + r.Float64(), 1 + r.Float64(), 1 + r.Float64()}
			var window [6]float64
			advance := func() {
				state = stepLorenz(state)
				copy(window[:], window[1:])
				window[len(window)-1] = state[0]
			}
			for range transientSteps + len(window) - 1 {
				advance()
			}
			return func(row []float64) {
				advance()
				copy(row, window[:])
			}
		},
	}
}

type vector [3]float64

// addScaled returns v + h·d.
func (v vector) addScaled(h float64, d vector) vector {
	return vector{v[0] + multiplyUnfused(h, d[0]), v[1] + multiplyUnfused(h, d[1]), v[2] + multiplyUnfused(h, d[2])}
}

// multiplyUnfused rounds a·b, which stops the compiler fusing it into a sum on some
// CPUs and not on others. A chaotic series would amplify that difference.
func multiplyUnfused(a, b float64) float64 { return float64(a * b) }

// stepLorenz takes one fourth-order Runge-Kutta step of 0.01 on
//
//	x′ = σ(y − x),  y′ = x(r − z) − y,  z′ = xy − bz
//
// The letter gives no constants; these have the standard deviation of 11.7 that its figures imply.
func stepLorenz(v vector) vector {
	const sigma, r, b, h = 16, 40, 4, 0.01
	derivative := func(v vector) vector {
		x, y, z := v[0], v[1], v[2]
		return vector{multiplyUnfused(sigma, y-x), multiplyUnfused(x, r-z) - y, multiplyUnfused(x, y) - multiplyUnfused(b, z)}
	}
	k1 := derivative(v)
	k2 := derivative(v.addScaled(h/2, k1))
	k3 := derivative(v.addScaled(h/2, k2))
	k4 := derivative(v.addScaled(h, k3))
	return v.addScaled(h/6, k1.addScaled(2, k2).addScaled(2, k3).addScaled(1, k4))
}

// NewFlux is the normalised magnetic flux of an analytic stellarator, a substitute
// for the letter's TJ-IU data, which is not public. In cylindrical coordinates,
//
//	flux = (u/a)² + (v/b)²
//
// where (u, v) is the offset from a helical axis, in a frame that makes half a
// turn in each field period: a rotating ellipse round a torus. The points fill
// one period of the plasma, where flux ≤ 1.
func NewFlux() Problem {
	const (
		major, helix = 0.6, 0.03  // radii of the torus and of the axis's helix, in metres
		a, b         = 0.14, 0.07 // the plasma's half-axes
		periods      = 6
	)
	return Problem{
		Name:        "flux",
		Description: "a point in an analytic stellarator and the magnetic flux there",
		Inputs:      []string{"r", "phi", "z"},
		Targets:     []string{"flux"},
		newRowGenerator: func(r *rand.Rand) func([]float64) {
			return func(row []float64) {
				flux, phase := r.Float64(), 2*math.Pi*r.Float64()
				v, u := math.Sincos(2 * math.Pi * r.Float64())
				u, v = u*a*math.Sqrt(flux), v*b*math.Sqrt(flux)
				axisZ, axisR := math.Sincos(phase)
				sin, cos := math.Sincos(phase / 2)
				row[0] = major + helix*axisR + u*cos - v*sin
				row[1] = phase / periods
				row[2] = helix*axisZ + u*sin + v*cos
				row[3] = flux
			}
		},
	}
}
