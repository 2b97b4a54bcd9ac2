package main

import (
	"bytes"
	"fmt"
	"log"
	"math"
	"slices"
	"strings"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/pass"
	"github.com/mmcloughlin/avo/printer"
	"github.com/mmcloughlin/avo/reg"
	"github.com/mmcloughlin/avo/x86"
)

// amd64 is the machine for AVX-512 (F, DQ and VL, with BMI2) and for AVX2 with FMA.
type amd64 struct {
	vectorLayout
	*build.Context
	kernel    kernel
	constants *constantPool
}

// R15 is left out because dynamic linking uses it, and BP because profilers do.
var x86GPRs = [gprCount]reg.Register{
	reg.RAX, reg.RBX, reg.RCX, reg.RDX, reg.RSI, reg.RDI, reg.R8, reg.R9, reg.R10, reg.R11, reg.R12, reg.R13,
}

// x86Partial points at the mask of a partial vector under AVX2. AVX-512 uses K1.
var x86Partial = reg.R14

// The AVX2 mask is loaded at an offset into a table of maskOnes bytes of ones, followed by zeros.
const maskOnes = 64

func generateX86File(kernels []kernel) []byte {
	ctx, constants := build.NewContext(), &constantPool{}
	for _, k := range kernels {
		ctx.Function(k.name + "Asm")
		ctx.Attributes(attr.NOSPLIT)
		ctx.SignatureExpr("func(" + strings.Join(k.listArguments(), ", ") + " uintptr)")
		var bodies []*emitter
		for _, size := range k.listElementSizes() {
			for _, s := range []vectorLayout{{size, 64, 32}, {size, 32, 16}} {
				m := amd64{s, ctx, k, constants}
				c := &emitter{machine: m, vectorLayout: s, prefix: fmt.Sprintf("f%dx%d", 8*size, s.countLanes())}
				ctx.CMPQ(operand.NewParamAddr("variant", 0), operand.I8(getVariant(size, m.isAVX512())))
				ctx.JEQ(operand.LabelRef(c.prefix))
				bodies = append(bodies, c)
			}
		}
		ctx.UD2()
		for _, c := range bodies {
			c.emitLabel(c.prefix)
			k.body(c)
			ctx.VZEROUPPER()
			ctx.RET()
		}
	}
	emitX86Data(ctx, "mask", append(slices.Repeat([]uint64{math.MaxUint64}, maskOnes/8), 0, 0, 0, 0))
	emitX86Data(ctx, "constants", *constants)
	return printX86File(ctx)
}

func emitX86Data(ctx *build.Context, name string, words []uint64) {
	ctx.StaticGlobal(name)
	ctx.DataAttributes(attr.RODATA | attr.NOPTR)
	for _, word := range words {
		ctx.AppendDatum(operand.U64(word))
	}
}

func printX86File(ctx *build.Context) []byte {
	file, err := ctx.Result()
	if err == nil {
		err = pass.Compile.Execute(file)
	}
	if err != nil {
		log.Fatal(err)
	}
	text, err := printer.NewGoAsm(printer.Config{Name: "internal/kernel/gen"}).Print(file)
	if err != nil {
		log.Fatal(err)
	}
	return append(bytes.TrimSpace(text), '\n')
}

func (m amd64) isAVX512() bool { return m.vectorBytes == 64 }

// getSubregister returns the lowest bytes of a vector register.
func getSubregister(v vec, bytes int) reg.Register {
	spec := map[int]reg.Spec{16: reg.S128, 32: reg.S256, 64: reg.S512}[bytes]
	return reg.LookupPhysical(reg.KindVector, reg.Index(v), spec)
}

func (m amd64) getRegister(getRegister vec) reg.Register {
	return getSubregister(getRegister, m.vectorBytes)
}

