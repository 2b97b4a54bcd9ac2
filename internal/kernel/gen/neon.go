package main

import (
	"bytes"
	"fmt"
	"math/bits"
)

// neon is the machine for arm64. Avo has no such target, so it writes text.
type neon struct {
	vectorLayout
	*bytes.Buffer
	kernel    kernel
	constants *constantPool
}

// Integer registers that the emitter does not allocate.
const (
	neonAddress   = "R12"
	neonPartial   = "R13" // the lane mask of a partial vector
	neonConstants = "R14"
)

func generateNEONFile(kernels []kernel) []byte {
	out, constants := bytes.NewBufferString(header+"#include \"textflag.h\"\n"), &constantPool{}
	for _, k := range kernels {
		fmt.Fprintf(out, "\nTEXT ·%sAsm(SB), NOSPLIT, $0-%d\n", k.name, 8*len(k.listArguments()))
		for _, size := range k.listElementSizes() {
			s := vectorLayout{size, 16, 32}
			m := neon{s, out, k, constants}
			c := &emitter{machine: m, vectorLayout: s, prefix: fmt.Sprintf("f%d", 8*size)}
			if size == 8 && !k.doubleOnly {
				m.emit("MOVD variant+0(FP), R0")
				m.emit("CBNZ R0, f32")
			} else if size == 4 {
				m.emitLabel("f32")
			}
			m.emit("MOVD $constants<>(SB), %s", neonConstants)
			k.body(c)
			m.emit("RET")
		}
	}
	out.WriteByte('\n')
	for i, word := range *constants {
		fmt.Fprintf(out, "DATA constants<>+%d(SB)/8, $%#x\n", 16*i, word)
		fmt.Fprintf(out, "DATA constants<>+%d(SB)/8, $%#x\n", 16*i+8, word)
	}
	fmt.Fprintf(out, "GLOBL constants<>(SB), RODATA|NOPTR, $%d\n", 16*len(*constants))
	return out.Bytes()
}

func (m neon) emit(format string, args ...any) { fmt.Fprintf(m, "\t"+format+"\n", args...) }

// formatVector returns the assembly name of a vector register, with its arrangement.
func (m neon) formatVector(formatVector vec) string {
	return fmt.Sprintf("V%d.%s", formatVector, selectByPrecision(m.vectorLayout, "S4", "D2"))
}

// encoding is an instruction that Go's assembler lacks, in its form for four
// singles. Bit 22 makes it work on doubles.
type encoding struct {
	name string
	word uint32
}

var (
	neonOperations = map[operation]encoding{
		add: {"fadd", 0x4e20d400}, sub: {"fsub", 0x4ea0d400}, mul: {"fmul", 0x6e20dc00}, div: {"fdiv", 0x6e20fc00},
		minimum: {"fmin", 0x4ea0f400}, maximum: {"fmax", 0x4e20f400}, greater: {"fcmgt", 0x6ea0e400},
	}
	faddp  = encoding{"faddp", 0x6e20d400}
	fsqrt  = encoding{"fsqrt", 0x6ea1f800}
	fcvtl  = encoding{"fcvtl", 0x0e617800}  // the low two singles to doubles
	fcvtl2 = encoding{"fcvtl2", 0x4e617800} // the high two
	fcvtn  = encoding{"fcvtn", 0x0e616800}
)

// emitEncoded emits an instruction on the registers Rd, Rn and perhaps Rm.
func (m neon) emitEncoded(e encoding, registers ...vec) {
	word := e.word | selectByPrecision[uint32](m.vectorLayout, 0, 1<<22)
	for i, r := range registers {
		word |= uint32(r) << []int{0, 5, 16}[i]
	}
	m.emit("WORD $%#08x // %s %d", word, e.name, registers)
}

// emitAddress computes an address into the register dst.
func (m neon) emitAddress(dst string, a mem) {
	base := fmt.Sprintf("R%d", a.base)
	if a.scale != 0 {
		m.emit("ADD R%d<<%d, %s, %s", a.index, bits.TrailingZeros(uint(a.scale)), base, dst)
		base = dst
	}
	if a.offset != 0 || base != dst {
		m.emit("ADD $%d, %s, %s", a.offset, base, dst)
	}
}

// materializeAddress returns a register that holds the address.
func (m neon) materializeAddress(a mem) string {
	if a.scale == 0 && a.offset == 0 {
		return fmt.Sprintf("R%d", a.base)
	}
	m.emitAddress(neonAddress, a)
	return neonAddress
}

func (m neon) formatAddress(a mem) string {
	offset := a.offset
	a.offset = 0
	return fmt.Sprintf("%d(%s)", offset, m.materializeAddress(a))
}

func (m neon) loadArgumentInto(dst gpr, name string) {
	m.emit("MOVD %s+%d(FP), R%d", name, m.kernel.getArgumentOffset(name), dst)
}

func (m neon) loadAddress(dst gpr, a mem) { m.emitAddress(fmt.Sprintf("R%d", dst), a) }
func (m neon) shiftLeft(dst gpr, n int)   { m.emit("LSL $%d, R%d", n, dst) }
func (m neon) multiply(dst, by gpr)       { m.emit("MUL R%d, R%d", by, dst) }
func (m neon) subtract(dst, x gpr)        { m.emit("SUB R%d, R%d", x, dst) }
func (m neon) loadInt32(dst gpr, a mem)   { m.emit("MOVW %s, R%d", m.formatAddress(a), dst) }
func (m neon) emitLabel(name string)      { fmt.Fprintf(m, "%s:\n", name) }

