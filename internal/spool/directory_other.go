//go:build !linux

package spool

import "os"

func getTempDirectory() string { return os.TempDir() }
