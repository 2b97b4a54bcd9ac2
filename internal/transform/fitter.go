package transform

// InputFitter chooses transforms for a numeric input, given a sample of its inliers.
// It returns no Features if it does not apply.
type InputFitter func(inliers Sample) InputFit

// InputFit is the result of an InputFitter.
type InputFit struct {
	Features []Scaled
	// ReplacesIdentity removes the untransformed feature.
	ReplacesIdentity bool
	// Note describes the features to the user.
	Note string
}

// Scaled is the function Transform((v − Shift)·Rate) of a raw value v.
type Scaled struct {
	Transform   Input
	Shift, Rate float64
}

// TargetFitter chooses a transform for a numeric target, given a sample of its values and their
// range over all training rows, on which the transform must be finite. It returns nil if it does not apply.
type TargetFitter func(sample Sample, minimum, maximum float64) (t Target, note string)

// Sample holds sampled values of a column in ascending order, with their weights.
type Sample struct{ Values, Weights []float64 }

// FindQuantileIndices returns the index of the weighted quantile at each of the ascending probabilities.
func (s Sample) FindQuantileIndices(probabilities ...float64) []int {
	var totalWeight float64
	for _, weight := range s.Weights {
		totalWeight += weight
	}
	indices := make([]int, len(probabilities))
	i, cumulativeWeight := 0, s.Weights[0]
	for k, probability := range probabilities {
		// The offset keeps rounding from deciding a quantile that falls exactly between two rows.
		for cumulativeWeight < totalWeight*(probability+1e-9) && i < len(s.Values)-1 {
			i++
			cumulativeWeight += s.Weights[i]
		}
		indices[k] = i
	}
	return indices
}
