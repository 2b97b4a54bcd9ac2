package checkpoint

import (
	"bytes"
	"encoding/gob"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/molf-nn/molf/internal/split"
)

const (
	// SaveInterval is the minimum time between two writes of the state.
	SaveInterval = time.Second
	// maxSaveTimeFraction bounds the fraction of the running time that writes take.
	maxSaveTimeFraction = 0.05
	// searchPrefix marks the runs of the current search. Keys without it were written by the
	// first release, whose search made other decisions.
	searchPrefix = "2/"
	keyFormat    = "{%d %d %d}/%x"
)

// RunKey identifies a run. Its text is stored, and is independent of any progress label.
type RunKey struct {
	Name     string
	Encoding int
	split.Subset
	StartHash uint64 // see HashVectors
}

func (k RunKey) String() string {
	return k.Name + "/" + fmt.Sprintf(keyFormat, k.Encoding, k.Partitions, k.SubsampleFactor, k.StartHash)
}

func parseRunKey(text string) (key RunKey, err error) {
	key.Name, text, _ = strings.Cut(text, "/")
	_, err = fmt.Sscanf(text, keyFormat, &key.Encoding, &key.Partitions, &key.SubsampleFactor, &key.StartHash)
	return key, err
}

// HashVectors hashes values rounded to float32, so that a run resumes on a CPU whose last bits differ.
func HashVectors(vectors ...[]float64) (hash uint64) {
	for _, vector := range vectors {
		for _, v := range vector {
			hash = (hash ^ hash>>29 ^ uint64(math.Float32bits(float32(v)))) * 0x9e3779b97f4a7c15
		}
	}
	return hash
}

// RunStore holds the latest state of each run. Every decision between runs is a function of their
// results, so a resumed fit repeats the decisions and finds each run finished or in progress.
// A nil store keeps nothing. It is safe for concurrent use.
type RunStore struct {
	mutex    sync.Mutex
	records  map[string][]byte
	write    func(state []byte) error
	nextSave time.Time
}

// OpenRunStore returns a store that starts from state and saves by write. Either may be nil.
func OpenRunStore(state []byte, write func(state []byte) error) (*RunStore, error) {
	if state == nil && write == nil {
		return nil, nil
	}
	store := &RunStore{records: map[string][]byte{}, write: write, nextSave: time.Now().Add(SaveInterval)}
	if state != nil {
		if err := decodeValues(state, &store.records); err != nil {
			return nil, err
		}
	}
	return store, nil
}

// LoadRun returns the stored run, or nil if there is none, and passes its method's record to loadMethod.
func (s *RunStore) LoadRun(key RunKey, loadMethod func(decode func(record any) error) error) (*RunRecord, error) {
	if s == nil {
		return nil, nil
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	data, found := s.records[searchPrefix+key.String()]
	if !found {
		if data, found = s.records[key.String()]; !found {
			return nil, nil
		}
		// The same start and prior define the same run in either search.
		delete(s.records, key.String())
		s.records[searchPrefix+key.String()] = data
	}
	run := new(RunRecord)
	return run, loadMethod(func(record any) error { return decodeValues(data, run, record) })
}

// StoreRun records the state of a run and its method, and saves the store if that is due.
func (s *RunStore) StoreRun(key RunKey, run *RunRecord, methodRecord any) error {
	if s == nil || s.write == nil {
		return nil
	}
	data, err := encodeValues(run, methodRecord)
	if err != nil {
		return err
	}
	s.mutex.Lock()
	s.records[searchPrefix+key.String()] = data
	isDue := time.Now().After(s.nextSave)
	s.mutex.Unlock()
	if !isDue {
		return nil
	}
	return s.Save()
}

// StoredRun is a run and its key.
type StoredRun struct {
	Key RunKey
	Run *RunRecord
}

// ListUnclaimedRuns returns the first release's runs that LoadRun has not returned, sorted by key.
func (s *RunStore) ListUnclaimedRuns() (runs []StoredRun, err error) {
	if s == nil {
		return nil, nil
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, text := range slices.Sorted(maps.Keys(s.records)) {
		if strings.HasPrefix(text, searchPrefix) {
			continue
		}
		stored := StoredRun{Run: new(RunRecord)}
		if stored.Key, err = parseRunKey(text); err != nil {
			return nil, fmt.Errorf("the checkpoint is damaged: run key %q: %w", text, err)
		}
		if err := decodeValues(s.records[text], stored.Run); err != nil {
			return nil, err
		}
		runs = append(runs, stored)
	}
	return runs, nil
}

// Save writes the whole state now.
func (s *RunStore) Save() error {
	if s == nil || s.write == nil {
		return nil
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	start := time.Now()
	state, err := encodeValues(s.records)
	if err == nil {
		err = s.write(state)
	}
	s.nextSave = time.Now().Add(max(SaveInterval, time.Duration(float64(time.Since(start))/maxSaveTimeFraction)))
	return err
}

func encodeValues(values ...any) ([]byte, error) {
	var buffer bytes.Buffer
	encoder := gob.NewEncoder(&buffer)
	for _, v := range values {
		if err := encoder.Encode(v); err != nil {
			return nil, err
		}
	}
	return buffer.Bytes(), nil
}

func decodeValues(data []byte, values ...any) error {
	decoder := gob.NewDecoder(bytes.NewReader(data))
	for _, v := range values {
		if err := decoder.Decode(v); err != nil {
			return fmt.Errorf("the checkpoint is damaged: %w", err)
		}
	}
	return nil
}
