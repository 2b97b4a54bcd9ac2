package main

var elementwise = []kernel{
	{name: "quadratic", pointers: "dst src coef", integers: "n", body: emitQuadratic},
	{name: "scale", pointers: "dst src alpha", integers: "n", body: emitScale},
	{name: "axpy", pointers: "dst src alpha", integers: "n", body: emitAxpy},
	{name: "products", pointers: "dst a b", integers: "n rows dstStride bStride add", body: emitProducts},
	{name: "combine", pointers: "dst src coef rows", integers: "n terms stride", body: emitCombine},
	{name: "combineSingles", pointers: "dst src coef rows", integers: "n terms stride", doubleOnly: true, body: emitCombineSingles},
	{name: "standardise", pointers: "sum dst src coef one", integers: "n", doubleOnly: true, body: emitStandardise},
	{name: "adam", pointers: "w grad m v coef", integers: "n", body: emitAdam},
	{name: "dot", pointers: "sum a b one", integers: "n", doubleOnly: true, body: emitDot},
	{name: "dotSingles", pointers: "sum a b one", integers: "n", doubleOnly: true, body: emitDotSingles},
	{name: "widen", pointers: "dst src", integers: "n", doubleOnly: true, body: emitWiden},
	{name: "narrow", pointers: "dst src", integers: "n", doubleOnly: true, body: emitNarrow},
}

func emitQuadratic(c *emitter) {
	dst, src, coef := c.loadArgument("dst"), c.loadArgument("src"), c.loadArgument("coef")
	c0, c1, c2 := c.loadScalar(addressAt(coef, 0)), c.loadScalar(addressAt(coef, c.elementBytes)), c.loadScalar(addressAt(coef, 2*c.elementBytes))
	c.emitVectorLoop(c.loadArgument("n"), []gpr{dst, src}, func(s span) {
		x, y := c.loadSpan(src, s), c.allocateGroup(s.vectors)
		c.fma(y, x, c2, c1)
		c.fma(y, y, x, c0)
		c.storeSpan(dst, s, y)
	})
}

func emitScale(c *emitter) {
	dst, src, alpha := c.loadArgument("dst"), c.loadArgument("src"), c.loadScalar(addressAt(c.loadArgument("alpha"), 0))
	c.emitVectorLoop(c.loadArgument("n"), []gpr{dst, src}, func(s span) {
		x := c.loadSpan(src, s)
		c.applyToGroup(mul, x, x, alpha)
		c.storeSpan(dst, s, x)
	})
}

func emitAxpy(c *emitter) {
	dst, src, alpha := c.loadArgument("dst"), c.loadArgument("src"), c.loadScalar(addressAt(c.loadArgument("alpha"), 0))
	c.emitVectorLoop(c.loadArgument("n"), []gpr{dst, src}, func(s span) {
		y := c.loadSpan(dst, s)
		c.fma(y, c.loadSpan(src, s), alpha, y)
		c.storeSpan(dst, s, y)
	})
}

// emitProducts keeps a span of a in registers while it iterates over the rows.
func emitProducts(c *emitter) {
	dst, a, b := c.loadArgument("dst"), c.loadArgument("a"), c.loadArgument("b")
	dstStride, bStride := c.loadStride("dstStride", c.elementBytes), c.loadStride("bStride", c.elementBytes)
	c.emitVectorLoop(c.loadArgument("n"), []gpr{dst, a, b}, func(s span) {
		x, out, in, rows := c.loadSpan(a, s), c.allocatePointer(addressAt(dst, 0)), c.allocatePointer(addressAt(b, 0)), c.loadArgument("rows")
		emitRowLoop := func(combine func(y vectorGroup)) {
			c.emitLoop(rows, 1, func() {
				y := c.loadSpan(in, s)
				combine(y)
				c.storeSpan(out, s, y)
				c.advanceRows(out, dstStride, 1)
				c.advanceRows(in, bStride, 1)
			})
		}
		c.emitIf(c.loadArgument("add"), 1, func() { emitRowLoop(func(y vectorGroup) { c.fma(y, y, x, c.loadSpan(out, s)) }) })
		emitRowLoop(func(y vectorGroup) { c.applyToGroup(mul, y, y, x) }) // the row count is already 0 if the add branch ran
	})
}

