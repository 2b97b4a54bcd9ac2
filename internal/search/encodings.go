package search

import (
	"slices"

	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/network"
)

// getLinearEncoding returns the first encoding of the constant and the linear models.
func (p *Profile) getLinearEncoding() encode.Encoding {
	if p.requiredEncoding != nil {
		return p.listEncodings()[0]
	}
	return encode.Linear
}

// listEncodings returns the encodings for a network without embeddings, in order of preference:
// each soft-clipped one that has more features than the one before.
func (p *Profile) listEncodings() (encodings []encode.Encoding) {
	for e := range encode.Encoding(encode.EncodingCount) {
		if spec := e.GetSpec(); spec.SoftClip && !spec.HasRamps && (encodings == nil || p.getInfo(e).Inputs > p.getInfo(encodings[len(encodings)-1]).Inputs) {
			encodings = append(encodings, e)
		}
	}
	switch required := p.requiredEncoding; {
	case required != nil && required.GetSpec().HasRamps:
		return encodings[len(encodings)-1:]
	case required != nil:
		return []encode.Encoding{*required}
	case !p.SupportsEarlyStopping(): // few rows cannot show its gain, and the evidence suppresses a useless copy
		slices.Reverse(encodings)
	}
	if p.IsOrdered { // future rows lie outside the training range, so the model should extrapolate
		encodings = slices.Insert(encodings, 0, encode.Linear)
	}
	return encodings
}

// matchFeatures returns Profile.featureIndices. Only a later encoding can contain another.
func matchFeatures(schemas encode.Schemas) map[[2]encode.Encoding][]int {
	matches := map[[2]encode.Encoding][]int{}
	for outer := range encode.Encoding(len(schemas)) {
		for inner := encode.Clipped; inner < outer; inner++ {
			if indices, isContained := schemas.FindFeatures(inner, outer); isContained {
				matches[[2]encode.Encoding{inner, outer}] = indices
			}
		}
	}
	return matches
}

// canBlend reports whether one of two encodings contains the other.
func (p *Profile) canBlend(a, b encode.Encoding) bool {
	return a == b || p.featureIndices[[2]encode.Encoding{min(a, b), max(a, b)}] != nil
}

// getBlendEncoding returns the encoding that contains those of all the blend's trials.
func (p *Profile) getBlendEncoding(b blend) encode.Encoding {
	encoding := b.trials[0].Encoding
	for _, t := range b.trials {
		encoding = max(encoding, t.Encoding)
	}
	if p.requiredEncoding != nil && p.canBlend(encoding, *p.requiredEncoding) {
		return *p.requiredEncoding
	}
	return encoding
}

// expandInputs returns the network that computes under the encoding outer what net computes under inner.
func (p *Profile) expandInputs(net *network.Net, inner, outer encode.Encoding) *network.Net {
	if inner == outer {
		return net
	}
	return net.ExpandInputs(p.featureIndices[[2]encode.Encoding{inner, outer}], p.getInfo(outer).Inputs)
}
