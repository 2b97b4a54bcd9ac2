// Package exportfile writes an export to a path, with the defaults and the companion files that follow from it.
package exportfile

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/molf-nn/molf"
	"github.com/molf-nn/molf/export"
	"github.com/molf-nn/molf/internal/atomicfile"
)

// WriteFiles writes the export at path through writeFile, and NAME.h beside a C source file NAME.c.
// It replaces only a header that molf wrote.
func WriteFiles(path string, model *molf.Model, format export.Format, options export.Options, writeFile func(string, atomicfile.WriteFunc) error) ([]string, error) {
	options.Name = cmp.Or(options.Name, deriveName(format, path))
	var notes []string
	if err := writeFile(path, func(w io.Writer) (err error) {
		notes, err = export.Write(w, model, format, options)
		return err
	}); err != nil {
		return nil, err
	}
	base, isSource := strings.CutSuffix(path, ".c")
	if format != export.C || !isSource || atomicfile.IsStream(path) {
		return notes, nil
	}
	headerPath := base + ".h"
	if existing, err := os.ReadFile(headerPath); !errors.Is(err, fs.ErrNotExist) && !export.IsCHeader(existing) {
		return append(notes, fmt.Sprintf("%s was not replaced, because it is not a header from molf; --to %s writes the header to another file", headerPath, export.CHeader)), nil
	}
	return append(notes, "the declarations are in "+headerPath), writeFile(headerPath, func(w io.Writer) error {
		_, err := export.Write(w, model, export.CHeader, options) // its notes repeat those of the source file
		return err
	})
}

var nonIdentifierCharacter = regexp.MustCompile(`^[^A-Za-z]+|\W`)

// deriveName returns the default of Options.Name. MATLAB calls a function by its file's name,
// and simulation tools tell FMUs apart by their identifiers.
func deriveName(format export.Format, path string) string {
	name := strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
	switch {
	case export.FindFormat(filepath.Ext(path)) != format:
	case format == export.MATLAB:
		return name
	case format == export.FMU:
		return fmt.Sprintf("%.40s", nonIdentifierCharacter.ReplaceAllString(name, ""))
	}
	return ""
}