func (m neon) jumpIfLess(r gpr, bound int, label string) {
	m.emit("CMP $%d, R%d", bound, r)
	m.emit("BLT %s", label)
}

func (m neon) jumpIfAtLeast(r gpr, bound int, label string) {
	m.emit("CMP $%d, R%d", bound, r)
	m.emit("BGE %s", label)
}

// NEON has no masked loads or stores, so a partial vector is transferred lane by lane. neonPartial holds one
// bit for each active lane.
func (m neon) setPartialMask(n gpr) {
	m.emit("MOVD $1, %s", neonPartial)
	m.emit("LSL R%d, %s", n, neonPartial)
	m.emit("SUB $1, %s", neonPartial)
}

// emitLaneTransfers loads or stores a partial vector. first and rest are the instruction formats for lane 0
// and the other lanes. Their arguments are the size suffix, the size, the address, v and the lane.
func (m neon) emitLaneTransfers(a mem, v vec, first, rest string) {
	letter := selectByPrecision(m.vectorLayout, "S", "D")
	m.emitAddress(neonAddress, a)
	m.emit(first, letter, m.elementBytes, neonAddress, v)
	for lane := 1; lane < m.countLanes(); lane++ {
		m.emit("TBZ $%d, %s, 2(PC)", lane, neonPartial)
		m.emit(rest, letter, m.elementBytes, neonAddress, v, lane)
	}
}

func (m neon) load(dst vec, a mem, partial bool) {
	if partial {
		m.emitLaneTransfers(a, dst, "FMOV%s.P %d(%s), F%d", "VLD1.P %[2]d(%[3]s), V%[4]d.%[1]s[%[5]d]")
		return
	}
	m.emit("FMOVQ %s, F%d", m.formatAddress(a), dst)
}

func (m neon) store(a mem, v vec, partial bool) {
	if partial {
		m.emitLaneTransfers(a, v, "FMOV%[1]s.P F%[4]d, %[2]d(%[3]s)", "VST1.P V%[4]d.%[1]s[%[5]d], %[2]d(%[3]s)")
		return
	}
	m.emit("FMOVQ F%d, %s", v, m.formatAddress(a))
}

func (m neon) broadcast(dst vec, a mem) {
	m.emit("VLD1R (%s), [%s]", m.materializeAddress(a), m.formatVector(dst))
}

func (m neon) loadConstant(dst vec, x float64) {
	m.emit("FMOVQ %d(%s), F%d", 16*m.constants.internWord(m.encodeWord(x)), neonConstants, dst)
}

func (m neon) zero(dst vec)    { m.emit("VMOVI $0, V%d.B16", dst) }
func (m neon) move(dst, a vec) { m.emit("VMOV V%d.B16, V%d.B16", a, dst) }

func (m neon) apply(op operation, dst, a, b vec) {
	if op == and {
		m.emit("VAND V%d.B16, V%d.B16, V%d.B16", b, a, dst)
		return
	}
	m.emitEncoded(neonOperations[op], dst, a, b)
}

func (m neon) mulAdd(dst, a, b, addend vec) {
	switch dst {
	case addend:
		m.emit("VFMLA %s, %s, %s", m.formatVector(b), m.formatVector(a), m.formatVector(dst))
	case a, b:
		m.mulAdd(m.getScratchRegister(), a, b, addend)
		m.move(dst, m.getScratchRegister())
	default:
		m.move(dst, addend)
		m.mulAdd(dst, a, b, dst)
	}
}

func (m neon) sqrt(dst, a vec) { m.emitEncoded(fsqrt, dst, a) }

func (m neon) shiftToExponent(dst, a vec) {
	m.emit("VSHL $%d, %s, %s", selectByPrecision(m.vectorLayout, 23, 52), m.formatVector(a), m.formatVector(dst))
}

func (m neon) addSums(c mem, vectors []vec, alpha mem) {
	g, t, double := vectorGroup(vectors), m.getScratchRegister(), m
	double.elementBytes = 8
	for i := 0; i < len(g); i += 2 {
		m.emitEncoded(faddp, g[i], g[i], g.getVector(i+1))
	}
	if m.elementBytes == 4 {
		m.emitEncoded(faddp, g[0], g[0], g.getVector(2))
		if len(g) > 2 {
			m.emitEncoded(fcvtl2, g[2], g[0])
		}
		m.emitEncoded(fcvtl, g[0], g[0])
	}
	double.broadcast(t, alpha)
	for i := 0; i < len(g); i += 2 {
		if i+1 < len(g) {
			double.load(g[i+1], c, false)
			double.mulAdd(g[i+1], g[i], t, g[i+1])
			double.store(c, g[i+1], false)
		} else {
			m.emit("FMOVD %s, F%d", m.formatAddress(c), t-1) // a narrow tile leaves this register free
			double.mulAdd(t-1, g[i], t, t-1)
			m.emit("FMOVD F%d, %s", t-1, m.formatAddress(c))
		}
		c.offset += m.vectorBytes
	}
}

func (m neon) broadcastLane(dst, a vec, lane int) {
	m.emit("VDUP V%d.D[%d], %s", a, lane, m.formatVector(dst))
}

func (m neon) loadSingles(dst vec, a mem) {
	m.emit("FMOVD %s, F%d", m.formatAddress(a), dst)
	m.emitEncoded(fcvtl, dst, dst)
}

func (m neon) storeSingles(a mem, v vec) {
	m.emitEncoded(fcvtn, v, v)
	m.emit("FMOVD F%d, %s", v, m.formatAddress(a))
}
