package main

import (
	"fmt"
	"log"
	"math"
	"math/bits"
	"slices"
)

// Registers are numbered from zero, and each machine maps them to its own.
type (
	gpr int
	vec int
)

// gprCount is the number of integer registers that every machine provides.
const gprCount = 12

// mem is the address base + index·scale + offset. A scale of zero means no index.
type mem struct {
	base, index   gpr
	scale, offset int
}

func addressAt(base gpr, offset int) mem { return mem{base: base, offset: offset} }

func addressIndexed(base, index gpr, scale int) mem {
	return mem{base: base, index: index, scale: scale}
}

// operation is a vector instruction with two inputs.
type operation int

const (
	add operation = iota
	sub
	mul
	div
	minimum // NaN in the second input gives NaN
	maximum // likewise
	and
	greater // all ones where the first input is greater
)

// machine emits instructions for one instruction set and precision.
// Destinations come first. The last vector register is the machine's scratch in
// store, addSums, and a mulAdd whose destination is not its addend.
type machine interface {
	loadArgumentInto(dst gpr, name string)
	loadAddress(dst gpr, m mem)
	shiftLeft(dst gpr, n int)
	multiply(dst, by gpr)
	subtract(dst, x gpr)
	loadInt32(dst gpr, m mem)
	emitLabel(name string)
	jumpIfLess(r gpr, bound int, label string)
	jumpIfAtLeast(r gpr, bound int, label string)

	// setPartialMask limits partial loads and stores to the first min(n, lanes)
	// lanes, where n > 0. A partial load clears the other lanes.
	setPartialMask(n gpr)
	load(dst vec, m mem, partial bool)
	store(m mem, v vec, partial bool)
	broadcast(dst vec, m mem)
	loadConstant(dst vec, x float64)
	zero(dst vec)
	apply(op operation, dst, a, b vec)
	mulAdd(dst, a, b, addend vec)
	sqrt(dst, a vec)
	// shiftToExponent shifts the lowest bits of each lane into its exponent field.
	shiftToExponent(dst, a vec)
	// addSums adds the float64 at alpha, times the sum of each vector's lanes,
	// to consecutive float64s at m. It takes up to four vectors, and destroys them.
	addSums(m mem, vectors []vec, alpha mem)

	// These exist in double precision only.
	broadcastLane(dst, a vec, lane int)
	loadSingles(dst vec, m mem)
	storeSingles(m mem, v vec) // destroys v
}

// vectorLayout describes a machine's vector registers.
type vectorLayout struct {
	elementBytes  int
	vectorBytes   int
	registerCount int
}

func (s vectorLayout) countLanes() int { return s.vectorBytes / s.elementBytes }

// getUnrollFactor returns the number of vectors that one loop iteration processes.
func (s vectorLayout) getUnrollFactor() int { return s.registerCount / 8 }

func (s vectorLayout) getScratchRegister() vec { return vec(s.registerCount - 1) }

// selectByPrecision returns the argument that matches the element size.
func selectByPrecision[T any](s vectorLayout, single, double T) T {
	if s.elementBytes == 4 {
		return single
	}
	return double
}

// encodeWord returns the bits of x, repeated to fill eight bytes.
func (s vectorLayout) encodeWord(x float64) uint64 {
	return selectByPrecision(s, uint64(math.Float32bits(float32(x)))*(1<<32+1), math.Float64bits(x))
}

// constantPool holds the constants of one assembly file.
type constantPool []uint64

func (p *constantPool) internWord(word uint64) int {
	if !slices.Contains(*p, word) {
		*p = append(*p, word)
	}
	return slices.Index(*p, word)
}

// emitter adds register allocation, labels and loops to a machine.
type emitter struct {
	machine
	vectorLayout
	prefix                         string // makes the labels of a function's bodies unique
	labelCount, usedGPRs, usedVecs int
}

// runInScope runs f, and frees the registers that it allocated.
func (c *emitter) runInScope(f func()) {
	usedGPRs, usedVecs := c.usedGPRs, c.usedVecs
	f()
	c.usedGPRs, c.usedVecs = usedGPRs, usedVecs
}

func (c *emitter) allocateGPR() gpr {
	if c.usedGPRs++; c.usedGPRs > gprCount {
		log.Panic("out of integer registers")
	}
	return gpr(c.usedGPRs - 1)
}

func (c *emitter) allocateVector() vec {
	if c.usedVecs++; c.usedVecs > c.registerCount {
		log.Panic("out of vector registers")
	}
	return vec(c.usedVecs - 1)
}

// loadArgument loads an argument into a new register.
func (c *emitter) loadArgument(name string) gpr {
	r := c.allocateGPR()
	c.loadArgumentInto(r, name)
	return r
}

// loadStride loads an argument that counts elements of the given size, and converts it to bytes.
func (c *emitter) loadStride(name string, size int) gpr {
	r := c.loadArgument(name)
	c.shiftLeft(r, bits.TrailingZeros(uint(size)))
	return r
}

