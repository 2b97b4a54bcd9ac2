package export

import (
	"bytes"
	"fmt"
	"io"
	"strings"

	"github.com/molf-nn/molf/internal/ir"
)

const (
	// C is one C99 file that needs only math.h and no heap.
	C Format = "c"
	// CHeader declares the functions of a C export with the same Options, for C and C++.
	CHeader Format = "c-header"
)

var (
	cExporter       = exporter{format: C, extensions: []string{".c", ".h"}, options: optionFloat32 | optionName, write: writeC}
	cHeaderExporter = exporter{format: CHeader, options: optionFloat32 | optionName, write: writeCHeader}
)

func writeC(w io.Writer, d *description) error { return newCSyntax(d).writeSource(w, "c.tmpl", d, d) }

func writeCHeader(w io.Writer, d *description) error {
	return newCSyntax(d).writeSource(w, "c.header", d, d)
}

// cHeaderComment starts the template c.header.
const cHeaderComment = "/* The declarations of a model exported by molf."

// IsCHeader reports whether file is an export in the format CHeader.
func IsCHeader(file []byte) bool { return bytes.HasPrefix(file, []byte(cHeaderComment)) }

// GetCType returns the type of C's numbers.
func (d *description) GetCType() string {
	if d.IsFloat32 {
		return "float"
	}
	return "double"
}

func newCSyntax(d *description) syntax {
	realType, suffix := d.GetCType(), ""
	if d.IsFloat32 {
		suffix = "f"
	}
	operators := map[ir.Operator]string{
		ir.Minimum: "fmin" + suffix + "(%s, %s)", ir.Maximum: "fmax" + suffix + "(%s, %s)", ir.ReLU: "%[1]s < 0 ? 0 : %[1]s",
		ir.Logistic: "(1 / (1 + exp" + suffix + "(-(%s))))", ir.IsNaN: "isnan(%s)", ir.Select: "%s ? %s : %s",
	}
	for operator, name := range map[ir.Operator]string{
		ir.Abs: "fabs", ir.Sqrt: "sqrt", ir.Exp: "exp", ir.Log: "log", ir.Sin: "sin", ir.Cos: "cos", ir.Tanh: "tanh", ir.Asinh: "asinh",
	} {
		operators[operator] = name + suffix + "(%s)"
	}
	return syntax{
		quote: quoteC, nan: "(" + realType + ")NAN", infinity: "(" + realType + ")INFINITY", isFloat32: d.IsFloat32,
		operators: operators, declaration: "const " + realType + " %s = %s",
	}
}

// maxCStringLength is the length of the longest string literal that C99 guarantees to compile.
const maxCStringLength = 4095

// quoteC returns an ASCII literal, which no source character set, trigraph or line splice can change.
func quoteC(text string) string {
	var literal strings.Builder
	if len(text) > maxCStringLength {
		for _, c := range []byte(text) {
			fmt.Fprintf(&literal, "'\\%03o',\n", c)
		}
		return "(const char[]){" + literal.String() + "0}"
	}
	for _, c := range []byte(text) {
		switch {
		case c == '"' || c == '\\' || c == '?':
			literal.Write([]byte{'\\', c})
		case c < ' ' || c > '~':
			fmt.Fprintf(&literal, `\%03o`, c)
		default:
			literal.WriteByte(c)
		}
	}
	return `"` + literal.String() + `"`
}
