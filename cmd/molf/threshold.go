package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
)

// addThresholdFlag adds --threshold, which may be repeated. A label may contain commas and equals signs.
func addThresholdFlag(cmd *cobra.Command, thresholds *map[string]float64) {
	parsed := map[string]float64{}
	addParsedFlag(cmd, thresholds, "threshold", "CLASS=P", func(text string) (map[string]float64, error) {
		label, number, _ := strings.CutLast(text, "=")
		threshold, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
		if err != nil {
			return nil, errors.New("expected a class and a probability, such as fault=0.2")
		}
		if _, isRepeated := parsed[label]; isRepeated {
			return nil, fmt.Errorf("the class %q already has a threshold", label)
		}
		parsed[label] = threshold
		return parsed, nil
	}, "predict CLASS when its probability is at least P; may be repeated")
}
