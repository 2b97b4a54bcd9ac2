package main

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"
)

const sectionKey = "section"

// addFlagSection lists the flags that add defines under heading in --help.
func addFlagSection(cmd *cobra.Command, heading string, add func()) {
	var existing []*pflag.Flag
	cmd.Flags().VisitAll(func(f *pflag.Flag) { existing = append(existing, f) })
	add()
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		if !slices.Contains(existing, f) {
			_ = cmd.Flags().SetAnnotation(f.Name, sectionKey, []string{heading}) // the option exists
		}
	})
}

// printUsage prints a command's examples, then its options section by section.
func printUsage(cmd *cobra.Command) error {
	headings := []string{"Options"}
	sections := map[string]*pflag.FlagSet{"Options": {}}
	cmd.Flags().SortFlags = false
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		heading := append(f.Annotations[sectionKey], "Options")[0]
		if sections[heading] == nil {
			headings, sections[heading] = append(headings, heading), &pflag.FlagSet{}
		}
		displayed := *f
		if f.Value.Type() == "bool" {
			displayed.Value, displayed.NoOptDefVal, displayed.DefValue = parsedValue[bool]{}, "", "" // a Boolean flag, without pflag's [=true|false]
		}
		sections[heading].AddFlag(&displayed)
	})
	width, _, err := term.GetSize(int(os.Stdout.Fd()))
	if err != nil {
		width = 0 // no wrapping
	}
	var text strings.Builder
	fmt.Fprintf(&text, "Usage:\n  %s\n\nExamples:\n%s\n", cmd.UseLine(), cmd.Example)
	for _, heading := range headings {
		fmt.Fprintf(&text, "\n%s:\n%s", heading, sections[heading].FlagUsagesWrapped(width))
	}
	_, err = fmt.Fprint(cmd.OutOrStderr(), text.String())
	return err
}
