// Package missing lists the spellings of missing values and of Booleans, so that
// the table reader, a model and its exports accept the same ones.
package missing

import (
	"slices"
	"strings"
)

// Spellings are missing values in a column of any kind. They are case-sensitive: "Na" is sodium.
var Spellings = []string{
	"?", "NA", "N/A", "n/a", "NaN", "nan", "NAN", "NULL", "null", "<NA>", "NaT", `\N`, "<missing>", "<undefined>",
	"#N/A", "#NA", "#NV", "#N/D", "#N/B",
}

// NonTextSpellings are further missing values in a column of numbers, times or
// Booleans, in any letter case. In a text column they are categories.
var NonTextSpellings = []string{
	"na", "n/a", "#n/a", "n.a.", "n.a", "nan", "-nan", "+nan", "-nan(ind)", "1.#qnan", "-1.#ind", "null", "(null)", "none", "nil",
	"missing", "unknown", "undefined", "not available", "no data", "-", "--", "---", "–", "—", ".", "..", "??",
}

// IsMissing reports whether cell is empty or one of Spellings. The first byte excludes most cells.
func IsMissing(cell string) bool {
	return cell == "" || strings.IndexByte(`?Nn<\#`, cell[0]) >= 0 && slices.Contains(Spellings, cell)
}

// IsSpreadsheetError reports whether cell is an error value such as #DIV/0!, #NAME?
// or #WERT!, which the reader treats as missing in a column of any kind.
func IsSpreadsheetError(cell string) bool {
	return len(cell) > 4 && cell[0] == '#' && strings.IndexByte("!?", cell[len(cell)-1]) >= 0 &&
		!strings.Contains(cell, " ") && cell == strings.ToUpper(cell)
}
