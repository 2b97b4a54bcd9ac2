package cell

import (
	"regexp"
	"strings"
	"unicode"
)

// SIPrefixExponents maps the prefixes that may follow a number, as in 4.7k, to powers of ten.
var SIPrefixExponents = map[string]int{"p": -12, "n": -9, "u": -6, "µ": -6, "μ": -6, "m": -3, "k": 3, "K": 3, "M": 6, "Meg": 6, "G": 9}

// unitSymbols are the symbols that take an SI prefix.
const unitSymbols = `m|g|s|A|K|mol|cd|Hz|N|Nm|Pa|J|W|Wh|Ah|VA|VAr|V|C|F|Ω|[Oo]hm|S|T|H|L|l|eV|bar|rad`

var prefixedSymbol = regexp.MustCompile(`^(?:` + unitSymbols + `)$`)

// unitTerm matches one factor of a unit: a symbol or a name, with a prefix and an exponent.
var unitTerm = regexp.MustCompile(`^(?:[pnuµμmcdhkMG]?(?:` + unitSymbols + `)` +
	`|(?i:(?:milli|micro|kilo|mega|centi)?(?:sec|second|minute|hour|hr|day|year|yr|volt|amp|ampere|watt|ohm|meter|metre|gram|newton|pascal|joule|liter|litre|` +
	`hertz|kelvin|celsius|degree|deg|percent|pct|count|strain|inch|inche|knot|lb|ton|tonne)s?` +
	`|deg[CFK]|kg|mm|cm|min|h|ft|in|lbf|oz|psi[ag]?|ksi|atm|torr|mmhg|rpm|pp[mbt]|db[ma]?|mph|kph|gpm|cfm|gal|hp|btu|kcal|lux|ntu|usd|eur|gbp|a\.u\.))` +
	`(?:\^?-?[1-4]|[²³])?$`)

// IsUnit reports whether text is recognizable as a unit of measurement.
func IsUnit(text string) bool {
	if text != TrimUnit(text) || strings.ContainsAny(text, "°$€£") && len(text) <= 12 || text == "%" {
		return true
	}
	terms := strings.FieldsFunc(strings.TrimPrefix(text, "1/"), func(r rune) bool { return strings.ContainsRune("/*· ", r) })
	for _, term := range terms {
		if !unitTerm.MatchString(term) {
			return false
		}
	}
	return len(terms) > 0
}

// TrimUnit removes the brackets around a unit. A dash, which marks a dimensionless
// quantity, gives the empty string.
func TrimUnit(text string) string {
	if n := len(text); n >= 2 && (text[0] == '[' && text[n-1] == ']' || text[0] == '(' && text[n-1] == ')') {
		text = strings.TrimSpace(text[1 : n-1])
	}
	if text == "-" {
		return ""
	}
	return text
}

// DifferInSIPrefix reports whether two texts that are equal but for letter case hold
// different SI prefixes, as "P (mW)" and "P (MW)" do. "Max" and "max" do not.
func DifferInSIPrefix(a, b string) bool {
	isDelimiter := func(r rune) bool { return !unicode.IsLetter(r) }
	wordsA, wordsB := strings.FieldsFunc(a, isDelimiter), strings.FieldsFunc(b, isDelimiter)
	for i := range min(len(wordsA), len(wordsB)) {
		x, y := wordsA[i], wordsB[i]
		if x[0] != y[0] && strings.IndexByte("mMpP", x[0]) >= 0 && x[1:] == y[1:] && prefixedSymbol.MatchString(x[1:]) && x != "pH" && y != "pH" {
			return true
		}
	}
	return false
}
