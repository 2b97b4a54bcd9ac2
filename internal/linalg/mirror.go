package linalg

// MirrorLower copies the lower triangle of a to the upper.
func MirrorLower(a Dense) {
	for i := range a.Rows {
		for j, v := range a.GetRow(i)[:i] {
			a.SetElement(j, i, v)
		}
	}
}
