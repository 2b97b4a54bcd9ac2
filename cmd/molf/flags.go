package main

import (
	"encoding/csv"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/molf-nn/molf"
	"github.com/molf-nn/molf/table"
)

// parsedValue is a flag value with a parser. typeName names its value in --help.
type parsedValue[T any] struct {
	destination *T
	typeName    string
	parse       func(string) (T, error)
}

func (p parsedValue[T]) String() string { return "" }
func (p parsedValue[T]) Type() string   { return p.typeName }

func (p parsedValue[T]) Set(text string) (err error) {
	*p.destination, err = p.parse(text)
	return err
}

func addParsedFlag[T any](cmd *cobra.Command, destination *T, name, typeName string, parse func(string) (T, error), usage string) {
	cmd.Flags().Var(parsedValue[T]{destination, typeName, parse}, name, usage)
}

// addChoiceFlag adds an option that takes one of choices, in any letter case.
func addChoiceFlag[T ~string](cmd *cobra.Command, destination *T, name string, choices []T, usage string) {
	var names []string
	for _, choice := range choices {
		names = append(names, string(choice))
	}
	addParsedFlag(cmd, destination, name, "WORD", func(text string) (T, error) {
		if choice := T(strings.ToLower(text)); slices.Contains(choices, choice) {
			return choice, nil
		}
		return "", fmt.Errorf("expected one of: %s", strings.Join(names, " "))
	}, fmt.Sprintf(usage, strings.Join(names, ", ")))
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(names, cobra.ShellCompDirectiveNoFileComp)) // the option exists
}

// newIntParser returns a parser of integers of at least minimum.
func newIntParser(minimum int) func(string) (int, error) {
	return func(text string) (int, error) {
		// As a float, so that 1e6 and 1_000_000 are read too.
		v, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
		if err != nil || v != math.Trunc(v) || v < float64(minimum) || v > 1<<53 {
			return 0, fmt.Errorf("expected an integer of at least %d", minimum)
		}
		return int(v), nil
	}
}

func parseNonNegative(text string) (float64, error) {
	v, err := strconv.ParseFloat(text, 64)
	if err != nil || !(v >= 0) || math.IsInf(v, 0) {
		return 0, errors.New("expected a number of at least 0")
	}
	return v, nil
}

func parseFraction(text string) (float64, error) {
	v, err := strconv.ParseFloat(text, 64)
	if err != nil || !(v > 0 && v < 1) {
		return 0, errors.New("expected a fraction between 0 and 1, such as 0.9")
	}
	return v, nil
}

func parseHidden(text string) ([]int, error) {
	if strings.EqualFold(text, "auto") {
		return nil, nil
	}
	if text == "0" {
		return []int{}, nil
	}
	var hidden []int
	for size := range strings.SplitSeq(text, ",") {
		units, err := newIntParser(1)(size)
		if err != nil {
			return nil, errors.New("expected auto, or the units of each layer, such as 27 or 20,10")
		}
		hidden = append(hidden, units)
	}
	return hidden, nil
}

// parseDuration takes a bare number as seconds.
func parseDuration(text string) (time.Duration, error) {
	d, err := time.ParseDuration(text)
	if err != nil {
		d, err = time.ParseDuration(text + "s")
	}
	if err != nil || d <= 0 {
		return 0, errors.New("expected a duration such as 30s, 5m or 1h30m")
	}
	return d, nil
}

// parseLags reads a list such as "temp=1:3,heater=0:2,load=24".
func parseLags(text string) (lags []molf.Lag, err error) {
	for _, item := range (listValue{text}).splitItems() {
		column, lagRange, _ := strings.CutLast(item, "=")
		first, last, isRange := strings.Cut(lagRange, ":")
		if !isRange {
			last = first
		}
		from, fromErr := strconv.Atoi(strings.TrimSpace(first))
		to, toErr := strconv.Atoi(strings.TrimSpace(last))
		if column == "" || fromErr != nil || toErr != nil {
			return nil, fmt.Errorf("invalid lag %q: expected COLUMN=FROM:TO or COLUMN=LAG, such as temp=1:3", item)
		}
		lags = append(lags, molf.Lag{Column: strings.TrimSpace(column), From: from, To: to})
	}
	return lags, nil
}

func parseMemory(text string) (int64, error) {
	size, err := humanize.ParseBytes(text)
	if err != nil || size < humanize.MByte || size > math.MaxInt64 {
		return 0, errors.New("expected a size of at least 1MB, such as 512MB or 4GiB")
	}
	return int64(size), nil
}

func parseSeparator(text string) (byte, error) {
	choices := map[string]byte{"tab": '\t', `\t`: '\t', "space": ' ', "comma": ',', "semicolon": ';'}
	if separator, ok := choices[strings.ToLower(text)]; ok {
		return separator, nil
	}
	if len(text) != 1 {
		return 0, errors.New("expected one character, tab or space")
	}
	return text[0], nil
}

// listValue is a repeatable option whose values are separated by commas, and quoted as in CSV.
type listValue []string

func (l *listValue) String() string { return "" }
func (l *listValue) Type() string   { return "LIST" }

func (l *listValue) Set(text string) error {
	*l = append(*l, text)
	return nil
}

func (l listValue) splitItems() []string {
	var items []string
	for _, text := range l {
		reader := csv.NewReader(strings.NewReader(text))
		reader.LazyQuotes, reader.TrimLeadingSpace = true, true
		record, _ := reader.Read() // with lazy quotes, only an empty text fails
		items = append(items, record...)
	}
	return slices.DeleteFunc(items, func(item string) bool { return item == "" })
}

// resolveColumns is like splitItems, except that a value which is the name of a column, such
// as "depth, m", needs no quotes.
func (l listValue) resolveColumns(t *table.Table) []string {
	var names []string
	for _, text := range l {
		if _, err := t.Index(text); err == nil {
			names = append(names, text)
		} else {
			names = append(names, listValue{text}.splitItems()...)
		}
	}
	return names
}

// requireArguments checks for the named arguments. The last may be repeated if its name ends in "...".
func requireArguments(names ...string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < len(names):
			return fmt.Errorf("%s needs %s", cmd.Name(), strings.TrimSuffix(strings.Join(names, " and "), "..."))
		case len(args) > len(names) && !strings.HasSuffix(names[len(names)-1], "..."):
			return fmt.Errorf("unexpected argument %q", args[len(names)])
		}
		return nil
	}
}
