package parallel

import "golang.org/x/sys/unix"

// yieldCore lets the kernel schedule another runnable thread on this core.
func yieldCore() { unix.RawSyscallNoError(unix.SYS_SCHED_YIELD, 0, 0, 0) }
