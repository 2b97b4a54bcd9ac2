package spool

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestRecordsRoundTripInMemoryAndOnDisk(t *testing.T) {
	for _, limit := range []int64{0, 100, 1 << 20} {
		directory := t.TempDir()
		t.Setenv(tempVariable, directory)
		s := New(limit)
		var expected [][]float64
		for i := range 20 {
			values := slices.Repeat([]float64{float64(i) + 0.1}, i%7)
			expected = append(expected, values)
			if err := s.AppendRecord(slices.Clone(values)); err != nil {
				t.Fatal(err)
			}
		}
		for _, i := range []int{1, 19} {
			expected[i][0] = -1
			if err := s.ReplaceRecord(i, expected[i]); err != nil {
				t.Fatal(err)
			}
		}
		if s.ReplaceRecord(2, nil) == nil {
			t.Error("a record was replaced by a shorter one")
		}
		var residentBytes int64
		for i := range s.Len() {
			got, err := s.ReadRecord(i, nil)
			if err != nil || !slices.Equal(got, expected[i]) {
				t.Fatalf("limit %d, record %d: got %v, %v; expected %v", limit, i, got, err, expected[i])
			}
			if s.IsInMemory(i) {
				residentBytes += 8 * int64(len(got))
			}
		}
		if residentBytes > limit {
			t.Errorf("holds %d bytes under a limit of %d", residentBytes, limit)
		}
		if err := s.Close(); err != nil {
			t.Fatal(err)
		}
		if leftovers, _ := os.ReadDir(directory); len(leftovers) > 0 {
			t.Errorf("left %v behind", leftovers)
		}
	}
}

func TestUnusableDirectoryIsNamed(t *testing.T) {
	directory := filepath.Join(t.TempDir(), "absent")
	t.Setenv(tempVariable, directory)
	err := New(0).AppendRecord([]float64{1})
	if err == nil || !strings.Contains(err.Error(), directory) || !strings.Contains(err.Error(), tempVariable) {
		t.Errorf("got %v", err)
	}
}