func (amd64) buildOperand(a mem) operand.Mem {
	op := operand.Mem{Base: x86GPRs[a.base], Disp: a.offset}
	if a.scale != 0 {
		op = op.Idx(x86GPRs[a.index], uint8(a.scale))
	}
	return op
}

func buildSymbolOperand(name string, offset int) operand.Mem {
	return operand.NewDataAddr(operand.NewStaticSymbol(name), offset)
}

func (m amd64) buildConstantOperand(word uint64) operand.Mem {
	return buildSymbolOperand("constants", 8*m.constants.internWord(word))
}

// instruction is the form of avo's constructors for vector instructions.
type instruction = func(...operand.Op) (*ir.Instruction, error)

// emit adds the instruction that matches the precision.
func (m amd64) emit(single, double instruction, operands ...operand.Op) {
	i, err := selectByPrecision(m.vectorLayout, single, double)(operands...)
	if err != nil {
		log.Panic(err)
	}
	m.Instruction(i)
}

func (m amd64) loadArgumentInto(dst gpr, name string) {
	m.MOVQ(operand.NewParamAddr(name, m.kernel.getArgumentOffset(name)), x86GPRs[dst])
}

func (m amd64) loadAddress(dst gpr, a mem) { m.LEAQ(m.buildOperand(a), x86GPRs[dst]) }
func (m amd64) shiftLeft(dst gpr, n int)   { m.SHLQ(operand.U8(n), x86GPRs[dst]) }
func (m amd64) multiply(dst, by gpr)       { m.IMULQ(x86GPRs[by], x86GPRs[dst]) }
func (m amd64) subtract(dst, x gpr)        { m.SUBQ(x86GPRs[x], x86GPRs[dst]) }
func (m amd64) loadInt32(dst gpr, a mem)   { m.MOVLQSX(m.buildOperand(a), x86GPRs[dst]) }
func (m amd64) emitLabel(name string)      { m.Label(name) }

func (m amd64) jumpIfLess(r gpr, bound int, label string) {
	m.CMPQ(x86GPRs[r], operand.I32(bound))
	m.JL(operand.LabelRef(label))
}

func (m amd64) jumpIfAtLeast(r gpr, bound int, label string) {
	m.CMPQ(x86GPRs[r], operand.I32(bound))
	m.JGE(operand.LabelRef(label))
}

func (m amd64) setPartialMask(n gpr) {
	if m.isAVX512() {
		m.MOVQ(operand.I32(-1), x86Partial)
		m.BZHIQ(x86GPRs[n], x86Partial, x86Partial) // n is less than a span, so it fits BZHI's one byte
		m.KMOVW(x86Partial.As32(), reg.K1)
		return
	}
	m.LEAQ(buildSymbolOperand("mask", maskOnes), x86Partial)
	m.NEGQ(x86GPRs[n])
	m.LEAQ(operand.Mem{Base: x86Partial}.Idx(x86GPRs[n], uint8(m.elementBytes)), x86Partial)
	m.NEGQ(x86GPRs[n])
}

func (m amd64) load(dst vec, a mem, partial bool) {
	switch {
	case !partial:
		m.VMOVUPS(m.buildOperand(a), m.getRegister(dst))
	case m.isAVX512():
		selectByPrecision(m.vectorLayout, m.VMOVUPS_Z, m.VMOVUPD_Z)(m.buildOperand(a), reg.K1, m.getRegister(dst))
	default:
		m.VMOVUPS(operand.Mem{Base: x86Partial}, m.getRegister(dst))
		m.VMASKMOVPS(m.buildOperand(a), m.getRegister(dst), m.getRegister(dst))
	}
}

func (m amd64) store(a mem, v vec, partial bool) {
	switch {
	case !partial:
		m.VMOVUPS(m.getRegister(v), m.buildOperand(a))
	case m.isAVX512():
		m.emit(x86.VMOVUPS, x86.VMOVUPD, m.getRegister(v), reg.K1, m.buildOperand(a))
	default:
		m.VMOVUPS(operand.Mem{Base: x86Partial}, m.getRegister(m.getScratchRegister()))
		m.VMASKMOVPS(m.getRegister(v), m.getRegister(m.getScratchRegister()), m.buildOperand(a))
	}
}