func emitCombine(c *emitter) {
	dst, src, stride := c.loadArgument("dst"), c.loadArgument("src"), c.loadStride("stride", c.elementBytes)
	// Each accumulator is a dependency chain, so twice the usual unrolling hides the FMA latency.
	c.emitWideVectorLoop(c.loadArgument("n"), []gpr{dst, src}, func(s span) {
		c.storeSpan(dst, s, emitRowSum(c, src, stride, s, func(row gpr) vectorGroup { return c.loadSpan(row, s) }))
	})
}

// emitRowSum returns one span of the linear combination. read loads that span of a row.
func emitRowSum(c *emitter, src, stride gpr, s span, read func(row gpr) vectorGroup) vectorGroup {
	sum, coef, rows := c.allocateZeros(s.vectors), c.loadArgument("coef"), c.loadArgument("rows")
	c.emitLoop(c.loadArgument("terms"), 1, func() {
		row := c.allocateGPR()
		c.loadInt32(row, addressAt(rows, 0))
		c.multiply(row, stride)
		c.loadAddress(row, addressIndexed(src, row, 1))
		c.fma(sum, read(row), c.loadScalar(addressAt(coef, 0)), sum)
		c.advancePointer(rows, 4)
		c.advancePointer(coef, c.elementBytes)
	})
	return sum
}

// emitStandardise takes the coefficients shift, scale, low and high, and a multiple of panelSize values. It
// sums the squared distances of the results from [low, high].
func emitStandardise(c *emitter) {
	dst, src, coef, sums := c.loadArgument("dst"), c.loadArgument("src"), c.loadArgument("coef"), c.allocateZeros(panelSize/c.countLanes())
	shift, scale := c.loadScalar(addressAt(coef, 0)), c.loadScalar(addressAt(coef, 8))
	low, high := c.loadScalar(addressAt(coef, 16)), c.loadScalar(addressAt(coef, 24))
	c.emitSpanLoop(c.loadArgument("n"), []gpr{dst, src}, len(sums), func(s span) {
		z, excess := c.loadSpan(src, s), c.allocateGroup(s.vectors)
		c.applyToGroup(sub, z, z, shift)
		c.applyToGroup(mul, z, z, scale)
		c.storeSpan(dst, s, z)
		c.applyToGroup(maximum, excess, low, z)
		c.applyToGroup(minimum, excess, high, excess)
		c.applyToGroup(sub, excess, z, excess)
		c.fma(sums, excess, excess, sums)
	})
	emitHorizontalSum(c, sums)
}

// emitAdam takes the coefficients β₁, 1−β₁, β₂, 1−β₂, ε, shrink and rate.
func emitAdam(c *emitter) {
	pw, pg, pm, pv, coef := c.loadArgument("w"), c.loadArgument("grad"), c.loadArgument("m"), c.loadArgument("v"), c.loadArgument("coef")
	register := c.allocateGroup(1)
	k := func(i int) vectorGroup {
		c.broadcast(register[0], addressAt(coef, c.elementBytes*i))
		return register
	}
	c.emitVectorLoop(c.loadArgument("n"), []gpr{pw, pg, pm, pv}, func(s span) {
		w, g, m, v := c.loadSpan(pw, s), c.loadSpan(pg, s), c.loadSpan(pm, s), c.loadSpan(pv, s)
		c.applyToGroup(mul, m, m, k(0))
		c.fma(m, g, k(1), m)
		c.storeSpan(pm, s, m)
		c.applyToGroup(mul, v, v, k(2))
		c.applyToGroup(mul, g, g, g)
		c.fma(v, g, k(3), v)
		c.storeSpan(pv, s, v)
		for _, x := range v {
			c.sqrt(x, x)
		}
		c.applyToGroup(add, v, v, k(4))
		c.applyToGroup(div, m, m, v)
		c.applyToGroup(mul, w, w, k(5))
		c.fma(w, m, k(6), w)
		c.storeSpan(pw, s, w)
	})
}

