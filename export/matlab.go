package export

import (
	"io"
	"strconv"
	"strings"

	"github.com/molf-nn/molf/internal/ir"
)

// MATLAB is one function file for MATLAB and Octave, which needs no toolbox. Options.Name must be the file's base name.
const MATLAB Format = "matlab"

var matlabExporter = exporter{format: MATLAB, extensions: []string{".m"}, options: optionName, write: writeMATLAB}

// matlabKeywords are reserved in MATLAB or in Octave.
var matlabKeywords = strings.Fields(`break case catch classdef continue do else elseif end end_try_catch end_unwind_protect endfor endfunction
	endif endswitch endwhile for function global if otherwise parfor persistent return spmd switch try until unwind_protect while`)

func writeMATLAB(w io.Writer, d *description) error {
	return syntax{
		quote: quoteMATLAB, nan: "NaN", infinity: "Inf", declaration: "%s = %s", parameter: "p(%[2]d, :)",
		operators: map[ir.Operator]string{
			ir.Multiply: "%s .* %s", ir.Divide: "%s ./ %s", ir.Minimum: "min(%s, %s)", ir.Maximum: "max(%s, %s)", ir.Abs: "abs(%s)",
			ir.Sqrt: "sqrt(mask_negative(%s))", ir.Log: "log(mask_negative(%s))", ir.Exp: "exp(%s)", ir.Sin: "sin(%s)", ir.Cos: "cos(%s)",
			ir.Tanh: "tanh(%s)", ir.Asinh: "asinh(%s)", ir.Logistic: "(1 ./ (1 + exp(-(%s))))", ir.ReLU: "max(%s, 0)",
			ir.IsNaN: "isnan(%s)", ir.Or: "%s | %s", ir.Select: "select_values(%s, %s, %s)",
		},
	}.writeSource(w, "matlab.tmpl", d, d)
}

func isPrintableASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' })
}

// quoteMATLAB returns an ASCII expression for text, since the encoding of a source file varies by release and locale.
func quoteMATLAB(text string) string {
	if isPrintableASCII(text) {
		return quoteMATLABBytes(text)
	}
	return "native2unicode(uint8(" + quoteMATLABBytes(text) + "), 'UTF-8')"
}

// quoteMATLABBytes returns an expression with a character for each UTF-8 byte. That is Octave's
// own representation, and in MATLAB it avoids UTF-16.
func quoteMATLABBytes(text string) string {
	if isPrintableASCII(text) {
		return "'" + strings.ReplaceAll(text, "'", "''") + "'"
	}
	return "char([" + strings.Join(mapSlice([]byte(text), func(c byte) string { return strconv.Itoa(int(c)) }), " ") + "])"
}
