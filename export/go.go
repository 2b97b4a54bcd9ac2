package export

import (
	"go/format"
	"io"
	"strconv"

	"github.com/molf-nn/molf/internal/ir"
)

// Go is one file that needs only the standard library.
const Go Format = "go"

var goExporter = exporter{format: Go, extensions: []string{".go"}, options: optionName, write: writeGo}

func writeGo(w io.Writer, d *description) error {
	return syntax{
		quote: strconv.Quote, nan: "math.NaN()", infinity: "math.Inf(1)", declaration: "%s := %s",
		operators: map[ir.Operator]string{
			ir.Minimum: "min(%s, %s)", ir.Maximum: "max(%s, %s)", ir.Abs: "math.Abs(%s)", ir.Sqrt: "math.Sqrt(%s)",
			ir.Exp: "math.Exp(%s)", ir.Log: "math.Log(%s)", ir.Sin: "math.Sin(%s)", ir.Cos: "math.Cos(%s)",
			ir.Tanh: "math.Tanh(%s)", ir.Asinh: "math.Asinh(%s)", ir.Logistic: "(1 / (1 + math.Exp(-(%s))))", ir.ReLU: "max(%s, 0)",
			ir.IsNaN: "math.IsNaN(%s)", ir.Select: "selectValue(%s, %s, %s)",
		},
		formatStatement: func(statement string) (string, error) {
			formatted, err := format.Source([]byte(statement))
			return string(formatted), err
		},
	}.writeSource(w, "go.tmpl", d, d)
}
