package table

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/molf-nn/molf/table/internal/cell"
)

// foldName normalizes letter case, whitespace and underscores.
func foldName(name string) string {
	return strings.ToLower(strings.Join(strings.Fields(strings.ReplaceAll(name, "_", " ")), " "))
}

// nameIndex finds a name exactly, or by its folded form if that is unique and keeps its SI prefixes.
type nameIndex struct {
	names         []string
	exact, folded map[string]int
}

func newNameIndex(names []string) nameIndex {
	index := nameIndex{names, make(map[string]int, len(names)), make(map[string]int, len(names))}
	for i, name := range names {
		index.exact[name] = i
		folded := foldName(name)
		if _, taken := index.folded[folded]; taken {
			i = -1
		}
		index.folded[folded] = i
	}
	return index
}

func (n nameIndex) findName(name string) (int, bool) {
	if i, ok := n.exact[name]; ok {
		return i, true
	}
	i, ok := n.folded[foldName(name)]
	return i, ok && i >= 0 && !cell.DifferInSIPrefix(name, n.names[i])
}

// findSymbolConflicts returns the indices of the one-letter names that match only in
// another letter case, as t and T do, unless the whole header has changed its case.
func findSymbolConflicts(expected, actual []string) (conflicts []int) {
	isHeaderRecased := len(expected) > 1
	for i, name := range expected {
		differs := name != actual[i]
		if differs && utf8.RuneCountInString(name) == 1 {
			conflicts = append(conflicts, i)
		} else if differs && strings.EqualFold(name, actual[i]) {
			return nil
		}
		isHeaderRecased = isHeaderRecased && (differs || strings.ToUpper(name) == strings.ToLower(name))
	}
	if isHeaderRecased {
		return nil
	}
	return conflicts
}

func formatSymbolConflict(expected, actual string) string {
	return fmt.Sprintf("there is no column %q; %q differs in letter case, and may be another quantity; rename it if it is the same", expected, actual)
}
