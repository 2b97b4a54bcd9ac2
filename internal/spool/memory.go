package spool

import (
	"sync"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// GetDefaultMemory returns the budget, in bytes, of a run that was given none: half
// of what the machine or its container allows.
func GetDefaultMemory() int64 { return defaultMemory() }

var defaultMemory = sync.OnceValue(func() int64 {
	allowed, err := memlimit.FromSystem()
	if err != nil {
		allowed = 4 << 30
	}
	if limit, err := memlimit.FromCgroup(); err == nil {
		allowed = min(allowed, limit)
	}
	return int64(allowed / 2)
})