// allocatePointer returns a new register that holds an address.
func (c *emitter) allocatePointer(m mem) gpr {
	r := c.allocateGPR()
	c.loadAddress(r, m)
	return r
}

func (c *emitter) advancePointer(r gpr, n int) { c.loadAddress(r, addressAt(r, n)) }

// advanceRows adds rows·stride to r.
func (c *emitter) advanceRows(r, stride gpr, rows int) {
	for scale := 1; scale <= rows; scale *= 2 {
		if rows&scale != 0 {
			c.loadAddress(r, addressIndexed(r, stride, scale))
		}
	}
}

func (c *emitter) newLabel() string {
	c.labelCount++
	return fmt.Sprintf("%s_%d", c.prefix, c.labelCount)
}

// emitIf emits: if r ≥ bound { body }.
func (c *emitter) emitIf(r gpr, bound int, body func()) {
	end := c.newLabel()
	c.jumpIfLess(r, bound, end)
	c.runInScope(body)
	c.emitLabel(end)
}

// emitWhile emits: for ; n ≥ bound; n −= step { body }.
func (c *emitter) emitWhile(n gpr, bound, step int, body func()) {
	c.emitIf(n, bound, func() {
		top := c.newLabel()
		c.emitLabel(top)
		body()
		c.advancePointer(n, -step)
		c.jumpIfAtLeast(n, bound, top)
	})
}

// emitLoop runs body for each whole step in n, and leaves the remainder in n.
func (c *emitter) emitLoop(n gpr, step int, body func()) { c.emitWhile(n, step, step, body) }

// span is the part of a row that one loop iteration processes.
type span struct {
	vectors int
	partial bool
}

// emitVectorLoop processes n elements in unrolled spans, and the remainder in partial vectors. It advances
// the pointers.
func (c *emitter) emitVectorLoop(n gpr, pointers []gpr, body func(span)) {
	c.emitSpanLoop(n, pointers, c.getUnrollFactor(), body)
	c.emitWhile(n, 1, c.countLanes(), func() {
		c.setPartialMask(n)
		body(span{vectors: 1, partial: true})
		for _, p := range pointers {
			c.advancePointer(p, c.vectorBytes)
		}
	})
}

// emitWideVectorLoop is emitVectorLoop, starting with spans of twice the length.
func (c *emitter) emitWideVectorLoop(n gpr, pointers []gpr, body func(span)) {
	c.emitSpanLoop(n, pointers, 2*c.getUnrollFactor(), body)
	c.emitVectorLoop(n, pointers, body)
}

// emitSpanLoop processes as many whole spans of the given number of vectors as fit in n.
func (c *emitter) emitSpanLoop(n gpr, pointers []gpr, vectors int, body func(span)) {
	c.emitLoop(n, vectors*c.countLanes(), func() {
		body(span{vectors: vectors})
		for _, p := range pointers {
			c.advancePointer(p, vectors*c.vectorBytes)
		}
	})
}

// A vectorGroup is several vectors whose identical instructions are interleaved, which hides their latency.
// A group of one vector is broadcast to every index.
type vectorGroup []vec

func (g vectorGroup) getVector(i int) vec { return g[i%len(g)] }

func (c *emitter) allocateGroup(n int) vectorGroup {
	g := make(vectorGroup, n)
	for i := range g {
		g[i] = c.allocateVector()
	}
	return g
}

func (c *emitter) allocateZeros(n int) vectorGroup {
	g := c.allocateGroup(n)
	for _, v := range g {
		c.zero(v)
	}
	return g
}

// loadScalar broadcasts the number at m into a new register.
func (c *emitter) loadScalar(m mem) vectorGroup {
	g := c.allocateGroup(1)
	c.broadcast(g[0], m)
	return g
}

// setConstant fills a group of one with x, and returns it.
func (c *emitter) setConstant(g vectorGroup, x float64) vectorGroup {
	c.loadConstant(g[0], x)
	return g
}

// loadSpan loads a span into new registers.
func (c *emitter) loadSpan(p gpr, s span) vectorGroup {
	g := c.allocateGroup(s.vectors)
	for i, v := range g {
		c.load(v, addressAt(p, i*c.vectorBytes), s.partial)
	}
	return g
}

func (c *emitter) storeSpan(p gpr, s span, g vectorGroup) {
	for i, v := range g {
		c.store(addressAt(p, i*c.vectorBytes), v, s.partial)
	}
}

func (c *emitter) applyToGroup(op operation, dst, a, b vectorGroup) {
	for i, v := range dst {
		c.apply(op, v, a.getVector(i), b.getVector(i))
	}
}

// fma sets dst = a·b + addend.
func (c *emitter) fma(dst, a, b, addend vectorGroup) {
	for i, v := range dst {
		c.mulAdd(v, a.getVector(i), b.getVector(i), addend.getVector(i))
	}
}
