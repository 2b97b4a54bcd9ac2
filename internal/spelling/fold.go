// Package spelling maps the text of a cell to a category, a Boolean or a missing value.
// The table reader, a model and its exports all use it, so they accept the same spellings.
package spelling

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
	"golang.org/x/text/width"
)

// Pass is a stage of matching. Each pass folds the text of the previous one, and looks up
// the result. So a difference is significant only between labels that differ in no other way.
type Pass int

// The passes, in order.
const (
	// Exact leaves the text unchanged.
	Exact Pass = iota
	// Cleaned removes invisible characters, decomposes accents, and trims and collapses white space.
	Cleaned
	// Narrowed folds character width, and removes trailing periods.
	Narrowed
	// Lowered folds letter case.
	Lowered

	PassCount = 4
)

// Normalize collapses whitespace, removes invisible characters and applies Unicode NFC.
func Normalize(text string) string {
	for i := range len(text) {
		if b := text[i]; b < ' ' || b > '~' || (b == ' ' && (i == 0 || i == len(text)-1 || text[i-1] == ' ')) {
			return norm.NFC.String(strings.Join(strings.Fields(strings.Map(cleanRune, text)), " "))
		}
	}
	return text
}

// cleanRune returns a space for white space, and −1 for an invisible character.
func cleanRune(r rune) rune {
	switch {
	case unicode.IsSpace(r):
		return ' '
	case r == '\ufeff' || r == '\u200b' || unicode.IsControl(r):
		return -1
	}
	return r
}

// dottedI is the lower case of İ after decomposition. The Lowered pass replaces it with i.
const dottedI = "i\u0307"

// substituteCharacters returns text after the substitutions of the pass, without its trimming.
func (p Pass) substituteCharacters(text string) string {
	switch {
	case p == Cleaned:
		return norm.NFD.String(strings.Map(cleanRune, text))
	case p == Narrowed && utf8.RuneCountInString(text) < len(text):
		return strings.ReplaceAll(width.Fold.String(text), "。", ".")
	case p == Lowered:
		return strings.ReplaceAll(strings.ReplaceAll(strings.ToLower(text), "ς", "σ"), dottedI, "i")
	}
	return text
}

// foldText applies the pass to the result of the previous one.
func (p Pass) foldText(text string) string {
	switch p {
	case Cleaned:
		return norm.NFD.String(Normalize(text))
	case Narrowed:
		return strings.TrimRight(p.substituteCharacters(text), ".")
	}
	return p.substituteCharacters(text)
}

// listForms returns text after each pass.
func listForms(text string) (forms [PassCount]string) {
	for p := range Pass(PassCount) {
		text = p.foldText(text)
		forms[p] = text
	}
	return forms
}
