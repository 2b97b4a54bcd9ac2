package main

import (
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/spf13/pflag"
)

// TestMain puts the test binary on PATH as molf.
func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"molf": main}) }

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:   "testdata",
		Setup: writeTables,
		Cmds:  map[string]func(*testscript.TestScript, bool, []string){"exits": assertExitStatus, "json": assertJSONNumber, "near": assertColumnNear},
	})
}

func TestManualListsEveryFlag(t *testing.T) {
	manual, err := os.ReadFile("../../docs/commands.md")
	requireNoError(t, err)
	for _, cmd := range new(app).newRootCommand().Commands() {
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			if !regexp.MustCompile(`--` + f.Name + `[^a-z-]`).Match(manual) {
				t.Errorf("molf %s --%s is not in the manual", cmd.Name(), f.Name)
			}
		})
	}
}

// writeTables gives every script three tables whose exact models are known.
func writeTables(env *testscript.Env) error {
	random := rand.New(rand.NewPCG(1, 2))
	tables := map[string]string{"line.csv": "id,x,shift,y\n", "sides.csv": "u,v,side\n", "oven.csv": "heater,temp\n"}
	temp := 0.0
	for i := range 200 {
		x, v, heater := 2*random.Float64()-1, random.Float64(), random.Float64()
		tables["line.csv"] += fmt.Sprintf("row%d,%v,%s,%v\n", i, x, []string{"day", "night"}[i%2], 3*x+1000+10*float64(i%2))
		tables["sides.csv"] += fmt.Sprintf("%v,%v,%s\n", x+math.Copysign(0.5, x), v, map[bool]string{true: "=left", false: "right"}[x < 0])
		temp = 0.5*temp + heater
		tables["oven.csv"] += fmt.Sprintf("%v,%v\n", heater, temp)
	}
	for name, text := range tables {
		if err := os.WriteFile(env.WorkDir+"/"+name, []byte(text), 0o600); err != nil {
			return err
		}
	}
	return nil
}

func getExitStatus(err error) int {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	} else if err != nil {
		return -1
	}
	return 0
}

// assertExitStatus is "exits STATUS COMMAND...": the command must end with that status.
func assertExitStatus(ts *testscript.TestScript, _ bool, args []string) {
	if got := getExitStatus(ts.Exec(args[1], args[2:]...)); strconv.Itoa(got) != args[0] {
		ts.Fatalf("the exit status is %d, expected %s", got, args[0])
	}
}

func parseNumber(ts *testscript.TestScript, text string) float64 {
	v, err := strconv.ParseFloat(text, 64)
	ts.Check(err)
	return v
}

// assertJSONNumber is "json PATH LOW HIGH": the number at a dotted path of standard output lies in that range.
func assertJSONNumber(ts *testscript.TestScript, _ bool, args []string) {
	var value any
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &value))
	for step := range strings.SplitSeq(args[0], ".") {
		switch container := value.(type) {
		case []any:
			value = container[int(parseNumber(ts, step))]
		case map[string]any:
			value = container[step]
		}
	}
	if v, ok := value.(float64); !ok || v < parseNumber(ts, args[1]) || v > parseNumber(ts, args[2]) {
		ts.Fatalf("%s is %v, expected %s to %s", args[0], value, args[1], args[2])
	}
}

// assertColumnNear is "near COLUMN TOLERANCE VALUE...": it checks a whole column of the CSV on standard output.
func assertColumnNear(ts *testscript.TestScript, _ bool, args []string) {
	rows, err := csv.NewReader(strings.NewReader(ts.ReadFile("stdout"))).ReadAll()
	ts.Check(err)
	column, expected := slices.Index(rows[0], args[0]), args[2:]
	if column < 0 || len(rows)-1 != len(expected) {
		ts.Fatalf("expected %d rows of %s", len(expected), args[0])
	}
	for i, row := range rows[1:] {
		if !(math.Abs(parseNumber(ts, row[column])-parseNumber(ts, expected[i])) <= parseNumber(ts, args[1])) {
			ts.Fatalf("row %d of %s is %s, expected %s", i+1, args[0], row[column], expected[i])
		}
	}
}