func emitDot(c *emitter) {
	a, b, sums := c.loadArgument("a"), c.loadArgument("b"), c.allocateZeros(c.getUnrollFactor())
	c.emitVectorLoop(c.loadArgument("n"), []gpr{a, b}, func(s span) {
		c.fma(sums[:s.vectors], c.loadSpan(a, s), c.loadSpan(b, s), sums)
	})
	emitHorizontalSum(c, sums)
}

func emitHorizontalSum(c *emitter, sums vectorGroup) {
	for ; len(sums) > 1; sums = sums[:len(sums)/2] {
		c.applyToGroup(add, sums[:len(sums)/2], sums, sums[len(sums)/2:])
	}
	c.addSums(addressAt(c.loadArgument("sum"), 0), sums, addressAt(c.loadArgument("one"), 0))
}

// The kernels below mix precisions, and most take only multiples of mixedPrecisionStep values.
const mixedPrecisionStep = 16

func emitDotSingles(c *emitter) {
	a, b, sums := c.loadArgument("a"), c.loadArgument("b"), c.allocateZeros(mixedPrecisionStep/c.countLanes())
	x, y := c.allocateVector(), c.allocateVector()
	c.emitLoop(c.loadArgument("n"), mixedPrecisionStep, func() {
		for i, sum := range sums {
			c.loadSingles(x, addressAt(a, i*c.vectorBytes/2))
			c.loadSingles(y, addressAt(b, i*c.vectorBytes/2))
			c.mulAdd(sum, x, y, sum)
		}
		c.advancePointer(a, 4*mixedPrecisionStep)
		c.advancePointer(b, 4*mixedPrecisionStep)
	})
	emitHorizontalSum(c, sums)
}

// emitCombineSingles is emitCombine for float32 rows. It takes any multiple of panelSize values.
func emitCombineSingles(c *emitter) {
	dst, src, stride, n := c.loadArgument("dst"), c.loadArgument("src"), c.loadStride("stride", 4), c.loadArgument("n")
	for s := (span{vectors: 2 * c.getUnrollFactor()}); s.vectors*c.countLanes() >= panelSize; s.vectors /= 2 {
		c.emitLoop(n, s.vectors*c.countLanes(), func() {
			c.storeSpan(dst, s, emitRowSum(c, src, stride, s, func(row gpr) vectorGroup {
				g := c.allocateGroup(s.vectors)
				for i, x := range g {
					c.loadSingles(x, addressAt(row, i*c.vectorBytes/2))
				}
				return g
			}))
			c.advancePointer(src, s.vectors*c.vectorBytes/2)
			c.advancePointer(dst, s.vectors*c.vectorBytes)
		})
	}
}

func emitWiden(c *emitter) {
	dst, src := c.loadArgument("dst"), c.loadArgument("src")
	c.emitLoop(c.loadArgument("n"), mixedPrecisionStep, func() {
		for i, x := range c.allocateGroup(mixedPrecisionStep / c.countLanes()) {
			c.loadSingles(x, addressAt(src, i*c.vectorBytes/2))
			c.store(addressAt(dst, i*c.vectorBytes), x, false)
		}
		c.advancePointer(src, 4*mixedPrecisionStep)
		c.advancePointer(dst, 8*mixedPrecisionStep)
	})
}

func emitNarrow(c *emitter) {
	dst, src := c.loadArgument("dst"), c.loadArgument("src")
	c.emitLoop(c.loadArgument("n"), mixedPrecisionStep, func() {
		for i, x := range c.loadSpan(src, span{vectors: mixedPrecisionStep / c.countLanes()}) {
			c.storeSingles(addressAt(dst, i*c.vectorBytes/2), x)
		}
		c.advancePointer(src, 8*mixedPrecisionStep)
		c.advancePointer(dst, 4*mixedPrecisionStep)
	})
}
