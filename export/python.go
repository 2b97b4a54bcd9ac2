package export

import (
	"io"
	"strconv"

	"github.com/molf-nn/molf/internal/ir"
)

// Python is one file that needs only NumPy.
const Python Format = "python"

var pythonExporter = exporter{format: Python, extensions: []string{".py"}, write: writePython}

func writePython(w io.Writer, d *description) error {
	return syntax{
		quote: strconv.Quote, // Python accepts every escape sequence that Go writes
		nan:   "np.nan", infinity: "np.inf", declaration: "%s = %s",
		operators: map[ir.Operator]string{
			ir.Minimum: "np.minimum(%s, %s)", ir.Maximum: "np.maximum(%s, %s)", ir.Abs: "np.abs(%s)", ir.Sqrt: "np.sqrt(%s)",
			ir.Exp: "np.exp(%s)", ir.Log: "np.log(%s)", ir.Sin: "np.sin(%s)", ir.Cos: "np.cos(%s)",
			ir.Tanh: "np.tanh(%s)", ir.Asinh: "np.arcsinh(%s)", ir.Logistic: "(1 / (1 + np.exp(-(%s))))", ir.ReLU: "np.maximum(%s, 0)",
			ir.IsNaN: "np.isnan(%s)", ir.Or: "%s | %s", ir.Select: "np.where(%s, %s, %s)",
		},
	}.writeSource(w, "python.tmpl", d, d)
}
