package network

// Posterior describes the errors of one output of a network that imitates a Gaussian process, in the output's units.
type Posterior struct {
	// Draws holds posterior draws of the error, each as weights on the network's basis [1, x, O_last].
	Draws [][]float64
	// NoiseStdDev is the part of the error that does not depend on the distance from the training rows.
	NoiseStdDev float64
	// NoiseFraction is that part's median fraction of the out-of-fold variance.
	NoiseFraction float64
	// Scores holds the absolute out-of-fold errors, in predicted standard deviations, in ascending order.
	Scores []float64
}
