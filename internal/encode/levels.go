package encode

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/molf-nn/molf/internal/spelling"
)

// LevelIndex finds categories by their text.
type LevelIndex struct{ matcher *spelling.Matcher }

// NewLevelIndex indexes levels.
func NewLevelIndex(levels []string) LevelIndex { return LevelIndex{spelling.NewLevelMatcher(levels)} }

// FindLevel returns the raw value of a category in any spelling: its index, or UnknownLevel.
func (x LevelIndex) FindLevel(text string) float64 { return x.matcher.FindValue(text) }

func foldLevel(text string) string { return strings.ToLower(strings.TrimSpace(text)) }

const mergedCasePhrase = "spellings that differ only in letter case are merged"

// mergeCaseVariants sums the weights of "red", "Red" and "RED" under the most frequent
// variant. It merges nothing if case appears significant: if all variants are
// short codes (AA, Aa, aa), or any has an inner capital (AaBb, mW).
func mergeCaseVariants(levels map[string]float64) (_ map[string]float64, isMerged bool) {
	groups := map[string][]string{}
	for _, level := range slices.Sorted(maps.Keys(levels)) {
		groups[foldLevel(level)] = append(groups[foldLevel(level)], level)
	}
	for word, spellings := range groups {
		if len(spellings) > 1 {
			if slices.ContainsFunc(spellings, hasInnerCapital) {
				return levels, false
			}
			isCommonAbbreviation := len(groups) <= 3 && slices.Contains([]string{"y", "n", "no", "ok", "m", "f"}, word)
			isMerged = isMerged || isCommonAbbreviation || utf8.RuneCountInString(word) > 2
		}
	}
	if !isMerged {
		return levels, false
	}
	sums := make(map[string]float64, len(groups))
	for _, spellings := range groups {
		mostFrequent := slices.MaxFunc(spellings, func(a, b string) int { return cmp.Compare(roundTo20Bits(levels[a]), roundTo20Bits(levels[b])) })
		for _, spelling := range spellings {
			sums[mostFrequent] += levels[spelling]
		}
	}
	return sums, true
}

// MergeLevels returns a text column's categories as a fit merges them, and replaces each value, an index into levels, by its new index.
func MergeLevels(levels []string, values []float64) []string {
	counts := map[string]float64{}
	for _, v := range values {
		counts[levels[int(v)]]++
	}
	counts, _ = mergeCaseVariants(counts)
	merged := slices.Sorted(maps.Keys(counts))
	index := NewLevelIndex(merged)
	for i, v := range values {
		values[i] = index.FindLevel(levels[int(v)])
	}
	return merged
}

// hasInnerCapital reports whether text has a word that is not in lower, upper or title case.
func hasInnerCapital(text string) bool {
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(" -_/", r) }) {
		_, firstRuneSize := utf8.DecodeRuneInString(word)
		if rest := word[firstRuneSize:]; rest != strings.ToLower(rest) && word != strings.ToUpper(word) {
			return true
		}
	}
	return false
}
