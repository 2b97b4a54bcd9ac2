package linalg

// CeilDiv returns ⌈a/b⌉ for a ≥ 0 and b > 0.
func CeilDiv(a, b int) int { return (a + b - 1) / b }

// RoundUp returns the smallest multiple of step that is at least n, for n ≥ 0 and step > 0.
func RoundUp(n, step int) int { return CeilDiv(n, step) * step }
