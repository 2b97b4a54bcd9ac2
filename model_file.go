package molf

import (
	"fmt"
	"io"
	"os"

	"github.com/molf-nn/molf/internal/atomicfile"
	"github.com/molf-nn/molf/internal/model"
)

// ErrNotModel is the error for a file that is something other than a model, as opposed to a damaged one.
var ErrNotModel = model.ErrNotModel

// Load reads the model that [Model.Save] wrote. A file that is damaged, or is from a newer release, is an error.
func Load(path string) (*Model, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	m, err := ReadModel(f)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return m, nil
}

// ReadModel is [Load] for a model that is not in a file, such as an embedded one.
func ReadModel(r io.Reader) (*Model, error) {
	inner, err := model.ReadModel(r)
	if err != nil {
		return nil, err
	}
	return newModel(inner), nil
}

// Save writes the model as JSON. The file is replaced atomically.
func (m *Model) Save(path string) error { return atomicfile.WriteFile(path, m.Write) }

// Write writes what [Model.Save] does.
func (m *Model) Write(w io.Writer) error { return m.inner.Write(w) }
