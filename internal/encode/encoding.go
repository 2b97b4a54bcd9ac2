package encode

import (
	"reflect"
	"slices"

	"github.com/molf-nn/molf/internal/transform"
)

// Encoding is an index into the table of encodings. Model files and checkpoints store it.
type Encoding int

// The encodings. New ones are appended.
const (
	Linear Encoding = iota
	Clipped
	AsinhAugmented
	Piecewise
)

// EncodingSpec defines how numeric columns become features and targets.
type EncodingSpec struct {
	Name string
	// Summary tells the user that a model has this encoding. It is empty if that is not notable.
	Summary string
	// SoftClip standardizes inputs by their inliers, and bounds the features outside the inlier range.
	SoftClip bool
	// InputFitters each add features to the numeric inputs to which they apply.
	InputFitters []transform.InputFitter
	// HasRamps appends ramp features, between the quantiles of each numeric input, to those of all inputs.
	HasRamps bool
	// TargetFitters are tried in order on each numeric target; the first that applies is used.
	TargetFitters []transform.TargetFitter
}

var encodings = [...]EncodingSpec{
	Linear:         {Name: "linear"},
	Clipped:        {Name: "clipped", SoftClip: true},
	AsinhAugmented: {Name: "asinh-augmented", SoftClip: true, InputFitters: asinhFitters, Summary: "asinh-transformed copies of skewed inputs"},
	Piecewise:      {Name: "piecewise", SoftClip: true, InputFitters: asinhFitters, HasRamps: true, Summary: "learned embeddings of the inputs"},
}

var asinhFitters = []transform.InputFitter{transform.FitAsinh}

// EncodingCount is the number of encodings. Their values are 0 to EncodingCount−1.
const EncodingCount = len(encodings)

// GetSpec returns the definition of the encoding.
func (e Encoding) GetSpec() EncodingSpec { return encodings[e] }

// Schemas holds a schema for each Encoding; under Spec.Plain all but Linear are nil.
// They differ only in Features, Notes and the transforms and scaling of Targets.
type Schemas []*Schema

// RepeatSchema returns Schemas that use schema for every encoding.
func RepeatSchema(schema *Schema) Schemas { return slices.Repeat(Schemas{schema}, EncodingCount) }

// FindFeatures returns the index under outer of each feature under inner. It
// reports false unless outer has all those features, and the same targets.
func (s Schemas) FindFeatures(inner, outer Encoding) (indices []int, isContained bool) {
	features, next := s[outer].Features, 0
	for _, f := range s[inner].Features { // a containing encoding keeps their order
		offset := slices.IndexFunc(features[next:], func(other Feature) bool { return f.Input == other.Input && reflect.DeepEqual(f, other) })
		if offset < 0 {
			return nil, false
		}
		indices, next = append(indices, next+offset), next+offset+1
	}
	return indices, reflect.DeepEqual(s[inner].Targets, s[outer].Targets)
}
