package spelling

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Rule gives a value to the texts that an RE2 pattern matches in full.
type Rule struct {
	Pattern string
	Value   float64
}

// ListRules returns a matcher's passes after Exact as patterns, for a format that cannot
// substitute characters. The first rule that matches a text gives its value.
func (t *Table) ListRules(matcher int) (rules []Rule) {
	invisible, spaces := t.sources[Cleaned][""], append([]rune{' '}, t.sources[Cleaned][" "]...)
	b := patternBuilder{Table: t, invisible: formatClass("", invisible) + "*", padding: formatClass("", slices.Concat(invisible, spaces)) + "*"}
	for b.pass = Cleaned; b.pass < PassCount; b.pass++ {
		if b.pass == Narrowed {
			letter := formatClass("^", slices.Concat(invisible, spaces, t.NonErrorCharacters))
			rules = append(rules, Rule{b.padding + "#" + b.invisible + "(?:" + letter + b.invisible + "){3,}[!?]" + b.padding, math.NaN()})
		}
		for _, key := range t.Keys[matcher][b.pass] {
			rules = append(rules, Rule{b.buildKeyPattern(key.Text), key.Value})
		}
	}
	return rules
}

// patternBuilder inverts the passes up to pass.
type patternBuilder struct {
	*Table
	pass Pass
	// invisible matches any run of invisible characters, and padding any run of those and white space.
	invisible, padding string
}

func (b patternBuilder) buildKeyPattern(key string) string {
	pattern := []string{b.padding}
	start := 0
	for i, r := range key + " " { // no character decomposes across the start of a cluster
		if i > start && !unicode.IsMark(r) && norm.NFC.PropertiesString(string(r)).BoundaryBefore() {
			pattern, start = append(pattern, b.buildClusterPattern(key[start:i])), i
		}
	}
	if b.pass >= Narrowed {
		repetition := "*"
		if strings.HasSuffix(key, " ") { // only a period keeps a space from being trimmed
			repetition = "+"
		}
		pattern = append(pattern, "(?:"+b.buildSequencePattern(".")+")"+repetition)
	}
	return strings.Join(append(pattern, b.padding), "")
}

// buildClusterPattern inverts the substitutions of several characters within a letter and its marks.
func (b patternBuilder) buildClusterPattern(cluster string) string {
	variants := []string{cluster}
	for p := b.pass; p >= Cleaned; p-- {
		// The substitutions of several characters are last.
		for _, s := range slices.Backward(b.Substitutions[p]) {
			if utf8.RuneCountInString(s.From) == 1 {
				break
			}
			for _, variant := range variants {
				if strings.Contains(variant, s.To) {
					variants = append(variants, strings.ReplaceAll(variant, s.To, s.From))
				}
			}
		}
	}
	for i, variant := range variants {
		variants[i] = b.buildSequencePattern(variant)
	}
	return joinAlternatives(variants)
}

// buildSequencePattern matches each sequence of characters whose single substitutions give text.
func (b patternBuilder) buildSequencePattern(text string) string {
	var alternatives []string
	for i, r := range text {
		end := i + utf8.RuneLen(r)
		characters, separator := b.sources[b.pass][text[:end]], b.invisible
		if i == 0 {
			characters = append([]rune{r}, characters...)
		}
		if text[:end] == " " {
			separator = b.padding
		}
		if characters != nil {
			alternatives = append(alternatives, formatClass("", characters)+separator+b.buildSequencePattern(text[end:]))
		}
	}
	return joinAlternatives(alternatives)
}

func joinAlternatives(patterns []string) string {
	if len(patterns) < 2 {
		return strings.Join(patterns, "")
	}
	return "(?:" + strings.Join(patterns, "|") + ")"
}

// formatClass returns a character class. prefix is "^" to negate it.
func formatClass(prefix string, characters []rune) string {
	characters = slices.Compact(slices.Sorted(slices.Values(characters)))
	var class strings.Builder
	for i, r := range characters {
		if 0 < i && i < len(characters)-1 && characters[i-1] == r-1 && characters[i+1] == r+1 {
			continue
		}
		if i > 0 && characters[i-1] == r-1 {
			class.WriteByte('-')
		}
		switch r {
		case 0, '-':
			fmt.Fprintf(&class, `\x%02x`, r)
		default:
			class.WriteString(regexp.QuoteMeta(string(r)))
		}
	}
	return "[" + prefix + class.String() + "]"
}
