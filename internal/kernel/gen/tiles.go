package main

var tiles = []kernel{
	{name: "gemm", pointers: "c a b alpha", integers: "m n k cStride aRow aCol bStride add", body: emitGemm},
	{name: "dots", pointers: "c a b alpha", integers: "m n k cStride aStride bStride", body: emitDots},
	{name: "substitute", pointers: "x triangle", integers: "rows stride", doubleOnly: true, body: emitSubstitute},
}

// rowCursor addresses the same column of up to six rows, with one pointer for every three.
type rowCursor struct {
	pointers []gpr
	stride   gpr
}

func (c *emitter) newRowCursor(first, stride gpr, rows int) rowCursor {
	if rows <= 3 {
		return rowCursor{[]gpr{first}, stride}
	}
	fourth := c.allocatePointer(addressIndexed(first, stride, 2))
	c.advanceRows(fourth, stride, 1)
	return rowCursor{[]gpr{first, fourth}, stride}
}

func (r rowCursor) getRowAddress(i int) mem { return addressIndexed(r.pointers[i/3], r.stride, i%3) }

// allocateAccumulators returns a cleared tile of registers.
func (c *emitter) allocateAccumulators(rows, cols int) []vectorGroup {
	tile := make([]vectorGroup, rows)
	for i := range tile {
		tile[i] = c.allocateZeros(cols)
	}
	return tile
}

// emitGemm sets c = a·b, or adds alpha·a·b. It processes one strip of b's columns at a time, which stays in
// cache while it iterates over a's rows. Nothing is packed.
func emitGemm(c *emitter) {
	column := c.allocateGPR() // in bytes
	c.subtract(column, column)
	c.emitVectorLoop(c.loadArgument("n"), []gpr{column}, func(s span) {
		out, a, m := c.loadArgument("c"), c.loadArgument("a"), c.loadArgument("m")
		c.loadAddress(out, addressIndexed(out, column, 1))
		for _, height := range []int{6, 2, 1} {
			c.emitLoop(m, height, func() {
				tile := c.allocateAccumulators(height, s.vectors)
				c.runInScope(func() { emitGemmTile(c, tile, s, a, column) })
				emitTileStore(c, tile, s, out)
				c.advanceRows(a, c.loadStride("aRow", c.elementBytes), height)
			})
		}
	})
}

// emitGemmTile sums k outer products of a column of a and a row of b.
func emitGemmTile(c *emitter, tile []vectorGroup, s span, a, column gpr) {
	left := c.newRowCursor(c.allocatePointer(addressAt(a, 0)), c.loadStride("aRow", c.elementBytes), len(tile))
	right, bStride, aCol := c.loadArgument("b"), c.loadArgument("bStride"), c.loadArgument("aCol")
	c.loadAddress(right, addressIndexed(right, column, 1))
	c.emitLoop(c.loadArgument("k"), 1, func() {
		row := c.loadSpan(right, s)
		for i, sums := range tile {
			c.runInScope(func() { c.fma(sums, row, c.loadScalar(left.getRowAddress(i)), sums) })
		}
		c.loadAddress(right, addressIndexed(right, bStride, c.elementBytes))
		for _, p := range left.pointers {
			c.loadAddress(p, addressIndexed(p, aCol, c.elementBytes))
		}
	})
}

// emitTileStore writes a tile at out, and advances out past its rows.
func emitTileStore(c *emitter, tile []vectorGroup, s span, out gpr) {
	stride := c.loadStride("cStride", c.elementBytes)
	c.emitIf(c.loadArgument("add"), 1, func() {
		alpha, row := c.loadScalar(addressAt(c.loadArgument("alpha"), 0)), c.allocatePointer(addressAt(out, 0))
		for _, sums := range tile {
			c.runInScope(func() { c.fma(sums, sums, alpha, c.loadSpan(row, s)) })
			c.advanceRows(row, stride, 1)
		}
	})
	for _, sums := range tile {
		c.storeSpan(out, s, sums)
		c.advanceRows(out, stride, 1)
	}
}

