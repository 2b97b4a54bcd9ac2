package table

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/molf-nn/molf/internal/spelling"
	"github.com/molf-nn/molf/table/internal/cell"
	"github.com/molf-nn/molf/table/internal/scan"
)

// headerMarkers are the characters that programs put before a header to make it a comment.
const headerMarkers = "#%!/*;@~"

const headerKeys = "data|variables?|columns?|fields?|names?|labels?|header|format"

var (
	// headerKeyPattern matches a keyword that introduces the names.
	headerKeyPattern = regexp.MustCompile(`(?i)^(` + headerKeys + `)\s*[:=]\s*`)
	// directivePattern matches a marked keyword before the names, as "#L " and "#! FIELDS " are.
	directivePattern = regexp.MustCompile(`^[` + headerMarkers + `]+(?:[A-Z]| ?(?i:` + headerKeys + `))\s+`)
	// quotedListPattern matches quoted names, after at most one keyword.
	quotedListPattern = regexp.MustCompile(`^\(?\w*\s*[:=]?\s*(?:"[^"]*"[\s,]*)+\)?$`)
	quotedNamePattern = regexp.MustCompile(`"([^"]*)"`)
	// wordPattern matches a word, including any spaces inside its brackets.
	wordPattern = regexp.MustCompile(`(?:\([^()]*(?:\([^()]*\)[^()]*)*\)|\[[^\]]*\]|\S)+`)
)

// splitHeader returns the names in row i. Headers are often delimited differently
// from the data, so it tries several splits. Among those that give one name for
// each column, it takes the one with the most known names, and then the first.
func (s *sample) splitHeader(i int) header {
	r := s.rows[i]
	plain := header{index: i, names: r.Cells}
	if s.isTyped {
		return plain
	}
	text := strings.TrimLeft(strings.TrimLeft(r.Raw, headerMarkers), " \t")
	isAligned, hasMarker := s.dialect.Separator == ' ', text != r.Raw
	splits := [][]string{r.Cells}
	if unmarked := s.removeMarker(i); unmarked != nil {
		splits, plain.names = [][]string{unmarked, r.Cells}, unmarked
	}
	plainCount := len(splits)
	if names := s.nameClockColumn(text); names != nil {
		return header{index: i, names: names, isDerived: true}.preferKnown(s, header{names: r.Cells, index: i})
	}
	if quoted := s.splitQuotedNames(text, i); len(quoted) == s.width && !slices.Equal(quoted, plain.names) {
		return header{index: i, names: quoted, isDerived: true}.preferKnown(s, plain)
	}
	if key := headerKeyPattern.FindString(text); key != "" {
		text, hasMarker = text[len(key):], true
		for _, d := range []scan.Dialect{{Separator: ','}, s.dialect} {
			if names := splitLine(text, d); len(names) == s.width {
				return header{index: i, names: names, isDerived: true}.preferKnown(s, plain)
			}
		}
	}
	if directivePattern.MatchString(r.Raw) && len(plain.names) == s.width+1 {
		return header{index: i, names: plain.names[1:], isDerived: true, isDeclared: true}
	}
	if names := s.expandVectorNames(text); len(names) == s.width {
		return header{index: i, names: names, isDerived: true}
	}
	if s.width > 1 && (isAligned || hasMarker) && (len(plain.names) != s.width || len(s.known) > 0) {
		for _, d := range []scan.Dialect{{Separator: ' ', AllowsSingleSpace: true}, {Separator: '\t'}, {Separator: ','}, {Separator: ' '}} {
			splits = append(splits, splitLine(text, d))
		}
		splits = append(splits, s.splitAtDataColumns(r), joinQualifiers(text, false), joinQualifiers(text, true))
	}
	best, bestScore := plain, -1
	for k, names := range splits {
		fits := len(names) == s.width || k < plainCount && s.hasDataWidth(names)
		if !fits {
			continue
		}
		if score := s.countKnownNames(names); score > bestScore {
			best, bestScore = header{index: i, names: names, isDerived: k >= plainCount}, score
		}
	}
	return best
}

// preferKnown returns h, unless other has more known names.
func (h header) preferKnown(s *sample, other header) header {
	if s.countKnownNames(other.names) > s.countKnownNames(h.names) {
		return other
	}
	return h
}