func (m amd64) broadcast(dst vec, a mem) {
	m.emit(x86.VBROADCASTSS, x86.VBROADCASTSD, m.buildOperand(a), m.getRegister(dst))
}

func (m amd64) loadConstant(dst vec, x float64) {
	m.VBROADCASTSD(m.buildConstantOperand(m.encodeWord(x)), m.getRegister(dst))
}

func (m amd64) zero(dst vec) {
	m.VXORPS(getSubregister(dst, 16), getSubregister(dst, 16), getSubregister(dst, 16))
}

var x86Operations = map[operation][2]instruction{
	add:     {x86.VADDPS, x86.VADDPD},
	sub:     {x86.VSUBPS, x86.VSUBPD},
	mul:     {x86.VMULPS, x86.VMULPD},
	div:     {x86.VDIVPS, x86.VDIVPD},
	minimum: {x86.VMINPS, x86.VMINPD},
	maximum: {x86.VMAXPS, x86.VMAXPD},
	and:     {x86.VANDPS, x86.VANDPD},
}

func (m amd64) apply(op operation, dst, a, b vec) {
	const greaterOrdered = operand.U8(0x1e)
	switch {
	case op != greater:
		m.emit(x86Operations[op][0], x86Operations[op][1], m.getRegister(b), m.getRegister(a), m.getRegister(dst))
	case m.isAVX512():
		m.emit(x86.VCMPPS, x86.VCMPPD, greaterOrdered, m.getRegister(b), m.getRegister(a), reg.K2)
		selectByPrecision(m.vectorLayout, m.VPMOVM2D, m.VPMOVM2Q)(reg.K2, m.getRegister(dst))
	default:
		m.emit(x86.VCMPPS, x86.VCMPPD, greaterOrdered, m.getRegister(b), m.getRegister(a), m.getRegister(dst))
	}
}

func (m amd64) mulAdd(dst, a, b, addend vec) {
	switch dst {
	case addend:
		m.emit(x86.VFMADD231PS, x86.VFMADD231PD, m.getRegister(b), m.getRegister(a), m.getRegister(dst))
	case a:
		m.emit(x86.VFMADD213PS, x86.VFMADD213PD, m.getRegister(addend), m.getRegister(b), m.getRegister(dst))
	case b:
		m.mulAdd(dst, b, a, addend)
	default:
		m.VMOVAPS(m.getRegister(addend), m.getRegister(dst))
		m.mulAdd(dst, a, b, dst)
	}
}

func (m amd64) sqrt(dst, a vec) {
	m.emit(x86.VSQRTPS, x86.VSQRTPD, m.getRegister(a), m.getRegister(dst))
}

func (m amd64) shiftToExponent(dst, a vec) {
	m.emit(x86.VPSLLD, x86.VPSLLQ, operand.U8(selectByPrecision(m.vectorLayout, 23, 52)), m.getRegister(a), m.getRegister(dst))
}

