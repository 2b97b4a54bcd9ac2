package spelling

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/molf-nn/molf/internal/spelling/spellingtest"
)

func TestTextMatcherFindsNearestLevel(t *testing.T) {
	levels := []string{"7", "8.0", "AA", "Aa", "Inc.", "NA", "red", "red ", "Việt", "İzmir", "οδος", "ガス"}
	m := NewTextMatcher(levels, []string{"not asked"}, []string{"NULL"})
	for text, expected := range map[string]string{
		"7.0": "7", "8": "8.0", "８．０": "8.0", "Aa.": "Aa", "aa": "AA", "INC": "Inc.", " NA": "NA", "red ": "red ", "red  ": "red",
		"r\u200bED。": "red", "VIÊ\u0323T": "Việt", "izmir": "İzmir", "ΟΔΟΣ": "οδος", "ｶﾞｽ": "ガス",
		"": "missing", "\u00a0": "missing", "not\tasked ": "missing", "N/A": "missing", " #DIV/0!": "missing",
		"07": "unknown", "7.00": "unknown", "Viet": "unknown", "r ed": "unknown", "Not asked": "unknown", "NULL": "unknown", "#tag!": "unknown",
	} {
		actual := "missing"
		if value := m.FindValue(text); value == Unknown {
			actual = "unknown"
		} else if !math.IsNaN(value) {
			actual = levels[int(value)]
		}
		if actual != expected {
			t.Errorf("%q is %q, expected %q", text, actual, expected)
		}
	}
}

func TestTableScansEveryFoldedRune(t *testing.T) {
	for r := range unicode.MaxRune {
		if unicode.IsGraphic(r) && (r > lastFoldedRune || !mayBeFolded(r)) && substituteAll(string(r))[Lowered] != string(r) {
			t.Errorf("%U is folded, but BuildTable skips it", r)
		}
	}
}

// findInTable follows the documentation of Table.
func findInTable(table *Table, matcher int, text string) float64 {
	for p := range Pass(PassCount) {
		if p == Narrowed && utf8.RuneCountInString(text) > 4 && text[0] == '#' && strings.ContainsAny(text[len(text)-1:], "!?") &&
			!strings.ContainsAny(text, string(table.NonErrorCharacters)) {
			return math.NaN()
		}
		for _, s := range table.Substitutions[p] {
			text = strings.ReplaceAll(text, s.From, s.To)
		}
		switch p {
		case Cleaned:
			text = strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r == ' ' }), " ")
		case Narrowed:
			text = strings.TrimRight(text, ".")
		}
		if i := slices.IndexFunc(table.Keys[matcher][p], func(k Key) bool { return k.Text == text }); i >= 0 {
			return table.Keys[matcher][p][i].Value
		}
	}
	return Unknown
}

func TestTableAndRulesAgreeWithMatcher(t *testing.T) {
	declared := []string{"not asked"}
	matchers := []*Matcher{NewTextMatcher(spellingtest.Levels, declared, nil), NewBooleanMatcher(declared)}
	table := BuildTable(matchers)
	for i, bases := range [][]string{spellingtest.ListTextBases(), spellingtest.ListBooleanBases()} {
		rules := table.ListRules(i)
		var patterns []*regexp.Regexp
		for _, rule := range rules {
			patterns = append(patterns, regexp.MustCompile("^(?:"+rule.Pattern+")$"))
		}
		for _, text := range spellingtest.GenerateSpellings(bases, 10000, 1) {
			expected, byRules := matchers[i].FindValue(text), float64(Unknown)
			if k := slices.IndexFunc(patterns, func(p *regexp.Regexp) bool { return p.MatchString(text) }); k >= 0 {
				byRules = rules[k].Value
			}
			if byTable := findInTable(table, i, text); cmp.Compare(byTable, expected) != 0 || cmp.Compare(byRules, expected) != 0 {
				t.Errorf("%+q is %v by the table and %v by the rules, expected %v", text, byTable, byRules, expected)
			}
		}
	}
}

func BenchmarkBuildTable(b *testing.B) {
	for b.Loop() {
		BuildTable([]*Matcher{NewTextMatcher(spellingtest.Levels, nil, nil)})
	}
}
