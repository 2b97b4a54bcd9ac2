// Package harness holds what the Go programs that bench/run starts have in common.
package harness

import (
	"encoding/json"
	"log"
	"os"
	"slices"
	"time"
)

// ExitOnError ends the program if err is not nil.
func ExitOnError(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// Must returns value, or ends the program if err is not nil.
func Must[T any](value T, err error) T {
	ExitOnError(err)
	return value
}

// PrintJSON writes value to standard output as one line.
func PrintJSON(value any) { ExitOnError(json.NewEncoder(os.Stdout).Encode(value)) }

// MeasureSeconds repeats run at least 3 times and for at least minDuration,
// and returns the seconds of each repetition in increasing order.
func MeasureSeconds(minDuration time.Duration, run func()) []float64 {
	var seconds []float64
	for firstStart := time.Now(); len(seconds) < 3 || time.Since(firstStart) < minDuration; {
		start := time.Now()
		run()
		seconds = append(seconds, time.Since(start).Seconds())
	}
	slices.Sort(seconds)
	return seconds
}

// ComputeMedian returns the median of values, which must not be empty.
func ComputeMedian(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
