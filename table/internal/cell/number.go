package cell

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"
)

// powersOfTen holds the powers that are exact in float64.
var powersOfTen = [...]float64{
	1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11,
	1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22,
}

// powersOfFive holds the powers that fit in uint64.
var powersOfFive = func() (powers [28]uint64) {
	powers[0] = 1
	for k := 1; k < len(powers); k++ {
		powers[k] = 5 * powers[k-1]
	}
	return powers
}()

// ScanDecimal parses a finite number at data[start:] with the given decimal mark.
// It returns the nearest float64 and the end offset.
func ScanDecimal(data []byte, start int, mark byte) (value float64, end int, ok bool) {
	i := start
	var sign uint64
	if i < len(data) {
		// Branchless, because signs are unpredictable.
		if data[i] == '-' {
			sign = 1
		}
		i += int(sign)
	}
	first := i
	var mantissa uint64
	for ; i < len(data) && IsDigit(data[i]); i++ {
		mantissa = 10*mantissa + uint64(data[i]-'0')
	}
	digits, exponent := i-first, 0
	if i < len(data) && data[i] == mark {
		fraction := i + 1
		mantissa, i = scanDigits(data, fraction, mantissa)
		exponent = fraction - i
		digits -= exponent
	}
	if digits == 0 {
		return 0, start, false
	}
	if i+1 < len(data) && data[i]|0x20 == 'e' {
		var power int
		if power, i, ok = scanExponent(data, i+1); !ok {
			return 0, start, false
		}
		exponent += power
	}
	switch {
	case digits > 19 && countSignificantDigits(data[first:i], digits) > 19:
		return parseWithStrconv(data[start:i], mark, i)
	case mantissa < 1<<53 && exponent <= 0 && -exponent < len(powersOfTen):
		value = float64(int64(mantissa)) / powersOfTen[-exponent]
	case mantissa < 1<<53 && exponent > 0 && exponent < len(powersOfTen):
		value = float64(int64(mantissa)) * powersOfTen[exponent]
	case mantissa > 0 && exponent <= 0 && -exponent < len(powersOfFive):
		value = divideByPowerOfTen(mantissa, -exponent)
	default:
		return parseWithStrconv(data[start:i], mark, i)
	}
	return math.Float64frombits(math.Float64bits(value) | sign<<63), i, true
}

// scanDigits appends the digits at data[i:] to mantissa, up to eight at a time.
func scanDigits(data []byte, i int, mantissa uint64) (uint64, int) {
	const ones = 0x0101010101010101
	for i+8 <= len(data) {
		word := binary.LittleEndian.Uint64(data[i:]) ^ '0'*ones
		// Digits are now 0 to 9, the only bytes that 0x76 does not carry into the top bit.
		count := bits.TrailingZeros64((word|(word+0x76*ones))&(0x80*ones)) / 8
		word <<= 64 - 8*uint(count)
		word = (word * (10<<8 + 1) >> 8) & 0x00ff00ff00ff00ff
		word = (word * (100<<16 + 1) >> 16) & 0x0000ffff0000ffff
		mantissa = mantissa*(powersOfFive[count]<<count) + word*(10000<<32+1)>>32
		if i += count; count < 8 {
			return mantissa, i
		}
	}
	for ; i < len(data) && IsDigit(data[i]); i++ {
		mantissa = 10*mantissa + uint64(data[i]-'0')
	}
	return mantissa, i
}

func scanExponent[Text []byte | string](data Text, i int) (exponent, end int, ok bool) {
	negative := data[i] == '-'
	if negative || data[i] == '+' {
		i++
	}
	for ; i < len(data) && IsDigit(data[i]); i++ {
		exponent, ok = min(10*exponent+int(data[i]-'0'), 1<<24), true
	}
	if negative {
		exponent = -exponent
	}
	return exponent, i, ok
}

// countSignificantDigits returns digits less the number of leading zeros.
func countSignificantDigits(number []byte, digits int) int {
	for _, b := range number {
		if b == '0' {
			digits--
		} else if IsDigit(b) {
			break
		}
	}
	return digits
}

