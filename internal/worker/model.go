package worker

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/molf-nn/molf/table"

	"github.com/molf-nn/molf"
	"github.com/molf-nn/molf/export"
	"github.com/molf-nn/molf/internal/atomicfile"
	"github.com/molf-nn/molf/internal/exportfile"
	"github.com/molf-nn/molf/internal/usage"
)

// modelDescription is what a client needs to send a model's columns and to label its results.
type modelDescription struct {
	Inputs []string `json:"inputs"`
	// Sources names the columns that the inputs are read from, in the order of the training table.
	Sources    []string              `json:"sources"`
	Targets    []string              `json:"targets"`
	Classes    []string              `json:"classes"`
	Kinds      map[string]table.Kind `json:"kinds"` // of the sources and the targets
	IsLagged   bool                  `json:"is_lagged"`
	Group      string                `json:"group"` // the column that lags never cross
	TimeColumn string                `json:"time_column"`
}

var lagSuffix = regexp.MustCompile(`\[-\d+\]$`)

func describeModel(m *molf.Model) modelDescription {
	d := modelDescription{
		Inputs: m.Inputs(), Targets: m.Targets(), Classes: m.Classes(),
		Kinds: map[string]table.Kind{}, IsLagged: m.Lagged(), TimeColumn: m.TimeColumn(),
	}
	for _, reading := range m.Readings() {
		d.Kinds[reading.Name] = reading.Kind
	}
	for _, column := range m.Columns() {
		if column.Role == "group" && d.IsLagged {
			d.Group = column.Name
		}
	}
	for _, name := range d.Inputs {
		if d.Kinds[name] == "" {
			name = lagSuffix.ReplaceAllString(name, "")
		}
		d.Sources = append(d.Sources, name)
	}
	d.Sources = slices.Compact(d.Sources)
	return d
}

func runDescribe(c *call) (*response, error) {
	return &response{Result: describeModel(c.model)}, nil
}

func runSave(c *call) (*response, error) {
	var o struct{ Path string }
	if err := c.decodeOptions(&o); err != nil {
		return nil, err
	}
	return &response{}, c.model.Save(o.Path)
}

func runExport(c *call) (*response, error) {
	var o struct {
		export.Options
		Path string
		To   export.Format
	}
	if err := c.decodeOptions(&o); err != nil {
		return nil, err
	}
	if o.To = cmp.Or(o.To, export.FindFormat(filepath.Ext(o.Path))); o.To == "" {
		return nil, usage.Errorf("the extension of %q names no format; the option \"to\" must be one of %v", o.Path, export.Formats())
	}
	notes, err := exportfile.WriteFiles(o.Path, c.model, o.To, o.Options, atomicfile.WriteFile)
	return &response{Notes: notes}, err
}
