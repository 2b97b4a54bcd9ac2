package transform

// Scaling is z = (Transform(v) − Centre)/Scale. It is serializable by gob.
type Scaling struct {
	Transform     *BoxCox // nil is the identity
	Centre, Scale float64
}

// EncodeValue returns z for v.
func (s Scaling) EncodeValue(v float64) float64 {
	if s.Transform != nil {
		v = s.Transform.ComputeValue(v)
	}
	return (v - s.Centre) / s.Scale
}

// EncodeValues returns z for each of values.
func (s Scaling) EncodeValues(values []float64) []float64 {
	encoded := make([]float64, len(values))
	for i, v := range values {
		encoded[i] = s.EncodeValue(v)
	}
	return encoded
}

// DecodeValue returns v for z.
func (s Scaling) DecodeValue(z float64) float64 {
	if s.Transform != nil {
		return s.Transform.ComputeInverse(s.Centre + s.Scale*z)
	}
	return s.Centre + s.Scale*z
}

// Variable is a function of one of several inputs: its Scaling, or the square of that. A squared one has no Transform.
type Variable struct {
	Input int
	Scaling
	IsSquared bool
}