// divideByPowerOfTen returns m/10ᵏ = m/5ᵏ·2⁻ᵏ, correctly rounded: the quotient has
// at least 62 bits, and its last one records whether there was a remainder.
func divideByPowerOfTen(m uint64, k int) float64 {
	up, down := bits.LeadingZeros64(m), bits.LeadingZeros64(powersOfFive[k])
	m <<= up
	quotient, remainder := bits.Div64(m>>2, m<<62, powersOfFive[k]<<down)
	if remainder != 0 {
		quotient |= 1
	}
	return float64(int64(quotient)) * math.Float64frombits(uint64(1023-62-up+down-k)<<52)
}

func parseWithStrconv(number []byte, mark byte, end int) (float64, int, bool) {
	value, err := strconv.ParseFloat(strings.Replace(string(number), string(rune(mark)), ".", 1), 64)
	return value, end, err == nil
}

// Numeral is a formatted number, with its grouping, currency, unit or percent sign.
type Numeral struct {
	PointValue, CommaValue float64 // the value under each decimal mark, or NaN if invalid
	Unit                   string
	IsUnitAttached         bool // the unit follows without a space, as in a code such as 4WD
	IsPercent              bool
}

// IsAmbiguous reports whether the value depends on the decimal mark, as that of 1,234 does.
func (n Numeral) IsAmbiguous() bool {
	return n.PointValue != n.CommaValue && !math.IsNaN(n.PointValue) && !math.IsNaN(n.CommaValue)
}

// GetDefaultValue returns PointValue if it is valid, and otherwise CommaValue.
func (n Numeral) GetDefaultValue() float64 {
	if math.IsNaN(n.PointValue) {
		return n.CommaValue
	}
	return n.PointValue
}

var asciiSigns = strings.NewReplacer("−", "-", "–", "-", "’", "'")

// ParseNumeral parses a normalized cell such as -1.5e3, 1 234,5, ($1,200), 12% or 3.5 kg.
func ParseNumeral(text string) (n Numeral, ok bool) {
	if strings.IndexFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }) >= 0 {
		text = asciiSigns.Replace(width.Fold.String(text))
	}
	minusCount := 0
	if len(text) > 2 && text[0] == '(' && text[len(text)-1] == ')' {
		text, minusCount = strings.TrimSpace(text[1:len(text)-1]), 1
	}
	cutSign := func() {
		if rest, found := strings.CutPrefix(text, "-"); found {
			text = rest
			minusCount++
		} else {
			text = strings.TrimPrefix(text, "+")
		}
	}
	cutSign()
	if size := GetCurrencyLength(text); size > 0 {
		n.Unit, text = text[:size], strings.TrimLeft(text[size:], " ")
		cutSign()
	}
	if strings.EqualFold(text, "inf") || strings.EqualFold(text, "infinity") || text == "∞" {
		return Numeral{PointValue: math.Inf(1), CommaValue: math.Inf(1)}, true
	}
	digitText, exponent, suffix := splitNumeral(text)
	if digitText == "" {
		return n, false
	}
	switch unit := strings.TrimLeft(suffix, " "); {
	case unit == "":
	case suffix == "-":
		minusCount++
	case n.Unit != "":
		return n, false
	case unit == "%":
		exponent, n.IsPercent = exponent-2, true
	default:
		n.Unit, n.IsUnitAttached = unit, unit == suffix
		if !isValidSuffix(unit, n.IsUnitAttached) {
			return n, false
		}
	}
	n.PointValue, n.CommaValue = parseDigits(digitText, '.', exponent), parseDigits(digitText, ',', exponent)
	if minusCount == 1 {
		n.PointValue, n.CommaValue = -n.PointValue, -n.CommaValue
	}
	return n, minusCount <= 1 && (!math.IsNaN(n.PointValue) || !math.IsNaN(n.CommaValue))
}