// removeMarker returns the cells of row i without a leading comment marker, or nil if
// it has none. In a delimited file, "#" and "% fat" are names unless other lines are marked too.
func (s *sample) removeMarker(i int) []string {
	r := s.rows[i]
	first := r.Cells[0]
	name := strings.TrimLeft(strings.TrimLeft(first, headerMarkers), " ")
	isOtherLineMarked := i > 0 && s.rows[i-1].Raw[0] == r.Raw[0]
	switch {
	case name == first || r.Raw[0] == '"':
	case name == "":
		if len(r.Cells) > s.width {
			return r.Cells[1:]
		}
	case isOtherLineMarked || strings.HasPrefix(first, "# ") || s.dialect.Separator == ' ' || first[0] == '!' || strings.HasPrefix(first, "//"):
		return slices.Concat([]string{name}, r.Cells[1:])
	}
	return nil
}

func splitLine(text string, d scan.Dialect) []string {
	rows, _ := scan.SampleRows([]byte(text+"\n"), 1, d)
	if len(rows) != 1 {
		return nil
	}
	return rows[0].Cells
}

// splitQuotedNames returns the names of a list such as KEY = "a", "b" or ("a" "b").
// The list continues on the following rows that hold one quoted name each.
func (s *sample) splitQuotedNames(text string, i int) (names []string) {
	if !strings.Contains(text, `"`) || !quotedListPattern.MatchString(text) {
		return nil
	}
	for _, r := range s.rows[i+1:] {
		if len(r.Cells) > 1 || !r.IsQuoted || s.width == 1 {
			break
		}
		text += r.Raw
	}
	for _, match := range quotedNamePattern.FindAllStringSubmatch(text, -1) {
		names = append(names, spelling.Normalize(match[1]))
	}
	return names
}

// splitAtDataColumns cuts a row where the cells of fixed-width data all start, or all end.
func (s *sample) splitAtDataColumns(r scan.Row) []string {
	line := []rune(strings.Repeat(" ", r.Indent) + r.Raw)
	for i := r.Indent; i < len(line) && strings.ContainsRune(headerMarkers, line[i]); i++ {
		line[i] = ' '
	}
	const maxRows = 4
	for side := range 2 { // 0 is the start of a cell, and 1 its end
		var cuts []int
		isFixed := s.dialect.Separator == ' ' && len(s.dataRows) > 1
		for k, data := range s.dataRows[:min(len(s.dataRows), maxRows)] {
			var offsets []int
			for _, span := range wordPattern.FindAllStringIndex(data.Raw, -1) {
				offsets = append(offsets, data.Indent+span[side])
			}
			// The first start and the last end separate nothing.
			offsets = offsets[1-side : len(offsets)-side]
			isFixed, cuts = isFixed && strings.Contains(data.Raw, "  ") && (k == 0 || slices.Equal(cuts, offsets)), offsets
		}
		if !isFixed || slices.ContainsFunc(cuts, func(cut int) bool { return cut >= len(line) || line[cut-1+side] != ' ' || line[cut-side] == ' ' }) {
			continue
		}
		var names []string
		start := 0
		for _, cut := range append(cuts, len(line)) {
			names, start = append(names, spelling.Normalize(strings.TrimSpace(string(line[start:cut])))), cut
		}
		return names
	}
	return nil
}

// joinQualifiers splits text at whitespace, but keeps qualifiers such as "(K)" and
// "@ t=0" with the name before them. If allowsPhrases is set, a name also continues
// across single spaces until it has a qualifier.
func joinQualifiers(text string, allowsPhrases bool) (names []string) {
	end, isQualified, isOpen := 0, false, false
	for _, span := range wordPattern.FindAllStringIndex(text, -1) {
		word, gap := text[span[0]:span[1]], text[end:span[0]]
		isQualifier := word[0] == '(' || word[0] == '[' || word == "@" || strings.Contains(word, "=")
		if len(names) > 0 && (isQualifier || isOpen || allowsPhrases && !isQualified && gap == " ") {
			names[len(names)-1] += " " + word
		} else {
			names = append(names, word)
		}
		end, isQualified, isOpen = span[1], isQualifier, word == "@" || allowsPhrases && strings.HasSuffix(word, ",")
	}
	return names
}

// nameClockColumn adds a name for the time of day, if whitespace splits each timestamp
// into two cells that have one name between them.
func (s *sample) nameClockColumn(text string) []string {
	cells := s.dataRows[0].Cells
	for i := 1; i < len(cells) && s.dialect.Separator == ' '; i++ {
		if !strings.Contains(cells[i], ":") {
			continue
		}
		if t, ok := cell.ParseTimestamp(cells[i-1] + " " + cells[i]); ok && t.HasDate {
			if names := splitLine(text, s.dialect); len(names) == s.width-1 {
				return slices.Insert(names, i, names[i-1]+" time")
			}
		}
	}
	return nil
}

