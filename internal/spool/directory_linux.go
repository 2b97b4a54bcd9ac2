package spool

import (
	"os"

	"golang.org/x/sys/unix"
)

// getTempDirectory returns the directory for spill files. Many distributions mount
// /tmp as tmpfs, where spilling frees no memory, and /var/tmp on disk.
func getTempDirectory() string {
	const diskDirectory = "/var/tmp"
	var defaultFS unix.Statfs_t
	if os.Getenv("TMPDIR") == "" && unix.Statfs(os.TempDir(), &defaultFS) == nil && defaultFS.Type == unix.TMPFS_MAGIC &&
		unix.Access(diskDirectory, unix.W_OK) == nil {
		return diskDirectory
	}
	return os.TempDir()
}
