// Package textlist formats truncated lists for messages and notes.
package textlist

import (
	"strconv"
	"strings"
)

// Format applies formatItem to the first maxCount items, joins them with commas and
// counts the remainder, as in "a, b and 3 more".
func Format(items []string, maxCount int, formatItem func(string) string) string {
	formatted := make([]string, min(len(items), maxCount))
	for i := range formatted {
		formatted[i] = formatItem(items[i])
	}
	text := strings.Join(formatted, ", ")
	if len(items) > maxCount {
		text += " and " + strconv.Itoa(len(items)-maxCount) + " more"
	}
	return text
}

// Truncate returns the first maxRuneCount runes of text, followed by an ellipsis if any were removed.
func Truncate(text string, maxRuneCount int) string {
	if runes := []rune(text); len(runes) > maxRuneCount {
		return string(runes[:maxRuneCount]) + "…"
	}
	return text
}
