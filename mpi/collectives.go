package mpi

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"
	"unsafe"

	"github.com/molf-nn/molf/internal/cluster"
	"github.com/molf-nn/molf/internal/kernel"
)

// bufferBytes is the maximum size that one MPI call sends or receives.
const bufferBytes = 4 << 20

// library holds the functions and constants of a loaded MPI library. A handle is
// a pointer in Open MPI and the standard ABI, and an int in MPICH; a uintptr carries either.
type library struct {
	name            string
	world, byteType uintptr
	threadFunneled  int32
	unload          func() error

	initThread func(argc, argv uintptr, required int32, provided *int32) int32
	finalize   func() int32
	commRank   func(comm uintptr, rank *int32) int32
	commSize   func(comm uintptr, size *int32) int32
	ibcast     func(buffer *byte, count int32, datatype uintptr, root int32, comm uintptr, request *uintptr) int32
	iallgather collectiveFunc
	ialltoall  collectiveFunc
	test       func(request *uintptr, done *int32, status *[8]uint64) int32
	yield      func() int32

	// MPI sees only these two buffers, which are outside Go's heap. On a fast
	// network it caches the physical pages behind an address, and would not
	// detect that the garbage collector has released them.
	sendBuffer, receiveBuffer []byte
}

type collectiveFunc func(sendBuffer *byte, sendCount int32, sendType uintptr, receiveBuffer *byte, receiveCount int32, receiveType, comm uintptr, request *uintptr) int32

// communicator implements the collective operations with MPI's byte collectives.
type communicator struct {
	*library
	rank, size int
}

// initCommunicator initializes MPI, and checks its world size against the launcher's.
func initCommunicator(job launchInfo) (*communicator, error) {
	lib, err := loadLibrary(job.listLibraryPaths())
	if err != nil {
		return nil, fmt.Errorf("%v, but %w; %s", job, err, libraryAdvice)
	}
	var rank, size int32
	if err := errors.Join(checkCode(lib.commRank(lib.world, &rank)), checkCode(lib.commSize(lib.world, &size))); err != nil {
		return nil, err
	}
	// A library that cannot connect to the launcher silently initializes a world of one rank.
	if !job.acceptsSize(int(size)) {
		_ = lib.shutDown() // the mismatch is the error to report
		return nil, fmt.Errorf("%v, but the library %s sees %d, so the two do not match; %s", job, lib.name, size, libraryAdvice)
	}
	return &communicator{lib, int(rank), int(size)}, nil
}

// shutDown finalizes MPI and unloads the library.
func (lib *library) shutDown() error {
	if err := checkCode(lib.finalize()); err != nil {
		return err
	}
	return lib.unload()
}

func checkCode(code int32) error {
	if code != 0 {
		return fmt.Errorf("MPI failed with code %d", code)
	}
	return nil
}

// runRequest completes a collective. A blocking call would keep a core busy for as
// long as the slowest rank takes; this yields until spinTimeout, and then sleeps between polls.
func (l *communicator) runRequest(begin func(request *uintptr) int32) error {
	const spinTimeout, pollInterval = 20 * time.Millisecond, 200 * time.Microsecond
	var request uintptr
	var done int32
	var status [8]uint64 // large enough for any MPI_Status
	code := begin(&request)
	for startTime := time.Now(); code == 0; {
		if code = l.test(&request, &done, &status); done != 0 {
			break
		}
		if time.Since(startTime) < spinTimeout {
			l.yield()
		} else {
			time.Sleep(pollInterval)
		}
	}
	return checkCode(code)
}

// runAllRanks transfers chunkLength bytes between each pair of ranks.
func (l *communicator) runAllRanks(c collectiveFunc, chunkLength int) error {
	return l.runRequest(func(request *uintptr) int32 {
		return c(&l.sendBuffer[0], int32(chunkLength), l.byteType, &l.receiveBuffer[0], int32(chunkLength), l.byteType, l.world, request)
	})
}

type collectiveKind uint64

