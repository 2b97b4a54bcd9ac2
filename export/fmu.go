package export

import (
	"archive/zip"
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/xml"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/lag"
)

// FMU is a functional mock-up unit for co-simulation, FMI 2.0. It holds C sources, and a binary that
// Write builds by running the C compiler that the environment variable CC names, or else cc, gcc or clang.
const FMU Format = "fmu"

var fmuExporter = exporter{format: FMU, extensions: []string{".fmu"}, options: optionName, isBinary: true, write: writeFMU}

// unit is the input of the FMU's templates. A variable's index is its value reference. The variables are the
// function's inputs, the results, a classifier's label, and for a step function use_measured and sample_period.
type unit struct {
	*description
	Function  *function
	Variables []unitVariable
	GUID      string
	// SamplePeriod is the seconds between rows, or 0 if it is unknown.
	SamplePeriod float64
}

// unitVariable is a ScalarVariable of the model description.
type unitVariable struct {
	Name, Description, Type, Causality, Variability string
	Start                                           float64 // a String starts empty, which is a missing value
}

// ListOutputIndices returns the indices of the outputs, counted from 1.
func (u *unit) ListOutputIndices() (indices []int) {
	for i, v := range u.Variables {
		if v.Causality == "output" {
			indices = append(indices, i+1)
		}
	}
	return indices
}

// CountTexts returns the number of String inputs among the first count variables.
func (u *unit) CountTexts(count int) (textCount int) {
	for _, v := range u.Variables[:count] {
		if v.Type == "String" && v.Causality == "input" {
			textCount++
		}
	}
	return textCount
}

func newUnit(d *description) *unit {
	u := &unit{description: d, Function: cmp.Or(d.Step, d.Predict)}
	if calendar := d.model.Calendar; calendar != nil && calendar.Unit == lag.Second {
		u.SamplePeriod = calendar.Step
	}
	isUsed := map[string]bool{}
	addVariable := func(v unitVariable) {
		// XML cannot hold most control characters, and FMI allows no tab or line break in a name.
		v.Name = strings.Map(func(r rune) rune {
			if unicode.IsControl(r) || r == 0xFFFE || r == 0xFFFF {
				return ' '
			}
			return r
		}, v.Name)
		for isUsed[v.Name] {
			v.Name += "_"
		}
		if isUsed[v.Name] = true; v.Variability == "" {
			v.Variability = map[bool]string{false: "discrete", true: "continuous"}[v.Type == "Real" && (v.Causality == "input" || d.Step == nil)]
		}
		u.Variables = append(u.Variables, v)
	}
	for i, in := range u.Function.Inputs {
		v := unitVariable{Name: in.Name, Description: in.Describe(), Type: "Real", Causality: "input", Start: in.InlierRange.Low/2 + in.InlierRange.High/2}
		if in.AcceptsText() {
			v.Type, v.Start = map[encode.Kind]string{encode.Category: "String", encode.Boolean: "Boolean"}[in.Kind], 0
		}
		if i >= len(u.Function.ListColumns()) {
			v.Name, v.Description = in.Name+"_measured", "replaces the prediction in the history while use_measured is true"
		}
		addVariable(v)
	}
	target := d.model.Schema.Targets[0].Name
	for _, name := range d.ResultNames {
		v := unitVariable{Name: name, Description: "prediction", Type: "Real", Causality: "output"}
		if d.IsClassifier {
			v.Name, v.Description = target+"_"+name, "probability"
		}
		addVariable(v)
	}
	if d.IsClassifier {
		addVariable(unitVariable{Name: target, Description: "the most probable class", Type: "String", Causality: "output"})
	}
	if d.Step != nil {
		addVariable(unitVariable{Name: "use_measured", Description: "read the measured targets, as in a warm-up", Type: "Boolean", Causality: "input"})
		addVariable(unitVariable{"sample_period", "seconds between the model's steps; 0 is one for each communication step", "Real", "parameter", "fixed", u.SamplePeriod})
	}
	return u
}

func escapeXML(text string) string {
	var escaped strings.Builder
	_ = xml.EscapeText(&escaped, []byte(text)) // a Builder cannot fail
	return escaped.String()
}

func writeFMU(w io.Writer, d *description) error {
	u := newUnit(d)
	var model, wrapper, modelDescription bytes.Buffer
	if err := writeC(&model, d); err != nil {
		return err
	}
	hash := sha256.Sum256(model.Bytes())
	u.GUID = fmt.Sprintf("{%x-%x-%x-%x-%x}", hash[:4], hash[4:6], hash[6:8], hash[8:10], hash[10:16])
	xmlSyntax := syntax{quote: func(text string) string { return `"` + escapeXML(text) + `"` }}
	if err := cmp.Or(newCSyntax(d).writeSource(&wrapper, "fmu.c.tmpl", d, u), xmlSyntax.writeSource(&modelDescription, "fmu.xml.tmpl", d, u)); err != nil {
		return err
	}
	wrapperPath := "sources/" + d.Name + "_fmu.c"
	files := map[string][]byte{"modelDescription.xml": modelDescription.Bytes(), wrapperPath: wrapper.Bytes(), "sources/" + d.Name + ".c": model.Bytes()}
	if compiler := findCCompiler(); compiler == nil {
		d.notes = append(d.notes, "the FMU has C sources but no binary, because no C compiler was found; "+
			"install one or name it in the environment variable CC, or compile the FMU in the tool that imports it")
	} else {
		library, err := compileLibrary(compiler, files, wrapperPath)
		if err != nil {
			return err
		}
		platform, extension, err := detectPlatform(library)
		if err != nil {
			return err
		}
		files["binaries/"+platform+"/"+d.Name+extension] = library
		d.notes = append(d.notes, fmt.Sprintf("the FMU has a binary for %s, and C sources for other platforms", platform))
	}
	if d.Step != nil && u.SamplePeriod == 0 {
		d.notes = append(d.notes, "the time between the training rows is unknown, so each communication step is one row; set the FMU's parameter sample_period to change that")
	}
	return writeArchive(w, files)
}

func writeArchive(w io.Writer, files map[string][]byte) error {
	archive := zip.NewWriter(w)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		// The time is fixed, so that equal models give equal files.
		file, err := archive.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Deflate, Modified: time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)})
		if err != nil {
			return err
		}
		if _, err := file.Write(files[name]); err != nil {
			return err
		}
	}
	return archive.Close()
}