// emitDots adds alpha·a·bᵀ to c. A tile keeps one vector of partial sums for each pair of rows, so neither
// matrix is transposed. A few rows of a stay in the L1 cache while it iterates over b's rows.
func emitDots(c *emitter) {
	out, a, m := c.loadArgument("c"), c.loadArgument("a"), c.loadArgument("m")
	aStride, bStride := c.loadStride("aStride", c.elementBytes), c.loadStride("bStride", c.elementBytes)
	heights := []int{6, 2, 1}
	if c.registerCount < 32 {
		heights = []int{3, 1}
	}
	for _, height := range heights {
		c.emitLoop(m, height, func() {
			b, n := c.loadArgument("b"), c.loadArgument("n")
			for _, width := range []int{4, 3, 2, 1} {
				c.emitLoop(n, width, func() {
					tile := c.allocateAccumulators(height, width)
					c.runInScope(func() {
						left := c.newRowCursor(c.allocatePointer(addressAt(a, 0)), aStride, height)
						emitDotsTile(c, tile, left, c.newRowCursor(c.allocatePointer(addressAt(b, 0)), bStride, width))
					})
					row, stride, alpha := c.allocatePointer(addressAt(out, 0)), c.loadStride("cStride", 8), c.loadArgument("alpha")
					for _, sums := range tile {
						c.addSums(addressAt(row, 0), sums, addressAt(alpha, 0))
						c.advanceRows(row, stride, 1)
					}
					c.advancePointer(out, 8*width)
					c.advanceRows(b, bStride, width)
				})
			}
			c.subtract(out, c.loadStride("n", 8))
			c.advanceRows(out, c.loadStride("cStride", 8), height)
			c.advanceRows(a, aStride, height)
		})
	}
}

func emitDotsTile(c *emitter, tile []vectorGroup, left, right rowCursor) {
	// The shorter side of the tile stays in registers, and the longer side is streamed.
	resident, streamed, residentRows, streamedRows := left, right, len(tile), len(tile[0])
	sum := func(h, p int) vec { return tile[h][p] }
	if residentRows > streamedRows {
		resident, streamed, residentRows, streamedRows = right, left, streamedRows, residentRows
		sum = func(h, p int) vec { return tile[p][h] }
	}
	xs, y := c.allocateGroup(residentRows), c.allocateVector()
	step := func(partial bool) {
		for h, x := range xs {
			c.load(x, resident.getRowAddress(h), partial)
		}
		for p := range streamedRows {
			c.load(y, streamed.getRowAddress(p), partial)
			for h, x := range xs {
				c.mulAdd(sum(h, p), x, y, sum(h, p))
			}
		}
	}
	k := c.loadArgument("k")
	c.emitLoop(k, c.countLanes(), func() {
		step(false)
		for _, r := range []rowCursor{left, right} {
			for _, p := range r.pointers {
				c.advancePointer(p, c.vectorBytes)
			}
		}
	})
	c.emitIf(k, 1, func() {
		c.setPartialMask(k)
		step(true)
	})
}

// panelSize equals kernel.PanelSize. The triangle argument has the layout of kernel.Triangle.
const panelSize = 8

// emitSubstitute solves a panelSize×panelSize triangular system for each row of x.
func emitSubstitute(c *emitter) {
	x, triangle, rows, stride := c.loadArgument("x"), c.loadArgument("triangle"), c.loadArgument("rows"), c.loadStride("stride", 8)
	vectors, k := panelSize/c.countLanes(), c.allocateGroup(1)
	loadTriangleVector := func(row, v int) vectorGroup {
		c.load(k[0], addressAt(triangle, 8*panelSize*row+v*c.vectorBytes), false)
		return k
	}
	for _, height := range []int{4, 1} {
		c.emitLoop(rows, height, func() {
			columns, solved := make([]vectorGroup, vectors), c.allocateGroup(height)
			for v := range columns {
				columns[v] = c.allocateGroup(height)
			}
			visitRows := func(p gpr, f func(m mem, v vec)) {
				for i := range height {
					for v := range columns {
						f(addressAt(p, v*c.vectorBytes), columns[v][i])
					}
					c.advanceRows(p, stride, 1)
				}
			}
			visitRows(c.allocatePointer(addressAt(x, 0)), func(m mem, v vec) { c.load(v, m, false) })
			for v, column := range columns {
				c.applyToGroup(and, column, column, loadTriangleVector(panelSize+1, v))
			}
			for j := range panelSize - 1 {
				for i, dst := range solved {
					c.broadcastLane(dst, columns[j/c.countLanes()][i], j%c.countLanes())
				}
				for v := (j + 1) / c.countLanes(); v < vectors; v++ {
					c.fma(columns[v], solved, loadTriangleVector(j, v), columns[v])
				}
			}
			for v, column := range columns {
				c.applyToGroup(mul, column, column, loadTriangleVector(panelSize, v))
			}
			visitRows(x, func(m mem, v vec) { c.store(m, v, false) })
		})
	}
}
