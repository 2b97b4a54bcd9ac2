package atomicfile

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
)

// IsStream reports whether path is written directly instead of being replaced:
// it is a device, a pipe or one of the process's open descriptors.
func IsStream(path string) bool {
	if _, ok := FindDescriptor(path); ok {
		return true
	}
	info, err := os.Stat(path)
	return err == nil && !info.Mode().IsRegular() && !info.IsDir()
}

// FindDescriptor returns the file descriptor that path names, as /dev/stdout names 1.
func FindDescriptor(path string) (descriptor int, ok bool) {
	target, err := resolveLinks(path)
	if err != nil || !isDescriptorDirectory(filepath.Dir(target)) {
		return 0, false
	}
	descriptor, err = strconv.Atoi(filepath.Base(target))
	return descriptor, err == nil
}

// isDescriptorDirectory takes a path without links. On Linux, /dev/fd resolves to /proc/PID/fd.
func isDescriptorDirectory(directory string) bool {
	descriptors, err := filepath.EvalSymlinks("/dev/fd")
	return err == nil && directory == descriptors
}

// openStream duplicates a descriptor instead of reopening its file, which
// would lose the offset and the append mode, and fail on a socket.
func openStream(path string) (*os.File, error) {
	if descriptor, ok := FindDescriptor(path); ok {
		return duplicateDescriptor(descriptor, path)
	}
	return os.OpenFile(path, os.O_WRONLY, 0)
}

// resolveLinks is filepath.EvalSymlinks, except that the final file need not
// exist, and that it stops at a descriptor.
func resolveLinks(path string) (string, error) {
	const maxLinkCount = 255
	if path == "" {
		return "", syscall.ENOENT
	}
	for range maxLinkCount {
		directory, name := filepath.Split(path)
		directory, err := filepath.EvalSymlinks(cmp.Or(directory, "."))
		if err != nil {
			return "", err
		}
		path = filepath.Join(directory, name)
		if info, err := os.Lstat(path); err != nil || info.Mode()&fs.ModeSymlink == 0 || isDescriptorDirectory(directory) {
			return path, nil
		}
		if path, err = os.Readlink(path); err != nil {
			return "", err
		}
		if !filepath.IsAbs(path) {
			// filepath.Join would remove "link/.." lexically.
			path = directory + string(filepath.Separator) + path
		}
	}
	return "", syscall.ELOOP
}
