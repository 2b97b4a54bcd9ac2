// Command molf turns a table into a small, accurate neural network.
// Run "molf help" for its commands.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/molf-nn/molf"
	"github.com/molf-nn/molf/mpi"
)

// Exit statuses.
const (
	exitFailure     = 1
	exitUsage       = 2
	exitInterrupted = 130
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second signal kills the process, except within 1 s of the first,
	// since wrappers such as timeout(1) signal both their child and its group.
	context.AfterFunc(ctx, func() { time.AfterFunc(time.Second, stop) })
	// SIGHUP stays ignored under nohup. It never kills, since a closing terminal may send several.
	if !signal.Ignored(syscall.SIGHUP) {
		ctx, _ = signal.NotifyContext(ctx, syscall.SIGHUP)
	}
	mpi.Exit(run(ctx, os.Args[1:]))
}

// app holds the output streams of all commands.
type app struct {
	out io.Writer // results
	log io.Writer // progress and notes
}

func run(ctx context.Context, args []string) int {
	a := &app{out: os.Stdout, log: os.Stderr}
	root := a.newRootCommand()
	root.SetArgs(args)
	// Any error before a command starts is a usage error.
	started := false
	root.PersistentPreRun = func(*cobra.Command, []string) { started = true }
	cmd, err := recoverPanic(func() (*cobra.Command, error) { return root.ExecuteContextC(ctx) })
	switch {
	case err == nil:
		return 0
	case errors.Is(err, context.Canceled):
		fmt.Fprintln(a.log, "molf: interrupted")
		return exitInterrupted
	case !started || errors.Is(err, molf.ErrUsage):
		fmt.Fprintf(a.log, "molf: %v\nRun '%s --help' for usage.\n", err, cmp.Or(cmd, root).CommandPath())
		return exitUsage
	default:
		fmt.Fprintf(a.log, "molf: %v\n", err)
		return exitFailure
	}
}

func (a *app) newRootCommand() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   "molf",
		Short: "Turn a table into a small, accurate neural network",
		Long: `molf turns a table into a small, accurate neural network.

Results go to standard output, and progress and notes to standard error. The file
name - means standard input. The exit status is 0 when done, 1 for bad input or a
failure, 2 for a usage error and 130 when interrupted.`,
		Example: `  molf fit runs.csv --target yield -o model.json
  molf predict model.json new.csv`,
		Version:       formatVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("molf {{.Version}}\n")
	root.AddCommand(a.newFitCommand(), a.newPredictCommand(), a.newEvalCommand(), a.newExplainCommand(), a.newCVCommand(), a.newCompareCommand(),
		a.newInspectCommand(), a.newForecastCommand(), a.newSimulateCommand(), a.newSolveCommand(), a.newSuggestCommand(),
		a.newExportCommand(), a.newGenerateCommand(), a.newVersionCommand(), a.newWorkerCommand())
	for _, cmd := range root.Commands() {
		cmd.SetUsageFunc(printUsage)
	}
	// Cobra would answer an unknown shell or topic with help, and status 0.
	root.InitDefaultCompletionCmd()
	root.InitDefaultHelpCmd()
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "completion":
			cmd.RunE = func(*cobra.Command, []string) error { return cmd.Help() }
		case "help":
			cmd.Args = func(_ *cobra.Command, topic []string) error {
				_, _, err := root.Find(topic)
				return err
			}
		}
	}
	return root
}

// recoverPanic turns a panic into an error, so that users never see a stack trace.
func recoverPanic[T any](fn func() (T, error)) (result T, err error) {
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("internal error, please report it: %v", value)
		}
	}()
	return fn()
}

// runUntilCanceled calls fn, which may block, as on a pipe, and returns early if
// ctx is canceled. fn may then still be running when the process exits.
func runUntilCanceled[T any](ctx context.Context, fn func() (T, error)) (T, error) {
	var result, zero T
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = recoverPanic(fn)
		done <- err
	}()
	select {
	case err := <-done:
		return result, err
	case <-ctx.Done():
		return zero, ctx.Err()
	}
}
