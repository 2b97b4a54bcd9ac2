// Package checkpoint stores the state of training in a file, with the properties of
// the data and the options for which it is valid.
package checkpoint

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/molf-nn/molf/internal/atomicfile"
)

// A file is the signature, a space, the version and a newline, and then the contents as JSON.
const (
	signature = "molf-checkpoint"
	version   = 1
)

// Property is a value that must be unchanged for training to resume. Names are
// stored in files, so they are frozen.
type Property struct {
	Name  string `json:"name"`
	Value string `json:"value"`
	// IsDigest marks a hash, whose value is omitted from messages. Digests come
	// last, from the most specific to the least.
	IsDigest bool `json:"digest,omitempty"`
	// Default is the value assumed for a checkpoint that predates the property.
	Default string `json:"-"`
}

type fileContents struct {
	Properties []Property `json:"facts"`
	State      []byte     `json:"state"`
	Checksum   uint32     `json:"crc32"` // of the state
}

// HasSignature reports whether head is the start of a checkpoint file.
func HasSignature(head []byte) bool { return bytes.HasPrefix(head, []byte(signature+" ")) }

func newFileWriter(properties []Property, state []byte) atomicfile.WriteFunc {
	return func(w io.Writer) error {
		if _, err := fmt.Fprintln(w, signature, version); err != nil {
			return err
		}
		return json.NewEncoder(w).Encode(fileContents{properties, state, crc32.ChecksumIEEE(state)})
	}
}

var errNotCheckpoint = errors.New("this file is not a checkpoint, and saving one would replace it")

// OpenFile checks that path is writable and holds nothing but a checkpoint. With
// resume, it returns the state saved there, or nil if there is none yet. The
// Writer calls addNote to report a backup or a failed write.
func OpenFile(path string, properties []Property, resume bool, addNote func(string)) (w *Writer, state []byte, err error) {
	if err := atomicfile.CheckWritable(path); err != nil {
		return nil, nil, err
	}
	w = &Writer{path: path, properties: properties, file: atomicfile.NewGuardedFile(path), addNote: addNote}
	if atomicfile.IsStream(path) && !resume {
		return w, nil, nil
	}
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return w, nil, nil
	}
	if err != nil {
		return nil, nil, err
	}
	defer file.Close()
	state, err = readState(bufio.NewReader(file), properties)
	if errors.Is(err, errNotCheckpoint) || resume && err != nil {
		return nil, nil, fmt.Errorf("%s: %w", path, err)
	}
	if !resume {
		w.needsBackup, state = err != nil, nil
	}
	return w, state, nil
}

func readState(r *bufio.Reader, properties []Property) ([]byte, error) {
	line, err := r.ReadSlice('\n')
	if len(line) == 0 && err == io.EOF {
		return nil, nil // an empty file, as mktemp creates
	}
	var fileVersion int
	if _, err := fmt.Sscanf(string(line), signature+" %d\n", &fileVersion); err != nil {
		return nil, errNotCheckpoint
	}
	if fileVersion > version {
		return nil, fmt.Errorf("this checkpoint has format version %d and needs a newer molf; this one reads version %d", fileVersion, version)
	}
	var c fileContents
	if err := json.NewDecoder(r).Decode(&c); err != nil || len(c.State) == 0 || c.Checksum != crc32.ChecksumIEEE(c.State) {
		return nil, errors.New("this checkpoint is damaged; remove it to restart training")
	}
	if differences := compareProperties(c.Properties, properties); differences != nil {
		return nil, fmt.Errorf("this checkpoint is for another fit: %s", strings.Join(differences, "; "))
	}
	return c.State, nil
}

// compareProperties describes the non-digest properties that differ or, if none does, the first digest that does.
func compareProperties(saved, properties []Property) (differences []string) {
	savedValues := map[string]string{}
	for _, p := range saved {
		savedValues[p.Name] = p.Value
	}
	for _, p := range properties {
		old, isSaved := savedValues[p.Name]
		if !isSaved {
			old = p.Default
		}
		switch {
		case old == p.Value:
		case !p.IsDigest:
			differences = append(differences, fmt.Sprintf("%s was %.200s and is now %.200s", p.Name, old, p.Value))
		case differences == nil:
			return []string{p.Name + " have changed"}
		}
	}
	return differences
}
