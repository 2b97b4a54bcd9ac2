//go:build !((linux || darwin) && (amd64 || arm64) && !android && !ios && !nompi)

package mpi

import "errors"

func loadLibrary([]string) (*library, error) { return nil, errors.New("this build has no MPI") }

func exitThroughLibc(int) {}
