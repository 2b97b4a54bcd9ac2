package main

import (
	"slices"
	"testing"

	"github.com/molf-nn/molf"
)

func TestParseLags(t *testing.T) {
	got, err := parseLags(`temp=1:3, a=b = 24,"depth, m=2",`)
	expected := []molf.Lag{{Column: "temp", From: 1, To: 3}, {Column: "a=b", From: 24, To: 24}, {Column: "depth, m", From: 2, To: 2}}
	if err != nil || !slices.Equal(got, expected) {
		t.Errorf("%v, %v", got, err)
	}
	for _, text := range []string{"temp", "3", "=1", "temp=1:", "temp=a"} {
		if _, err := parseLags(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}
