package table

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"math"
	"regexp"
	"slices"
	"sort"
	"strconv"

	"github.com/molf-nn/molf/table/internal/cell"
)

// sectionTable holds the parameters of a sweep whose runs follow each other in one
// file, each below a line such as "Step: R=10". A parameter that differs between the
// sections becomes a column; without it, equal inputs would have different targets.
type sectionTable struct {
	prefix   []byte // starts every section line
	keys     []string
	sections []section
	lastLine int // the last line that was searched
}

type section struct {
	line, rowCount int
	parameters     map[string]string
	values         [][]byte // for each of keys
}

var parameterPattern = regexp.MustCompile(`([\pL_][\pL\w.]*) *= *(?:"([^"]*)"|([^\s,;(){}=]+))`)

// addSectionColumns searches the file for section lines, and adds their parameters to
// its columns. In a pipe it can search only head, which holds the lines from line 1.
func (f *file) addSectionColumns(head []byte, isComplete bool) error {
	if f.sectionPrefix == "" {
		return nil
	}
	t := &sectionTable{prefix: []byte(f.sectionPrefix), lastLine: math.MaxInt}
	switch {
	case isComplete:
		t.addLines(head, 1)
	case f.pipe != nil:
		t.lastLine = t.addLines(head, 1) - 1
	default:
		t.addLines(head[:findLineOffset(head, f.dataLine)], 1)
		blocks := fileSet{f}.newBlockReader()
		defer blocks.close()
		for {
			b, err := blocks.readBlock()
			if errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				return err
			}
			t.addLines(b.data, b.line)
			blockPool.Put(b)
		}
	}
	if t.selectKeys(f.options.Known, f.names); len(t.keys) == 0 {
		return nil
	}
	for i, key := range t.keys {
		f.names, f.columnIndices = append(f.names, getSectionColumnName(key, f.names)), append(f.columnIndices, f.minCells+i)
	}
	f.sections = t
	f.notes = append(f.notes, "read "+formatNames(f.names[len(f.names)-len(t.keys):])+" from the lines that start with "+quoteText(f.sectionPrefix))
	return checkNames(f.names)
}

func getSectionColumnName(key string, names []string) string {
	if slices.Contains(names, key) {
		return "section " + key
	}
	return key
}

// addLines records the section lines in data, and returns the number of the line after it.
func (t *sectionTable) addLines(data []byte, line int) int {
	for text := range bytes.Lines(data) {
		text = bytes.TrimLeft(text, " \t")
		if bytes.HasPrefix(text, t.prefix) {
			s := section{line: line, parameters: map[string]string{}}
			for _, match := range parameterPattern.FindAllSubmatch(decodeLines(text), -1) {
				s.parameters[string(match[1])] = string(match[2]) + string(match[3])
			}
			t.sections = append(t.sections, s)
		} else if len(t.sections) > 0 && cell.HasNumericPrefix(string(text[:min(len(text), 3)])) {
			t.sections[len(t.sections)-1].rowCount++
		}
		line++
	}
	return line
}

// selectKeys keeps the parameters that vary or that the caller knows, except those
// that only count a section's rows.
func (t *sectionTable) selectKeys(known []Reading, names []string) {
	if len(t.sections) == 0 {
		return
	}
	first := t.sections[0].parameters
	for _, key := range slices.Sorted(maps.Keys(first)) {
		isKnown := slices.ContainsFunc(known, func(r Reading) bool { return r.Name == getSectionColumnName(key, names) })
		varies := slices.ContainsFunc(t.sections, func(s section) bool { return s.parameters[key] != first[key] })
		isRowCount := !slices.ContainsFunc(t.sections, func(s section) bool { return s.parameters[key] != strconv.Itoa(s.rowCount) })
		if isKnown || varies && !isRowCount {
			t.keys = append(t.keys, key)
			for i, s := range t.sections {
				t.sections[i].values = append(s.values, []byte(s.parameters[key]))
			}
		}
	}
}

// findValues returns the values of the keys in the section that contains a line.
func (t *sectionTable) findValues(line int) [][]byte {
	next := sort.Search(len(t.sections), func(i int) bool { return t.sections[i].line > line })
	return t.sections[max(next-1, 0)].values
}
