// Package export writes a model as source code, ONNX, a workbook or an FMU, to run without molf.
// Every export takes raw values and returns raw results, as [molf.Model.Predict] does.
package export

import (
	"bytes"
	"cmp"
	"go/token"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/molf-nn/molf"
	"github.com/molf-nn/molf/internal/model"
	"github.com/molf-nn/molf/internal/usage"
)

// Format is an export format.
type Format string

// exporter defines a format. Its write function reads the arithmetic from the graphs of a description alone.
type exporter struct {
	format     Format
	extensions []string
	options    optionSet // those that apply
	isBinary   bool
	write      func(io.Writer, *description) error
}

// optionSet has a bit for each field of Options.
type optionSet uint8

const (
	optionFloat32 optionSet = 1 << iota
	optionName
	optionStep
	optionTextBooleans
	optionExactText
	optionRows
)

// exporters is the registry of formats.
var exporters = []exporter{
	cExporter,
	cHeaderExporter,
	goExporter,
	pythonExporter,
	onnxExporter,
	matlabExporter,
	excelExporter,
	fmuExporter,
}

func listFormats(include func(exporter) bool) (formats []Format) {
	for _, e := range exporters {
		if include(e) {
			formats = append(formats, e.format)
		}
	}
	return formats
}

// Formats lists the formats.
func Formats() []Format { return listFormats(func(exporter) bool { return true }) }

// FindFormat returns the format for a file extension such as ".py", in any letter case, or "" if there is none.
func FindFormat(extension string) Format {
	return cmp.Or(listFormats(func(e exporter) bool { return slices.Contains(e.extensions, strings.ToLower(extension)) })...)
}

// IsBinary reports whether the format is not text.
func (f Format) IsBinary() bool {
	return slices.Contains(listFormats(func(e exporter) bool { return e.isBinary }), f)
}

// Options adjusts an export.
type Options struct {
	// Float32 writes C or ONNX in single precision. The export is refused if its rounding
	// error is significant relative to both the model's error and the target's scale.
	Float32 bool
	// Name is the prefix of C's identifiers, Go's package, MATLAB's function or the FMU's
	// model identifier. Empty means "model".
	Name string
	// Step writes the step function of a model with lags as ONNX, which holds only one function.
	// The other formats always include it.
	Step bool
	// TextBooleans makes ONNX take Boolean inputs as text, in place of 0 and 1.
	TextBooleans bool
	// ExactText makes ONNX match each category only as it was spelled in training. That
	// needs only opset 17, and loads faster if there are thousands of categories.
	ExactText bool
	// Rows is the number of rows of formulas in a workbook. Zero means 500, or fewer for a large model.
	Rows int
}

var namePattern = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_]{0,39}$`)

// selectExporter returns the exporter of format, if options are valid for it.
func selectExporter(format Format, options Options) (e exporter, err error) {
	index := slices.Index(Formats(), format)
	if index < 0 {
		return e, usage.Errorf("format is %q, expected one of %v", format, Formats())
	}
	e = exporters[index]
	for _, option := range []struct {
		name  string
		bit   optionSet
		isSet bool
	}{
		{"Float32", optionFloat32, options.Float32}, {"Name", optionName, options.Name != ""},
		{"Step", optionStep, options.Step}, {"TextBooleans", optionTextBooleans, options.TextBooleans},
		{"ExactText", optionExactText, options.ExactText}, {"Rows", optionRows, options.Rows != 0},
	} {
		if option.isSet && e.options&option.bit == 0 {
			return e, usage.Errorf("%s requires a format in %v, got %q", option.name, listFormats(func(e exporter) bool { return e.options&option.bit != 0 }), format)
		}
	}
	if options.Rows < 0 || options.Rows > maxRowsOption {
		return e, usage.Errorf("Rows must be from 0 to %d, got %d", maxRowsOption, options.Rows)
	}
	isKeyword := format == MATLAB && slices.Contains(matlabKeywords, options.Name) || format != MATLAB && format != FMU && token.IsKeyword(options.Name)
	if options.Name != "" && (!namePattern.MatchString(options.Name) || isKeyword) {
		subject := "Name"
		if format == MATLAB {
			subject = "Name, which in MATLAB is also the file's name,"
		}
		return e, usage.Errorf("%s must be a letter followed by at most 39 letters, digits or underscores, and not a keyword, got %q", subject, options.Name)
	}
	return e, nil
}

// Write writes m to w, and returns notes for the user, such as the measured rounding
// error of a single-precision export. If it refuses the export, it writes nothing.
func Write(w io.Writer, m *molf.Model, format Format, options Options) (notes []string, err error) {
	e, err := selectExporter(format, options)
	if err != nil {
		return nil, err
	}
	// The model file is the only complete representation that package molf exports.
	var file bytes.Buffer
	if err := m.Write(&file); err != nil {
		return nil, err
	}
	inner, err := model.ReadModel(&file)
	if err != nil {
		return nil, err
	}
	if options.Step && !m.Lagged() {
		return nil, usage.Errorf("Step requires a model with lags, and this one has none")
	}
	d := newDescription(inner, options)
	if options.Float32 {
		if err := d.enableFloat32(); err != nil {
			return nil, err
		}
	}
	err = e.write(w, d)
	return d.notes, err
}
