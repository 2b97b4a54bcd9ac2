package checkpoint

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/molf-nn/molf/internal/atomicfile"
)

// Writer saves successive states of one fit. It never fails, since a lost
// checkpoint must not cost the training, and it never destroys another fit's
// checkpoint. It is not safe for concurrent use.
type Writer struct {
	path       string
	properties []Property
	file       *atomicfile.GuardedFile
	addNote    func(string)

	needsBackup  bool   // the file holds the checkpoint of another fit
	fallbackPath string // holds the latest state while path cannot be written
	lastNote     string // about the current failure; empty if there is none
}

// Save writes state to the checkpoint file or, while that fails, to a fallback file.
func (w *Writer) Save(state []byte) {
	write := newFileWriter(w.properties, state)
	err := w.backUpOtherFit()
	if err == nil {
		err = w.file.Write(write)
	}
	if err == nil {
		if w.fallbackPath != "" {
			_ = os.Remove(w.fallbackPath) // it is obsolete
		}
		if w.lastNote != "" {
			w.addNote("later checkpoints were saved to " + w.path + " again")
		}
		w.fallbackPath, w.lastNote = "", ""
		return
	}
	note := fmt.Sprintf("%v; training continued without saving its checkpoint", err)
	if w.saveFallback(write) {
		note = fmt.Sprintf("%v; the checkpoint is saved instead as %s", err, w.fallbackPath)
	}
	if note != w.lastNote {
		w.lastNote = note
		w.addNote(note)
	}
}

func (w *Writer) backUpOtherFit() error {
	if !w.needsBackup {
		return nil
	}
	backupPath, err := atomicfile.BackUpFile(w.path)
	if _, statErr := os.Stat(w.path); errors.Is(statErr, fs.ErrNotExist) {
		w.needsBackup = false
		return nil
	}
	if err != nil {
		return err
	}
	w.needsBackup = false
	w.addNote(fmt.Sprintf("%s held the checkpoint of another fit, which is kept as %s", w.path, backupPath))
	return nil
}

func (w *Writer) saveFallback(write atomicfile.WriteFunc) (isSaved bool) {
	if w.fallbackPath != "" && atomicfile.WriteFile(w.fallbackPath, write) == nil {
		return true
	}
	path, err := atomicfile.WriteFallback(w.path, write)
	if err == nil {
		w.fallbackPath = path
	}
	return err == nil
}