// vectorCellPattern matches an innermost vector or a scalar.
var vectorCellPattern = regexp.MustCompile(`\([^()]*\)|[^\s(),]+`)

// expandVectorNames gives each component of a vector a name: "force(a b)" above
// ((1 2 3) (4 5 6)) becomes force_a_x to force_b_z.
func (s *sample) expandVectorNames(text string) (names []string) {
	if !s.dialect.HasVectors {
		return nil
	}
	var stems []string
	for _, word := range wordPattern.FindAllString(text, -1) {
		word = strings.TrimSuffix(word, ",")
		group, members, _ := strings.Cut(word, "(")
		if !strings.Contains(members, " ") {
			stems = append(stems, word)
			continue
		}
		for member := range strings.FieldsFuncSeq(members, func(r rune) bool { return strings.ContainsRune(" (),", r) }) {
			stems = append(stems, strings.TrimPrefix(group+"_"+member, "_"))
		}
	}
	vectors := vectorCellPattern.FindAllString(s.dataRows[0].Raw, -1)
	if len(vectors) != len(stems) {
		return nil
	}
	for i, vector := range vectors {
		size := len(splitLine(vector, s.dialect))
		for k := range size {
			switch size {
			case 1:
				names = append(names, stems[i])
			case 3:
				names = append(names, stems[i]+"_"+"xyz"[k:k+1])
			default:
				names = append(names, stems[i]+"_"+strconv.Itoa(k+1))
			}
		}
	}
	return names
}

var (
	// numberedNamePattern matches "Column 2: name" and `s1 legend "name"`; its groups
	// are the keyword, the number and the name.
	numberedNamePattern = regexp.MustCompile(`^([A-Za-z]*) ?\[?(\d+)[\].:)]?\s+(?:[-:=]\s+|\w+\s+")?([^"]+)"?$`)
	// declaredNamePattern matches "@ATTRIBUTE name type"; its groups are the keyword and the name.
	declaredNamePattern = regexp.MustCompile(`^([A-Za-z]+):?\s+('[^']+'|"[^"]+"|[^\s:=]+)(?:\s|$)`)
)

// findNameList finds a header that declares one column on each marked line, all with
// the same keyword. A list that is numbered may omit the first column, the abscissa.
func (s *sample) findNameList(preamble []scan.Row) (best header, ok bool) {
	type listKey struct {
		keyword    string
		isNumbered bool
	}
	lists := map[listKey]header{}
	for i, r := range preamble {
		text := strings.TrimSpace(strings.TrimLeft(r.Raw, headerMarkers))
		if text == r.Raw || s.isTyped || s.width < 2 {
			continue
		}
		var key listKey
		var name string
		if match := numberedNamePattern.FindStringSubmatch(text); match != nil {
			key, name = listKey{strings.ToLower(match[1]), true}, match[3]
		} else if match := declaredNamePattern.FindStringSubmatch(text); match != nil {
			key, name = listKey{strings.ToLower(match[1]), false}, strings.Trim(match[2], `'"`)
		} else {
			continue
		}
		lists[key] = header{index: i, names: append(lists[key].names, spelling.Normalize(name)), isDerived: true}
	}
	for key, list := range lists {
		if key.isNumbered && len(list.names) == s.width-1 && key.keyword != "" {
			list.names = slices.Concat([]string{"1"}, list.names)
		}
		if len(list.names) == s.width && checkNames(list.names) == nil && (!ok || list.index > best.index) {
			best, ok = list, true
		}
	}
	return best, ok
}

// mergeGroupRow completes a header from the row above it, whose cells each span the
// columns up to the next. It fills empty names and, if names repeat, prefixes their groups.
func (s *sample) mergeGroupRow(h header) (names []string, isMerged bool) {
	if h.index == 0 || h.isDerived || s.rows[h.index].FollowsBlank || s.dialect.Separator == ' ' {
		return h.names, false
	}
	groups := s.rows[h.index-1].Cells
	if _, filledCount := s.countClasses(groups); filledCount < 2 || len(groups) != len(h.names) {
		return h.names, false
	}
	hasDuplicates := checkNames(slices.DeleteFunc(slices.Clone(h.names), func(name string) bool { return name == "" })) != nil
	names = slices.Clone(h.names)
	group := ""
	for i, name := range names {
		switch group = cmp.Or(groups[i], group); {
		case name == "" && i < s.width && s.isUsed[i]:
			names[i] = groups[i]
		case name != "" && name != group && hasDuplicates:
			names[i] = strings.TrimSpace(group + " " + name)
		}
	}
	return names, !slices.Equal(names, h.names)
}
