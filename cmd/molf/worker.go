package main

import (
	"os"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/molf-nn/molf"
	"github.com/molf-nn/molf/internal/worker"
)

func (a *app) newWorkerCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "worker",
		Short:   "Serve the Python package over standard input and output",
		Example: "  molf worker",
		Hidden:  true,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			limitHeap(molf.DefaultMemory())
			// This is never written, so it takes no memory. It keeps the collector from running after every few predictions.
			defer runtime.KeepAlive(make([]byte, 16<<20))
			_, err := runUntilCanceled(cmd.Context(), func() (any, error) { return nil, worker.Serve(os.Stdin, a.out) })
			return err
		},
	}
}