// splitNumeral splits text into digits with their marks, an exponent and a suffix.
func splitNumeral(text string) (digitText string, exponent int, suffix string) {
	i := 0
	for ; i < len(text); i++ {
		b := text[i]
		groups := (b == ' ' || b == '\'') && i+1 < len(text) && IsDigit(text[i+1])
		if !IsDigit(b) && b != '.' && b != ',' && !groups {
			break
		}
	}
	// Fortran writes 1.5D+03.
	if i+1 < len(text) && (text[i]|0x20 == 'e' || (text[i]|0x20 == 'd' && strings.Contains(text[:i], "."))) {
		if power, end, ok := scanExponent(text, i+1); ok {
			return text[:i], power, text[end:]
		}
	}
	return text[:i], 0, text[i:]
}

func isCurrency(r rune) bool { return unicode.Is(unicode.Sc, r) }

// GetCurrencyLength returns the byte length of a leading $, R$ or EUR, or 0.
func GetCurrencyLength(text string) int {
	letters := len(text) - len(strings.TrimLeft(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZ"))
	if r, size := utf8.DecodeRuneInString(text[letters:]); isCurrency(r) && letters <= 2 {
		return letters + size
	}
	if letters == 3 && strings.HasPrefix(text[3:], " ") && strings.Contains("AUD CAD CHF CNY DKK EUR GBP INR JPY NOK PLN SEK USD", text[:3]) {
		return letters
	}
	return 0
}

func isValidSuffix(text string, attached bool) bool {
	const maxLength = 12
	first, _ := utf8.DecodeRuneInString(text)
	if len(text) > maxLength || strings.ContainsAny(text, " ,;|") || (attached && strings.ContainsAny(text, "0123456789")) {
		return false
	}
	return unicode.IsLetter(first) || isCurrency(first) || unicode.Is(unicode.So, first)
}

// parseDigits returns digitText·10^exponent under a decimal mark, or NaN.
func parseDigits(digitText string, mark byte, exponent int) float64 {
	isComplete, fraction, _ := strings.Cut(digitText, string(rune(mark)))
	if i := strings.IndexAny(isComplete, ".,' "); i >= 0 {
		groups := strings.Split(isComplete, isComplete[i:i+1])
		if !isThousandsGrouping(groups) {
			return math.NaN()
		}
		isComplete = strings.Join(groups, "")
	}
	number := isComplete + "." + fraction
	if exponent != 0 {
		number += "e" + strconv.Itoa(exponent)
	}
	if strings.ContainsAny(isComplete, ".,' ") || strings.ContainsAny(fraction, ".,' ") || isComplete+fraction == "" {
		return math.NaN()
	}
	value, _ := strconv.ParseFloat(number, 64) // Overflow gives infinity.
	return value
}

// isThousandsGrouping accepts the groups of 1,234,567 and of the Indian 12,34,567.
func isThousandsGrouping(groups []string) bool {
	first, last := groups[0], groups[len(groups)-1]
	if first == "" || first[0] == '0' || len(first) > 3 || len(last) != 3 {
		return false
	}
	for _, group := range groups[1 : len(groups)-1] {
		if len(group) != len(groups[1]) || len(group) < max(2, len(first)) || len(group) > 3 {
			return false
		}
	}
	return true
}

// IsCode reports whether text is an integer that float64 cannot reproduce: it has a
// leading zero, as 007 does, or more than 15 digits.
func IsCode(text []byte) bool {
	return len(text) > 1 && (text[0] == '0' || len(text) > 15) && !slices.ContainsFunc(text, func(b byte) bool { return !IsDigit(b) })
}

// HasPaddedFraction reports whether text is like 1.10, which float64 cannot tell from
// 1.1. An integer written as 1.0 does not count.
func HasPaddedFraction(text []byte) bool {
	trimmed := bytes.TrimRight(text, "0")
	return len(trimmed) < len(text) && bytes.IndexByte(trimmed[:max(0, len(trimmed)-1)], '.') >= 0 && !bytes.ContainsAny(text, "eE")
}
