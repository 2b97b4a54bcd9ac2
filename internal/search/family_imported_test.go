package search

import (
	"bytes"
	"encoding/gob"
	"slices"
	"strings"
	"testing"

	"github.com/molf-nn/molf/internal/train"
	"github.com/molf-nn/molf/internal/train/traintest"
)

// removeSearchPrefixes rewrites a state as the first release stored it.
func removeSearchPrefixes(t *testing.T, state []byte) []byte {
	t.Helper()
	var records map[string][]byte
	if err := gob.NewDecoder(bytes.NewReader(state)).Decode(&records); err != nil {
		t.Fatal(err)
	}
	renamed := map[string][]byte{}
	for key, record := range records {
		renamed[strings.TrimPrefix(key, "2/")] = record
	}
	var buffer bytes.Buffer
	if err := gob.NewEncoder(&buffer).Encode(renamed); err != nil {
		t.Fatal(err)
	}
	return buffer.Bytes()
}

// No family proposes 9 units, and two iterations cannot match them, so the model must be the stored networks.
func TestRunsThatNoFamilyProposesAreImported(t *testing.T) {
	for _, rowCount := range []int{300, 3000} {
		data := traintest.NewData(2, rowCount, 1, traintest.ComputeSaddle)
		var state []byte
		saveState := func(saved []byte) error { state = saved; return nil }
		stored := fitData(t, data, train.Config{Hidden: []int{9}, Method: "lm", Effort: 0.2, Save: saveState})
		state = removeSearchPrefixes(t, state)
		for range 2 { // the imported runs survive the next checkpoint too
			resumed := fitData(t, data, train.Config{Iterations: 2, Resume: state, Save: saveState})
			if actual, expected := data.ComputeRMSE(resumed.Ensemble), data.ComputeRMSE(stored.Ensemble); !slices.Equal(resumed.Nets[0].Hidden, []int{9}) || actual > 1.5*expected {
				t.Errorf("%d rows: got %v units with an RMSE of %g, expected the stored 9 with %g", rowCount, resumed.Nets[0].Hidden, actual, expected)
			}
		}
	}
}