// addSums folds pairs of vectors into one, halving the partial sums of each,
// until one vector holds four totals. Fewer than four vectors are repeated.
func (m amd64) addSums(c mem, vectors []vec, alpha mem) {
	g, t := vectorGroup(vectors), m.getScratchRegister()
	sum := g[0]
	// fold sets a to the sum of two shuffles of a and b.
	fold := func(a, b vec, low, high instruction, selectors ...operand.Op) {
		n := len(selectors) / 2
		m.emit(high, high, slices.Concat(selectors[n:], []operand.Op{m.getRegister(b), m.getRegister(a), m.getRegister(t)})...)
		m.emit(low, low, slices.Concat(selectors[:n], []operand.Op{m.getRegister(b), m.getRegister(a), m.getRegister(a)})...)
		m.apply(add, a, a, t)
	}
	for i := 0; i < len(g); i += 2 {
		fold(g[i], g.getVector(i+1), selectByPrecision(m.vectorLayout, x86.VUNPCKLPS, x86.VUNPCKLPD),
			selectByPrecision(m.vectorLayout, x86.VUNPCKHPS, x86.VUNPCKHPD))
	}
	switch {
	case m.elementBytes == 4:
		fold(sum, g.getVector(2), x86.VUNPCKLPD, x86.VUNPCKHPD)
		if m.isAVX512() {
			m.VEXTRACTF64X4(operand.U8(1), m.getRegister(sum), getSubregister(t, 32))
			m.VADDPS(getSubregister(t, 32), getSubregister(sum, 32), getSubregister(sum, 32))
			m.VEXTRACTF32X4(operand.U8(1), getSubregister(sum, 32), getSubregister(t, 16))
		} else {
			m.VEXTRACTF128(operand.U8(1), m.getRegister(sum), getSubregister(t, 16))
		}
		m.VADDPS(getSubregister(t, 16), getSubregister(sum, 16), getSubregister(sum, 16))
		m.VCVTPS2PD(getSubregister(sum, 16), getSubregister(sum, 32))
	case m.isAVX512():
		fold(sum, g.getVector(2), x86.VSHUFF64X2, x86.VSHUFF64X2, operand.U8(0x88), operand.U8(0xdd))
		fold(sum, sum, x86.VSHUFF64X2, x86.VSHUFF64X2, operand.U8(0x88), operand.U8(0xdd))
	default:
		permute := func(o ...operand.Op) (*ir.Instruction, error) { return x86.VPERM2F128(o[0], o[1], o[2], o[3]) }
		fold(sum, g.getVector(2), permute, permute, operand.U8(0x20), operand.U8(0x31))
	}
	m.VBROADCASTSD(m.buildOperand(alpha), getSubregister(t, 32))
	if len(g) == 4 {
		m.VFMADD213PD(m.buildOperand(c), getSubregister(t, 32), getSubregister(sum, 32))
		m.VMOVUPD(getSubregister(sum, 32), m.buildOperand(c))
		return
	}
	if len(g) == 3 {
		m.VPERMPD(operand.U8(2), getSubregister(sum, 32), getSubregister(g[2], 32))
	}
	for i := 0; i < len(g); i += 2 {
		if i+1 < len(g) {
			m.VFMADD213PD(m.buildOperand(c), getSubregister(t, 16), getSubregister(g[i], 16))
			m.VMOVUPD(getSubregister(g[i], 16), m.buildOperand(c))
		} else {
			m.VFMADD213SD(m.buildOperand(c), getSubregister(t, 16), getSubregister(g[i], 16))
			m.VMOVSD(getSubregister(g[i], 16), m.buildOperand(c))
		}
		c.offset += 16
	}
}

func (m amd64) broadcastLane(dst, a vec, lane int) {
	if m.isAVX512() {
		m.VPBROADCASTQ(m.buildConstantOperand(uint64(lane)), m.getRegister(dst))
		m.VPERMPD(m.getRegister(a), m.getRegister(dst), m.getRegister(dst))
		return
	}
	m.VPERMPD(operand.U8(0x55*lane), m.getRegister(a), m.getRegister(dst))
}

func (m amd64) loadSingles(dst vec, a mem) { m.VCVTPS2PD(m.buildOperand(a), m.getRegister(dst)) }

func (m amd64) storeSingles(a mem, v vec) {
	half := getSubregister(v, m.vectorBytes/2)
	if m.isAVX512() {
		m.VCVTPD2PS(m.getRegister(v), half)
	} else {
		m.VCVTPD2PSY(m.getRegister(v), half)
	}
	m.VMOVUPS(half, m.buildOperand(a))
}
