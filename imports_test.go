package molf_test

import (
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"
)

const modulePath = "github.com/molf-nn/molf"

// importLayers lists path.Match patterns of package directories. A package may import
// only packages of a lower layer, or those listed before it in its own layer.
var importLayers = [][]string{
	{
		"internal/usage", "internal/missing", "internal/spelling", "internal/xlsx", "internal/textlist", "internal/parallel", "internal/kernel", "internal/linalg", "internal/network",
		"internal/atomicfile", "internal/spool", "internal/cluster", "internal/lag", "internal/split", "internal/checkpoint", "internal/ir", "internal/pca", "internal/space",
	},
	{
		"table/internal/cell", "table/internal/scan", "table/internal/*", "table", "table/excel", "table/parquet",
		"internal/transform", "internal/encode", "internal/evaluator",
	},
	{"internal/method", "internal/embedding", "internal/train", "internal/model", "internal/dataset"},
	{"internal/score", "internal/explain", "internal/outlier", "internal/gp", "internal/metric", "internal/search", "internal/sysid", "internal/dynamics", "internal/solve", "internal/suggest"},
	{"internal/fit", "internal/analysis"},
	{"."},
	{"internal/chart", "internal/present", "internal/tablewriter", "internal/generate", "export", "internal/exportfile", "report", "mpi", "cuda"},
	{"internal/worker", "cmd/molf", "examples/*"},
	// Test support is last, so that only tests can import it.
	{"internal/*/*test", "internal/train/traintest", "table/internal/*test"},
}

// findImportOrder returns the index of the entry that equals a directory, or else of the last that matches it.
func findImportOrder(directory string) int {
	patterns := slices.Concat(importLayers...)
	if index := slices.Index(patterns, directory); index >= 0 {
		return index
	}
	for index, pattern := range slices.Backward(patterns) {
		if isMatch, _ := path.Match(pattern, directory); isMatch {
			return index
		}
	}
	return -1
}

func runGoList(t *testing.T, arguments ...string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), "go", append([]string{"list"}, arguments...)...)
	command.Stderr = t.Output()
	output, err := command.Output()
	if err != nil || len(output) == 0 {
		t.Fatalf("go list %q: error %v, %d bytes of output", arguments, err, len(output))
	}
	return string(output)
}

func TestImportsFollowLayers(t *testing.T) {
	for line := range strings.Lines(runGoList(t, "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...")) {
		var directories []string // the importer, and then its imports
		for importPath := range strings.FieldsSeq(line) {
			if suffix, isLocal := strings.CutPrefix(importPath, modulePath); isLocal {
				directories = append(directories, path.Clean("."+suffix))
			}
		}
		importer, order := directories[0], findImportOrder(directories[0])
		if order < 0 {
			t.Errorf("package %s is not listed in importLayers", importer)
			continue
		}
		for _, imported := range directories[1:] {
			if findImportOrder(imported) >= order {
				t.Errorf("%s imports %s, expected only packages that precede it in importLayers", importer, imported)
			}
		}
	}
}

func TestRootPackageLinksNoLargeDependency(t *testing.T) {
	dependencies := runGoList(t, "-deps", ".")
	for _, name := range []string{"excelize", "parquet", "gonum.org/v1/plot", "purego", "protobuf"} {
		if strings.Contains(dependencies, name) {
			t.Errorf("the root package depends on %s", name)
		}
	}
}
