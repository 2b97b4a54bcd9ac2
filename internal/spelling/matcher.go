package spelling

import (
	"maps"
	"math"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/molf-nn/molf/internal/missing"
)

// Unknown is the value of a text that a Matcher does not list.
const Unknown = -1

// Matcher maps the texts of one column to values: the index of a category, 0 or 1 for a
// Boolean, or NaN for a missing value. It is safe for concurrent use.
type Matcher struct {
	values [PassCount]map[string]float64
	// acceptsErrors makes a spreadsheet error a missing value, unless the Cleaned pass lists it.
	acceptsErrors bool
}

// NewLevelMatcher returns a matcher of categories that has no missing values.
func NewLevelMatcher(levels []string) *Matcher {
	m := &Matcher{}
	for p := range m.values {
		m.values[p] = make(map[string]float64, len(levels))
	}
	for i, level := range levels {
		for p, form := range listForms(level) {
			m.addDefault(Pass(p), form, float64(i))
		}
	}
	for i, level := range levels {
		m.addDefault(Lowered, toggleZeroFraction(listForms(level)[Lowered]), float64(i))
	}
	return m
}

// NewTextMatcher returns the matcher of a text column. Its missing values are case-sensitive. They are
// those of declaredMissing, and the standard ones that are in neither levels nor notMissing.
func NewTextMatcher(levels, declaredMissing, notMissing []string) *Matcher {
	m := NewLevelMatcher(levels)
	m.acceptsErrors = true
	for _, text := range missing.Spellings {
		if !slices.Contains(notMissing, text) {
			m.addDefault(Cleaned, text, math.NaN())
			m.addDefault(Exact, text, m.values[Cleaned][text])
		}
	}
	for _, text := range append([]string{""}, declaredMissing...) {
		if text == Normalize(text) { // the reader compares the normalized cell
			m.values[Exact][text], m.values[Cleaned][Cleaned.foldText(text)] = math.NaN(), math.NaN()
		}
	}
	return m
}

// ListMissingLookalikes returns the normalized levels that are also a standard spelling of a missing value.
func ListMissingLookalikes(levels []string) (texts []string) {
	for _, level := range levels {
		if text := Normalize(level); text != "" && (missing.IsMissing(text) || missing.IsSpreadsheetError(text)) {
			texts = append(texts, text)
		}
	}
	return texts
}

// NewNumberMatcher returns the matcher of a column of numbers or times, which lists only missing values.
func NewNumberMatcher(declaredMissing []string) *Matcher {
	m := NewTextMatcher(nil, nil, nil)
	for _, text := range slices.Concat(missing.NonTextSpellings, declaredMissing) {
		m.values[Lowered][listForms(text)[Lowered]] = math.NaN()
	}
	return m
}

// NewBooleanMatcher returns the matcher of a Boolean column.
func NewBooleanMatcher(declaredMissing []string) *Matcher {
	m := NewNumberMatcher(declaredMissing)
	for text, isTrue := range missing.BooleanSpellings {
		m.addDefault(Lowered, text, map[bool]float64{true: 1}[isTrue])
		m.addDefault(Exact, text, m.values[Lowered][text])
	}
	for _, text := range declaredMissing {
		m.addDefault(Lowered, toggleZeroFraction(text), math.NaN())
	}
	return m
}

func (m *Matcher) addDefault(p Pass, text string, value float64) {
	if _, exists := m.values[p][text]; !exists {
		m.values[p][text] = value
	}
}

// toggleZeroFraction converts "7" to "7.0" and back, as pandas does to integer codes in a
// column with missing values. It returns any other text unchanged.
func toggleZeroFraction(text string) string {
	if missing.TrimZeroFraction(text+".0") == text {
		return text + ".0"
	}
	return missing.TrimZeroFraction(text)
}

// FindValue returns the value of text, or Unknown.
func (m *Matcher) FindValue(text string) float64 { return m.findValueFrom(Exact, text) }

// findValueFrom is FindValue for a text that the passes before first have folded.
func (m *Matcher) findValueFrom(first Pass, text string) float64 {
	for p := first; p < PassCount; p++ {
		if p == Narrowed && m.acceptsErrors && strings.HasPrefix(text, "#") && missing.IsSpreadsheetError(norm.NFC.String(text)) {
			return math.NaN()
		}
		text = p.foldText(text)
		if value, exists := m.values[p][text]; exists {
			return value
		}
	}
	return Unknown
}

// Key is a folded text and its value.
type Key struct {
	Text  string
	Value float64
}

// IsMissing reports whether the text denotes a missing value.
func (k Key) IsMissing() bool { return math.IsNaN(k.Value) }

// ListKeys returns the keys of a pass in byte order. After the Exact pass, which is the fast
// path, it omits those that resemble no error value and to which the later passes give the same value.
func (m *Matcher) ListKeys(p Pass) (keys []Key) {
	for _, text := range slices.Sorted(maps.Keys(m.values[p])) {
		key := Key{text, m.values[p][text]}
		if p == Exact || key.IsMissing() || strings.HasPrefix(text, "#") || m.findValueFrom(p+1, text) != key.Value {
			keys = append(keys, key)
		}
	}
	return keys
}
