package missing

import (
	"strconv"
	"strings"
)

// TrimZeroFraction returns "1" for "1.0", and any text that is not an integer with a
// zero fraction unchanged. pandas rewrites integer codes so in a column with missing values.
func TrimZeroFraction(text string) string {
	integer, ok := strings.CutSuffix(text, ".0")
	if value, err := strconv.ParseInt(integer, 10, 64); ok && err == nil && strconv.FormatInt(value, 10) == integer {
		return integer
	}
	return text
}