const (
	kindBroadcast collectiveKind = iota
	kindGather
	kindSum
	kindLeave
)

// exchangeHeaders starts every operation, and detects ranks that called another kind. It
// returns each rank's length.
func (l *communicator) exchangeHeaders(kind collectiveKind, length int) ([]int, error) {
	const size, kindShift = 8, 56
	binary.LittleEndian.PutUint64(l.sendBuffer, uint64(kind)<<kindShift|uint64(length))
	if err := l.runAllRanks(l.iallgather, size); err != nil {
		return nil, err
	}
	lengths := make([]int, l.size)
	for rank := range lengths {
		header := binary.LittleEndian.Uint64(l.receiveBuffer[rank*size:])
		if collectiveKind(header>>kindShift) != kind {
			return nil, cluster.ErrAbandoned
		}
		lengths[rank] = int(header & (1<<kindShift - 1))
	}
	return lengths, nil
}

func (l *communicator) broadcast(data []byte) error {
	for chunk := range slices.Chunk(data, bufferBytes) {
		if l.rank == 0 {
			copy(l.sendBuffer, chunk)
		}
		err := l.runRequest(func(request *uintptr) int32 {
			return l.ibcast(&l.sendBuffer[0], int32(len(chunk)), l.byteType, 0, l.world, request)
		})
		if err != nil {
			return err
		}
		if l.rank > 0 {
			copy(chunk, l.sendBuffer)
		}
	}
	return nil
}

func (l *communicator) gather(data []byte, lengths []int) ([][]byte, error) {
	all := make([][]byte, l.size)
	for rank, length := range lengths {
		all[rank] = make([]byte, length)
	}
	for done, maxLength := 0, slices.Max(lengths); done < maxLength; {
		chunkLength := min(maxLength-done, bufferBytes/l.size)
		copy(l.sendBuffer[:chunkLength], data[min(done, len(data)):])
		if err := l.runAllRanks(l.iallgather, chunkLength); err != nil {
			return nil, err
		}
		for rank, destination := range all {
			copy(destination[min(done, len(destination)):], l.receiveBuffer[rank*chunkLength:][:chunkLength])
		}
		done += chunkLength
	}
	return all, nil
}

// sum is an all-reduce whose order is fixed, which MPI's own does not promise:
// rank r receives the r-th slice of every rank's values, adds them, and sends the
// result to all. Each rank sends and receives twice its values, whatever the size of the job.
func (l *communicator) sum(values []float64) error {
	sendBuffer, receiveBuffer := asFloats(l.sendBuffer), asFloats(l.receiveBuffer)
	for chunk := range slices.Chunk(values, len(sendBuffer)/l.size*l.size) {
		chunkLength := (len(chunk) + l.size - 1) / l.size
		clear(sendBuffer[copy(sendBuffer, chunk) : chunkLength*l.size])
		if err := l.runAllRanks(l.ialltoall, 8*chunkLength); err != nil {
			return err
		}
		copy(sendBuffer, receiveBuffer[:chunkLength])
		for rank := 1; rank < l.size; rank++ {
			kernel.Axpy(sendBuffer[:chunkLength], 1, receiveBuffer[rank*chunkLength:][:chunkLength])
		}
		if err := l.runAllRanks(l.iallgather, 8*chunkLength); err != nil {
			return err
		}
		copy(chunk, receiveBuffer)
	}
	return nil
}

func asFloats(data []byte) []float64 {
	return unsafe.Slice((*float64)(unsafe.Pointer(&data[0])), len(data)/8)
}

// leave fails other ranks' operations until all call it, gathers their reasons, and finalizes MPI.
func (l *communicator) leave(reason []byte) ([][]byte, error) {
	lengths, err := l.exchangeHeaders(kindLeave, len(reason))
	for errors.Is(err, cluster.ErrAbandoned) {
		lengths, err = l.exchangeHeaders(kindLeave, len(reason))
	}
	if err != nil {
		return nil, err
	}
	all, err := l.gather(reason, lengths)
	return all, errors.Join(err, l.shutDown())
}
