// Package spellingtest generates spellings of labels for differential tests.
package spellingtest

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
	"golang.org/x/text/width"

	"github.com/molf-nn/molf/internal/missing"
)

// Levels are sorted categories in several scripts. Some differ only in letter case, in
// a trailing period or in a zero fraction, and some resemble a missing value or a formula.
var Levels = []string{
	"#tag!", "1", "1.10", "8.0", "=A1*?", "AA", "Aa", "Crème brûlée", "Inc.", "NA", "Straße", "Việt", "aa", "mild steel", "none", "x .",
	"İzmir", "Οδός", "Сталь", "ガス", "温度", "강철", "🌡",
}

// ListTextBases returns Levels, the spellings of a missing value, and texts that are neither.
func ListTextBases() []string {
	return slices.Concat(Levels, Levels, missing.Spellings, []string{
		"", ".", "1.0", "01", "1.1", "8", "8.00", "Creme brulee", "mildsteel", "Viêt", "Viê\u0323t", "STRASSE", "izmir", "x", "=A1", "강처",
		"#DIV/0!", "#WERT!", "#ЗНАЧ!", "#сталь!", "#!", "#A B C!", "not asked",
	})
}

// ListBooleanBases returns the spellings of a Boolean and of a missing number, and texts that are neither.
func ListBooleanBases() []string {
	booleans := slices.Sorted(maps.Keys(missing.BooleanSpellings))
	return slices.Concat(booleans, booleans, missing.NonTextSpellings, []string{"", "NA", "<NA>", "#NUM!", "not asked", "2", "yess", "y es"})
}

var (
	spaces     = []string{" ", "  ", "\t", "\n", "\u00a0", "\u2003", "\u3000", " \u200b "}
	invisibles = []string{"\ufeff", "\u200b", "\x01", "\x1f", "\u009f"}
)

// GenerateSpellings returns each of bases, and then count variants of them with up to three random changes.
func GenerateSpellings(bases []string, count int, seed uint64) []string {
	random := rand.New(rand.NewPCG(seed, 0))
	choose := func(texts []string) string { return texts[random.IntN(len(texts))] }
	insert := func(text, inserted string) string {
		runes := []rune(text)
		index := random.IntN(len(runes) + 1)
		return string(runes[:index]) + inserted + string(runes[index:])
	}
	changes := []func(string) string{
		strings.ToUpper, strings.ToLower, norm.NFD.String, width.Widen.String, width.Narrow.String,
		func(text string) string {
			return strings.Map(func(r rune) rune { return unicode.To(random.IntN(2), r) }, text)
		},
		func(text string) string { return choose(spaces) + text },
		func(text string) string { return text + choose(spaces) },
		func(text string) string { return strings.ReplaceAll(text, " ", choose(spaces)) },
		func(text string) string { return insert(text, choose(invisibles)) },
		func(text string) string { return text + choose([]string{".", "...", "。", ".0"}) },
		func(text string) string { return insert(text, choose([]string{" ", ".", "e", "\u0301"})) },
	}
	texts := slices.Clone(bases)
	for range count {
		text := choose(bases)
		for range 1 + random.IntN(3) {
			text = changes[random.IntN(len(changes))](text)
		}
		texts = append(texts, text)
	}
	return texts
}
