package evaluatortest

import (
	"math"
	"testing"
)

// Reporter is the part of testing.TB that rapid.T implements too.
type Reporter interface {
	Helper()
	Fatal(...any)
	Fatalf(string, ...any)
}

// AssertNear fails the test unless |actual − expected| ≤ tolerance·(1 + |expected|). NaN always fails.
func AssertNear(t Reporter, name string, actual, expected, tolerance float64) {
	t.Helper()
	if !(math.Abs(actual-expected) <= tolerance*(1+math.Abs(expected))) {
		t.Fatalf("%s = %g, expected %g", name, actual, expected)
	}
}

// RunEachKind runs test as a subtest on one problem of each kind in ListKinds.
func RunEachKind(t *testing.T, test func(*testing.T, *Problem)) {
	for name, kind := range ListKinds() {
		t.Run(name, func(t *testing.T) { test(t, New(kind, 1)) })
	}
}
