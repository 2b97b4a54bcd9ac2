//go:build (linux || darwin) && (amd64 || arm64) && !android && !ios && !nompi

package mpi

import (
	"errors"
	"fmt"
	"strings"
	"syscall"

	"github.com/ebitengine/purego"
)

// loadLibrary loads the first of the files that it can, and initialises MPI on this thread.
func loadLibrary(files []string) (*library, error) {
	defer saveSignalHandlers()()
	var lib *library
	var loadErrors []string
	for _, file := range files {
		// Open MPI's plug-ins look for its symbols in the global scope.
		handle, err := purego.Dlopen(file, purego.RTLD_NOW|purego.RTLD_GLOBAL)
		if err != nil {
			loadErrors = append(loadErrors, err.Error())
			continue
		}
		if lib, err = bindSymbols(file, handle); err != nil {
			return nil, err
		}
		break
	}
	if lib == nil {
		return nil, fmt.Errorf("no MPI library could be loaded (%s)", strings.Join(loadErrors, "; "))
	}
	buffers, err := syscall.Mmap(-1, 0, 2*bufferBytes, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	if err != nil {
		return nil, err
	}
	lib.sendBuffer, lib.receiveBuffer = buffers[:bufferBytes], buffers[bufferBytes:]
	var provided int32
	return lib, checkCode(lib.initThread(0, 0, lib.threadFunneled, &provided))
}

func bindSymbols(file string, handle uintptr) (*library, error) {
	symbol := func(name string) uintptr {
		address, _ := purego.Dlsym(handle, name)
		return address
	}
	lib := &library{name: file, threadFunneled: 1, unload: func() error { return unloadLibrary(handle) }}
	switch {
	case getABIVersion(symbol("MPI_Abi_get_version")) == 1:
		lib.world, lib.byteType, lib.threadFunneled = 0x101, 0x247, 1024 // as in mpi_abi.h
	case symbol("ompi_mpi_comm_world") != 0:
		lib.world, lib.byteType = symbol("ompi_mpi_comm_world"), symbol("ompi_mpi_byte")
		lib.unload = func() error { return nil } // MPI_Finalize disconnects from the launcher
	case symbol("MPIR_Dup_fn") != 0:
		lib.world, lib.byteType = 0x44000000, 0x4c00010d // as in MPICH's mpi.h
	default:
		return nil, errors.New(file + " has none of the supported ABIs: Open MPI's, MPICH's or the standard one")
	}
	for name, function := range map[string]any{
		"MPI_Init_thread": &lib.initThread, "MPI_Finalize": &lib.finalize,
		"MPI_Comm_rank": &lib.commRank, "MPI_Comm_size": &lib.commSize, "MPI_Test": &lib.test,
		"MPI_Ibcast": &lib.ibcast, "MPI_Iallgather": &lib.iallgather, "MPI_Ialltoall": &lib.ialltoall,
	} {
		address := symbol(name)
		if address == 0 {
			return nil, fmt.Errorf("%s lacks %s", file, name)
		}
		purego.RegisterFunc(function, address)
	}
	purego.RegisterLibFunc(&lib.yield, purego.RTLD_DEFAULT, "sched_yield")
	return lib, nil
}

// getABIVersion calls MPI_Abi_get_version, and returns the major version of the
// standard ABI, or -1 for a library that has its own.
func getABIVersion(address uintptr) int32 {
	major, minor := int32(-1), int32(-1)
	if address != 0 {
		var getVersion func(major, minor *int32) int32
		purego.RegisterFunc(&getVersion, address)
		getVersion(&major, &minor)
	}
	return major
}

// unloadLibrary closes a finalized library, which runs its atexit handlers.
// Since 4.2, MPICH disconnects from the launcher in such a handler, and a Go
// program exits without running any. The launcher would take that for a crash,
// kill the other ranks, and lose their output and exit status.
func unloadLibrary(handle uintptr) error {
	defer saveSignalHandlers()()
	return purego.Dlclose(handle)
}

// exitThroughLibc calls C's exit, which runs every atexit handler.
func exitThroughLibc(status int) {
	var exit func(status int32)
	purego.RegisterLibFunc(&exit, purego.RTLD_DEFAULT, "exit")
	exit(int32(status))
}

// saveSignalHandlers returns a function that restores Go's signal handlers.
// The network layers under MPI, such as UCX and PSM, install their own, which
// would turn a panic into a crash, and SIGTERM into the loss of the model.
func saveSignalHandlers() (restore func()) {
	type action [32]uint64 // large enough for any struct sigaction
	var sigaction func(signal int32, set, old *action) int32
	purego.RegisterLibFunc(&sigaction, purego.RTLD_DEFAULT, "sigaction")
	signals := []syscall.Signal{
		syscall.SIGSEGV, syscall.SIGBUS, syscall.SIGFPE, syscall.SIGILL, syscall.SIGABRT,
		syscall.SIGHUP, syscall.SIGINT, syscall.SIGTERM,
	}
	saved := make([]action, len(signals))
	for i, signal := range signals {
		sigaction(int32(signal), nil, &saved[i])
	}
	return func() {
		for i, signal := range signals {
			sigaction(int32(signal), &saved[i], nil)
		}
	}
}
