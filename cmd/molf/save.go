package main

import (
	"fmt"
	"os/signal"
	"slices"
	"syscall"

	"github.com/molf-nn/molf"
	"github.com/molf-nn/molf/internal/atomicfile"
)

const defaultModelPath = "model.json"

// modelOutput is the destination of a fit's model.
type modelOutput struct {
	path string
	file *atomicfile.GuardedFile // nil for standard output and for the default path
}

// newModelOutput records the state of the file before training. path may be empty.
func newModelOutput(path string) modelOutput {
	switch path {
	case "":
		return modelOutput{path: atomicfile.FindUnusedPath(defaultModelPath)}
	case "-":
		return modelOutput{path: path}
	}
	return modelOutput{path, atomicfile.NewGuardedFile(path)}
}

// saveModel writes a model somewhere, and destroys no other: it returns the
// path used, and an error if that is not the requested one. "-" is standard output.
func (a *app) saveModel(output modelOutput, model *molf.Model, isInterrupted bool) (savedPath string, notes []string, err error) {
	if isInterrupted && output.file != nil && holdsData(output.path) {
		var backupPath string
		if backupPath, err = atomicfile.BackUpFile(output.path); err == nil {
			notes = append(notes, fmt.Sprintf("this fit was interrupted, so the earlier %s is kept as %s", output.path, backupPath))
		}
	}
	savedPath = output.path
	switch {
	case err != nil:
	case output.path == "-":
		signal.Ignore(syscall.SIGPIPE) // a closed pipe is then an error, which has a fallback
		err = model.Write(a.out)
	case output.file == nil:
		savedPath, err = atomicfile.WriteNewFile(defaultModelPath, model.Write)
	default:
		err = output.file.Write(model.Write)
	}
	if err == nil {
		return savedPath, notes, nil
	}
	signal.Ignore(syscall.SIGPIPE) // the error names the fallback path, and is printed after the summary
	fallbackName := output.path
	if fallbackName == "-" {
		fallbackName = defaultModelPath
	}
	if savedPath, err = saveFallback(fallbackName, kindModel, model.Write, err); savedPath == "" && output.path != "-" && model.Write(a.out) == nil {
		return "-", notes, fmt.Errorf("%w; no other directory is writable, so the model is on standard output", err)
	}
	return savedPath, notes, err
}

// saveReport is writeOutput with a fallback path. It returns the path used, or "".
func (a *app) saveReport(path string, write atomicfile.WriteFunc) (string, error) {
	err := a.writeOutput(path, write)
	if err != nil && path != "-" {
		return saveFallback(path, kindReport, write, err)
	}
	return path, err
}

// saveFallback saves an output whose write failed with cause. It returns the new
// path, or "", and cause extended with that path.
func saveFallback(path string, kind fileKind, write atomicfile.WriteFunc, cause error) (string, error) {
	fallbackPath, err := atomicfile.WriteFallback(path, write)
	if err != nil {
		return "", cause
	}
	return fallbackPath, fmt.Errorf("%w; the %s is saved instead as %s", cause, kind, fallbackPath)
}

// normalizeOutputPaths replaces every name of standard output, such as /dev/stdout, with "-".
func normalizeOutputPaths(paths ...*string) {
	for _, path := range paths {
		if descriptor, ok := atomicfile.FindDescriptor(*path); ok && descriptor == 1 {
			*path = "-"
		}
	}
}

// withSummaryOutput adds standard output to a command's outputs, for its summary, unless one is written there.
func withSummaryOutput(outputs ...outputFile) []outputFile {
	if slices.ContainsFunc(outputs, func(output outputFile) bool { return output.path == "-" }) {
		return outputs
	}
	return append([]outputFile{standardOutput}, outputs...)
}

// selectSummaryPrinter moves the summary to standard error if one of the paths is standard output.
func (a *app) selectSummaryPrinter(paths ...string) *app {
	if slices.Contains(paths, "-") {
		return &app{out: a.log, log: a.log}
	}
	return a
}
