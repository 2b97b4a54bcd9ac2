package main

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/molf-nn/molf"
	"github.com/molf-nn/molf/internal/atomicfile"
	"github.com/molf-nn/molf/internal/checkpoint"
	"github.com/molf-nn/molf/internal/usage"
	"github.com/molf-nn/molf/table"
)

// fileKind classifies outputs, and the existing files that they would replace.
type fileKind string

const (
	kindModel      fileKind = "model"
	kindCheckpoint fileKind = "checkpoint"
	kindReport     fileKind = "report"
	kindOther      fileKind = "other" // a table, source code or a summary
)

// outputFile is a path that a command writes. An empty path is an unused option.
type outputFile struct {
	path string
	kind fileKind
}

var standardOutput = outputFile{"-", kindOther}

// checkFiles finds, before any work is done, an output that cannot be written or
// that would overwrite an input, another output or a file of another kind.
func checkFiles(inputs []string, outputs ...outputFile) error {
	if i := slices.Index(inputs, "-"); i >= 0 && slices.Contains(inputs[i+1:], "-") {
		return usage.Errorf("standard input can be read only once")
	}
	for i, output := range outputs {
		if output.path == "" {
			continue
		}
		info := statPath(output.path, os.Stdout)
		for _, input := range inputs {
			if isSameFile(statPath(input, os.Stdin), info) {
				return usage.Errorf("the output would overwrite %s, which is an input", getDisplayName(input))
			}
		}
		for _, other := range outputs[:i] {
			if isSameFile(statPath(other.path, os.Stdout), info) || isSameNewFile(other.path, output.path) {
				return usage.Errorf("two outputs would both be written to %s", output.path)
			}
		}
		if output.path == "-" {
			continue
		}
		if err := atomicfile.CheckWritable(output.path); err != nil {
			return err
		}
		if err := checkReplacedKind(output); err != nil {
			return err
		}
	}
	return nil
}

// extensionsByKind lists the extensions that mark a file as replaceable by that kind, whatever it holds.
var extensionsByKind = map[fileKind][]string{kindModel: {".json"}, kindReport: {".html", ".htm"}}

// The shell expands "-o day*.csv" to "-o day1.csv day2.csv", which makes an intended input the output.
const overwriteAdvice = "if a shell pattern follows the option, name the output first; otherwise delete the file or choose another name"

// checkReplacedKind refuses to replace a model or a checkpoint with another kind of
// file, and an unrelated file with a model or a report.
func checkReplacedKind(output outputFile) error {
	existing, isPresent := detectFileKind(output.path)
	extensions, isRestricted := extensionsByKind[output.kind]
	switch {
	case !isPresent || existing == output.kind:
		return nil
	case existing == kindModel || existing == kindCheckpoint:
		return usage.Errorf("the output would overwrite %s, which is a %s; %s", output.path, existing, overwriteAdvice)
	case isRestricted && !slices.Contains(extensions, strings.ToLower(filepath.Ext(output.path))):
		return usage.Errorf("the output would overwrite %s, which is not a %s; %s", output.path, output.kind, overwriteAdvice)
	}
	return nil
}

// detectFileKind classifies a file by its first bytes. isPresent is false if replacing it would lose nothing.
func detectFileKind(path string) (kind fileKind, isPresent bool) {
	if !holdsData(path) {
		return "", false
	}
	file, err := os.Open(path)
	if err != nil {
		return kindOther, true
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, 512))
	switch _, modelErr := molf.ReadModel(bytes.NewReader(head)); {
	case !errors.Is(modelErr, molf.ErrNotModel):
		return kindModel, true
	case checkpoint.HasSignature(head):
		return kindCheckpoint, true
	case bytes.HasPrefix(head, []byte("<!doctype html>")):
		return kindReport, true
	default:
		return kindOther, true
	}
}

// holdsData reports whether writing to path would replace a non-empty file.
func holdsData(path string) bool {
	info, err := os.Stat(path)
	return path != "-" && err == nil && info.Size() > 0 && !atomicfile.IsStream(path)
}

// checkReplacedTable refuses to replace a table that looks like one more input. Such a table
// has all of input's columns, or else all of those that the model reads and none
// named markerColumn, which every earlier output of the command has.
func (r *readFlags) checkReplacedTable(outputPath string, model *molf.Model, input *table.Table, markerColumn string) error {
	if !holdsData(outputPath) {
		return nil
	}
	options := r.buildReaderOptions(model.Readings())
	options.Keep = nil
	stream, err := table.Open(options, outputPath)
	if err != nil {
		return nil //nolint:nilerr // an unreadable file is not an input
	}
	defer stream.Close()
	existing := stream.Head()
	hasColumn := func(t *table.Table, name string) bool {
		_, err := t.Index(name)
		return err == nil
	}
	hasSameColumns := len(existing.Names()) == len(input.Names()) &&
		!slices.ContainsFunc(input.Names(), func(name string) bool { return !hasColumn(existing, name) })
	hasModelColumns := !slices.ContainsFunc(model.Columns(), func(c molf.Column) bool {
		isRead := c.Role == "input" || c.Role == "target" && model.Lagged()
		return isRead && hasColumn(input, c.Name) && !hasColumn(existing, c.Name)
	})
	hasAnyColumn := slices.ContainsFunc(input.Names(), func(name string) bool { return hasColumn(existing, name) })
	if hasSameColumns || hasAnyColumn && hasModelColumns && !hasColumn(existing, markerColumn) {
		return usage.Errorf("the output would overwrite %s, which has the columns of an input table; %s", outputPath, overwriteAdvice)
	}
	return nil
}

// statPath returns nil for a file that does not exist. The path "-" stands for stream.
func statPath(path string, stream *os.File) os.FileInfo {
	info, _ := os.Stat(path)
	if path == "-" {
		info, _ = stream.Stat()
	}
	return info
}

func isSameFile(a, b os.FileInfo) bool { return os.SameFile(a, b) && a.Mode().IsRegular() }

func isSameNewFile(a, b string) bool {
	_, err := os.Stat(a)
	return err != nil && filepath.Base(a) == filepath.Base(b) && os.SameFile(statPath(filepath.Dir(a), nil), statPath(filepath.Dir(b), nil))
}
