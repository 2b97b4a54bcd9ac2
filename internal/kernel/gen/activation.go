package main

import "math"

var activations = []kernel{
	newUnaryKernel("tanh", emitTanh),
	newUnaryKernel("logistic", emitLogistic),
	newUnaryKernel("exp", emitExp),
	newUnaryKernel("relu", func(c *emitter, x vectorGroup) { c.applyToGroup(maximum, x, c.allocateZeros(1), x) }),
	newUnaryKernel("positive", func(c *emitter, x vectorGroup) {
		c.applyToGroup(greater, x, x, c.allocateZeros(1))
		c.applyToGroup(and, x, x, c.setConstant(c.allocateGroup(1), 1))
	}),
}

// newUnaryKernel returns the kernel dst = f(src), where f works in place.
func newUnaryKernel(name string, f func(c *emitter, x vectorGroup)) kernel {
	return kernel{name: name, pointers: "dst src", integers: "n", body: func(c *emitter) {
		dst, src := c.loadArgument("dst"), c.loadArgument("src")
		c.emitVectorLoop(c.loadArgument("n"), []gpr{dst, src}, func(s span) {
			x := c.loadSpan(src, s)
			f(c, x)
			c.storeSpan(dst, s, x)
		})
	}}
}

// rangeReduction holds the registers for decomposing an argument as n·ln 2 + r.
type rangeReduction struct {
	*emitter
	n, t   vectorGroup // n, and n plus the rounding constant
	k0, k1 vectorGroup // constants
}

// getRoundingConstant returns the constant whose addition rounds a number to an integer n, and leaves n plus
// the exponent bias in the lowest bits. A left shift then gives 2ⁿ.
func (e rangeReduction) getRoundingConstant() float64 {
	return selectByPrecision(e.vectorLayout, 0x1.8p23+127, 0x1.8p52+1023)
}

// reduceRange clamps x to ±limit, and subtracts the nearest multiple n·step.
func reduceRange(c *emitter, x vectorGroup, limit, step float64) rangeReduction {
	e := rangeReduction{c, c.allocateGroup(len(x)), c.allocateGroup(len(x)), c.allocateGroup(1), c.allocateGroup(1)}
	c.applyToGroup(minimum, x, c.setConstant(e.k0, limit), x)
	c.applyToGroup(maximum, x, c.setConstant(e.k0, -limit), x)
	c.fma(e.t, x, c.setConstant(e.k0, 1/step), c.setConstant(e.k1, e.getRoundingConstant()))
	c.applyToGroup(sub, e.n, e.t, e.k1)
	c.fma(x, e.n, c.setConstant(e.k0, -step), x)
	return e
}

// emitPowerOfTwo replaces n plus the rounding constant by 2ⁿ.
func (e rangeReduction) emitPowerOfTwo(g vectorGroup) {
	for _, v := range g {
		e.shiftToExponent(v, v)
	}
}

// emitPolynomial evaluates a polynomial into a new group by Horner's rule. The coefficient of the highest
// power comes first.
func (e rangeReduction) emitPolynomial(x vectorGroup, coefficients ...float64) vectorGroup {
	p := e.allocateGroup(len(x))
	if coefficients[0] == 1 {
		e.applyToGroup(add, p, x, e.setConstant(e.k0, coefficients[1]))
	} else {
		e.fma(p, x, e.setConstant(e.k0, coefficients[0]), e.setConstant(e.k1, coefficients[1]))
	}
	for _, k := range coefficients[2:] {
		e.fma(p, p, x, e.setConstant(e.k0, k))
	}
	return p
}

// emitTanh splits x as n·½ ln 2 + r. Lambert's continued fraction gives tanh r = p/q
// to within half an ulp, and the first part's tanh is (2ⁿ − 1)/(2ⁿ + 1). So the
// addition formula needs one division, and is precise near zero, where n = 0:
//
//	tanh x = ((2ⁿ − 1)·q + (2ⁿ + 1)·p) / ((2ⁿ + 1)·q + (2ⁿ − 1)·p)
func emitTanh(c *emitter, x vectorGroup) {
	e := reduceRange(c, x, 20, math.Ln2/2)
	c.applyToGroup(mul, e.n, x, x)
	p := e.emitPolynomial(e.n, selectByPrecision(c.vectorLayout, []float64{1, 15}, []float64{21, 1260, 10395})...)
	q := e.emitPolynomial(e.n, selectByPrecision(c.vectorLayout, []float64{6, 15}, []float64{1, 210, 4725, 10395})...)
	c.applyToGroup(mul, p, p, x)
	e.emitPowerOfTwo(e.t)
	powerMinusOne, powerPlusOne := e.n, e.t
	c.applyToGroup(sub, powerMinusOne, e.t, c.setConstant(e.k0, 1))
	c.applyToGroup(add, powerPlusOne, e.t, e.k0)
	c.applyToGroup(mul, x, powerPlusOne, p)
	c.fma(x, powerMinusOne, q, x)
	c.applyToGroup(mul, p, powerMinusOne, p)
	c.fma(p, powerPlusOne, q, p)
	c.applyToGroup(div, x, x, p)
}

// emitExp splits x as n·ln 2 + r, and sums Taylor's series for exp(r) − 1 until the
// next term is below half an ulp.
func emitExp(c *emitter, x vectorGroup) {
	// ln 2 is split into high and low parts, so that r keeps its precision when n is large.
	const high32, high64 = 0x1.62e43p-1, 0x1.62e42fefa39efp-1
	e := reduceRange(c, x, selectByPrecision(c.vectorLayout, 105.0, 746), selectByPrecision(c.vectorLayout, high32, high64))
	c.fma(x, e.n, c.setConstant(e.k0, -selectByPrecision(c.vectorLayout, math.Ln2-high32, math.Ln2-high64)), x)
	var terms []float64
	for i := selectByPrecision(c.vectorLayout, 7, 13); i >= 2; i-- {
		terms = append(terms, 1/math.Round(math.Gamma(float64(i+1))))
	}
	p := e.emitPolynomial(x, terms...)
	c.applyToGroup(mul, p, p, x)
	c.fma(p, p, x, x)

	// 2ⁿ is applied in two halves, so that the result overflows and underflows correctly.
	c.fma(x, e.n, c.setConstant(e.k0, 0.5), c.setConstant(e.k1, e.getRoundingConstant()))
	c.applyToGroup(sub, e.n, x, e.k1)
	c.applyToGroup(sub, e.t, e.t, e.n)
	e.emitPowerOfTwo(x)
	e.emitPowerOfTwo(e.t)
	c.fma(x, x, p, x)
	c.applyToGroup(mul, x, x, e.t)
}

func emitLogistic(c *emitter, x vectorGroup) {
	k := c.allocateZeros(1)
	c.applyToGroup(sub, x, k, x)
	emitExp(c, x)
	c.applyToGroup(add, x, x, c.setConstant(k, 1))
	c.applyToGroup(div, x, k, x)
}
