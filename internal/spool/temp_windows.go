package spool

import (
	"crypto/rand"
	"os"
	"path/filepath"
)

const tempVariable = "TMP"

// deleteOnClose is FILE_FLAG_DELETE_ON_CLOSE, which os.OpenFile hands to CreateFile.
const deleteOnClose = 0x04000000

func createUnlinkedFile() (*os.File, error) {
	name := filepath.Join(getTempDirectory(), "molf-"+rand.Text())
	return os.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_EXCL|deleteOnClose, 0o600)
}
