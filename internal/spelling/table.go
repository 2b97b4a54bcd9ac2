package spelling

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
	"golang.org/x/text/width"
)

// Table holds matchers as plain data, for exports that have no Unicode library. To match a text:
//
//  1. Look it up in the Exact keys.
//  2. Apply the Cleaned substitutions, trim and collapse spaces, and look it up.
//  3. It is missing if it has five or more characters, starts with #, ends with ! or ?, and has none of NonErrorCharacters.
//  4. Apply the Narrowed substitutions, remove trailing periods, and look it up.
//  5. Apply the Lowered substitutions, and look it up.
//
// Substitutions lists only the characters that can occur in a spelling of a key.
type Table struct {
	// Keys is indexed by matcher and pass.
	Keys [][PassCount][]Key
	// Substitutions apply in order, each to every occurrence.
	Substitutions [PassCount][]Substitution
	// NonErrorCharacters holds the space, and the lower-case letters of the keys and up to lastCyrillicRune.
	NonErrorCharacters []rune

	// sources maps a text to the characters that become it after the substitutions up to a pass.
	sources [PassCount]map[string][]rune
}

// Substitution replaces From, which is not empty, with To.
type Substitution struct{ From, To string }

const (
	// lastFoldedRune ends the last Unicode block that any pass changes.
	lastFoldedRune = 0x2FA1F
	// lastCyrillicRune ends the Latin, Greek and Cyrillic letters, the scripts of spreadsheets' error values.
	lastCyrillicRune = 'џ'
)

// BuildTable returns the table of matchers, none of which is from NewLevelMatcher.
func BuildTable(matchers []*Matcher) *Table {
	t := &Table{Keys: make([][PassCount][]Key, len(matchers)), NonErrorCharacters: []rune{' '}}
	var keyTexts strings.Builder
	for i, m := range matchers {
		for p := range Pass(PassCount) {
			t.Keys[i][p] = m.ListKeys(p)
			for _, key := range t.Keys[i][p] {
				keyTexts.WriteString(key.Text + " ")
			}
		}
	}
	t.addCharacters(substituteAll(keyTexts.String() + " .")[Lowered])
	t.addMarkOrders(Cleaned.substituteCharacters(keyTexts.String()))
	t.Substitutions[Lowered] = append(t.Substitutions[Lowered], Substitution{dottedI, "i"})
	return t
}

// substituteAll returns text after the substitutions up to each pass.
func substituteAll(text string) (forms [PassCount]string) {
	for p := range Pass(PassCount) {
		text = p.substituteCharacters(text)
		forms[p] = text
	}
	return forms
}

func isCombining(r rune) bool { return norm.NFD.PropertiesString(string(r)).CCC() != 0 }

func removeCombining(text string) string {
	return string(slices.DeleteFunc([]rune(text), isCombining))
}

// mayBeFolded is false only for characters that no pass changes. It is much faster than the passes.
func mayBeFolded(r rune) bool {
	return cleanRune(r) != r || unicode.ToLower(r) != r || width.LookupRune(r).Folded() != 0 || r == '。' || r == 'ς' || !norm.NFD.IsNormalString(string(r))
}

// addCharacters adds each character whose folded form can occur in foldedKeys.
func (t *Table) addCharacters(foldedKeys string) {
	alphabet := map[rune]bool{}
	for _, r := range foldedKeys {
		alphabet[r] = true
	}
	bases := removeCombining(foldedKeys)
	for p := range t.sources {
		t.sources[p] = map[string][]rune{}
	}
	for r := range rune(lastFoldedRune + 1) {
		if !mayBeFolded(r) && unicode.ToUpper(r) == r {
			continue
		}
		text := string(r)
		forms := substituteAll(text)
		isUsed := !strings.ContainsFunc(forms[Lowered], func(r rune) bool { return !alphabet[r] }) && strings.Contains(bases, removeCombining(forms[Lowered]))
		if unicode.ToUpper(r) != r && (isUsed || r <= lastCyrillicRune) {
			t.NonErrorCharacters = append(t.NonErrorCharacters, r)
		}
		for p := Cleaned; isUsed && p < PassCount; p++ {
			if forms[p] != text {
				t.sources[p][forms[p]] = append(t.sources[p][forms[p]], r)
				if forms[p-1] == text {
					t.Substitutions[p] = append(t.Substitutions[p], Substitution{text, forms[p]})
				}
			}
		}
	}
}

// maxReorderedMarks bounds the combining marks on one letter that match in any order.
const maxReorderedMarks = 4

// addMarkOrders adds substitutions that sort each run of combining marks in decomposedKeys
// into canonical order. Vietnamese keyboards, for one, write ệ as ê and a dot below.
func (t *Table) addMarkOrders(decomposedKeys string) {
	runs := strings.FieldsFunc(decomposedKeys, func(r rune) bool { return !isCombining(r) })
	slices.SortFunc(runs, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	for _, run := range slices.Compact(runs) {
		if utf8.RuneCountInString(run) > maxReorderedMarks {
			continue
		}
		for _, order := range listPermutations(run) {
			if order != run && norm.NFD.String(order) == run {
				t.Substitutions[Cleaned] = append(t.Substitutions[Cleaned], Substitution{order, run})
			}
		}
	}
}

func listPermutations(text string) (permutations []string) {
	if text == "" {
		return []string{""}
	}
	for i, r := range text {
		for _, rest := range listPermutations(text[:i] + text[i+utf8.RuneLen(r):]) {
			permutations = append(permutations, string(r)+rest)
		}
	}
	return permutations
}
