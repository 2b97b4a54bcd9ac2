//go:build !linux

package parallel

// yieldCore is a no-op on this platform: a polling thread releases its core only when it blocks.
func yieldCore() {}
