package textlist

import "testing"

func TestFormatTruncatesListAndItems(t *testing.T) {
	truncate := func(item string) string { return Truncate(item, 2) }
	for expected, items := range map[string][]string{
		"":                nil,
		"温度, 温度…":         {"温度", "温度計"},
		"a, b and 2 more": {"a", "b", "c", "d"},
	} {
		if actual := Format(items, 2, truncate); actual != expected {
			t.Errorf("Format(%q) = %q, expected %q", items, actual, expected)
		}
	}
}
