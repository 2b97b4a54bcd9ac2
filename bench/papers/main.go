// Command papers repeats the experiments of the Adapt-MOLF paper and of the
// letter on OLL, and rewrites the tables and plots of docs/papers.md.
//
//	go run ./papers -data DIRECTORY [EXPERIMENT...]
//
// DIRECTORY contains NAME.train.csv and NAME.test.csv for twod, single2, oh7 and
// mattrn, with the targets last. flux and lorenz do not need it. Only flux
// measures time; the others are deterministic for each instruction set.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"maps"
	"slices"
	"strings"
	"time"
)

// environment holds the inputs and the output page of every experiment.
type environment struct {
	ctx           context.Context
	dataDirectory string
	page
}

var experiments = map[string]func(environment) error{
	"twod":    twod.runExperiment,
	"single2": single2.runExperiment,
	"oh7":     oh7.runExperiment,
	"mattrn":  mattrn.runExperiment,
	"seeds":   environment.compareSeeds,
	"methods": environment.compareMethods,
	"flux":    environment.runFlux,
	"lorenz":  environment.runLorenz,
}

func main() {
	log.SetFlags(0)
	e := environment{ctx: context.Background()}
	flag.StringVar(&e.dataDirectory, "data", "data", "the `directory` of the four public tables")
	flag.StringVar(&e.docsDirectory, "docs", "../docs", "the `directory` of papers.md")
	allNames := slices.Sorted(maps.Keys(experiments))
	flag.Usage = func() {
		log.Printf("usage: papers [options] [%s]...", strings.Join(allNames, "|"))
		flag.PrintDefaults()
	}
	flag.Parse()
	names := flag.Args()
	if len(names) == 0 {
		names = allNames
	}
	for _, name := range names {
		run, ok := experiments[name]
		if !ok {
			log.Fatalf("unknown experiment %q: expected one of %s", name, strings.Join(allNames, ", "))
		}
		start := time.Now()
		if err := run(e); err != nil {
			log.Fatalf("%s: %v", name, err)
		}
		fmt.Printf("%s took %.0f s\n\n", name, time.Since(start).Seconds())
	}
}

func mapSlice[T, U any](items []T, convert func(T) U) []U {
	results := make([]U, len(items))
	for i, item := range items {
		results[i] = convert(item)
	}
	return results
}
