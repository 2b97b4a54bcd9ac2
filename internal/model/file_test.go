package model_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/model"
	"github.com/molf-nn/molf/internal/model/modeltest"
	"github.com/molf-nn/molf/internal/network"
	"github.com/molf-nn/molf/internal/transform"
)

func serializeModel(t testing.TB, m *model.Model) []byte {
	t.Helper()
	var file bytes.Buffer
	if err := m.Write(&file); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

// releasedFiles were written in format version 1. They must never be changed.
var releasedFiles = []string{"testdata/v1-numbers", "testdata/v1-classes"}

func readFile(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func parseModel(t testing.TB, file []byte) *model.Model {
	t.Helper()
	m, err := model.ReadModel(bytes.NewReader(file))
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// runAllPredictions runs every kind of prediction on edge-case rows.
func runAllPredictions(m *model.Model) {
	rows := modeltest.GenerateRows(m.Schema, 12, true)
	outputs := m.Schema.CountOutputs()
	m.PredictRows(model.NewColumns(len(rows), outputs), rows)
	m.ComputeJacobian(make([]float64, outputs*len(rows[0])), rows[0])
	if m.Noise != nil {
		m.ComputeHalfWidths(model.NewColumns(outputs, len(rows)), transposeRows(rows), 0.9)
	}
}

func TestVersion1FilesPredictAsReleased(t *testing.T) {
	for _, name := range releasedFiles {
		m := parseModel(t, readFile(t, name+".json"))
		var expected []struct {
			Row                 []*float64 // nil is a missing value
			Results, HalfWidths []float64
		}
		if err := json.Unmarshal(readFile(t, name+".expected.json"), &expected); err != nil || len(expected) == 0 {
			t.Fatal(name, err)
		}
		isClose := func(a, b float64) bool { return math.Abs(a-b) <= 1e-11*math.Abs(b) }
		for r, w := range expected {
			row := slices.Repeat([]float64{math.NaN()}, len(w.Row))
			for i, v := range w.Row {
				if v != nil {
					row[i] = *v
				}
			}
			results, halfWidths := make([]float64, len(w.Results)), make([]float64, len(w.HalfWidths))
			if m.PredictRow(results, row); len(halfWidths) > 0 {
				m.ComputeHalfWidths(slices.Collect(slices.Chunk(halfWidths, 1)), transposeRows([][]float64{row}), 0.9)
			}
			if !slices.EqualFunc(results, w.Results, isClose) || !slices.EqualFunc(halfWidths, w.HalfWidths, isClose) {
				t.Errorf("%s, row %d: %v ± %v, expected %v ± %v", name, r, results, halfWidths, w.Results, w.HalfWidths)
			}
		}
	}
}

func TestReformattedFileIsEquivalent(t *testing.T) {
	file := readFile(t, releasedFiles[0]+".json")
	var fields map[string]any
	if err := json.Unmarshal(file, &fields); err != nil {
		t.Fatal(err)
	}
	sorted, err := json.MarshalIndent(fields, "", "\t")
	if err != nil {
		t.Fatal(err)
	}
	// As an editor on Windows would save it.
	saved := slices.Concat([]byte("\ufeff"), bytes.ReplaceAll(sorted, []byte("\n"), []byte("\r\n")))
	if !reflect.DeepEqual(parseModel(t, saved).Parts, parseModel(t, file).Parts) {
		t.Error("the layout changes the model")
	}
}

func TestInvalidFilesReportTheCause(t *testing.T) {
	file := string(readFile(t, releasedFiles[0]+".json"))
	for _, c := range []struct{ file, expected string }{
		{"", "the file is empty"},
		{"x,y\n1,2\n", "not a molf model"},
		{`{"name": "something else"}`, "not a molf model"},
		{file[:len(file)/2], "damaged"},
		{file + file, "damaged"},
		{strings.Replace(file, `"version":1`, `"version":0`, 1), "no format version"},
		{strings.Replace(file, `"version":1`, `"version":3`, 1), "upgrade molf"},
		{`{"format": "molf model", "networks": "in a new form", "version": 3}`, "upgrade molf"},
		{strings.Replace(file, `"tanh"`, `"relu"`, 1), "checksum"},
		{`{"format": "molf model", "version": 1}`, "damaged"},
	} {
		_, err := model.ReadModel(strings.NewReader(c.file))
		isNotModel := c.expected == "not a molf model" || c.file == ""
		if err == nil || !strings.Contains(err.Error(), c.expected) || errors.Is(err, model.ErrNotModel) != isNotModel {
			t.Errorf("%.40q: expected %q, got %v", c.file, c.expected, err)
		}
	}
}

func TestChecksumDetectsEveryChangedByte(t *testing.T) {
	m := modeltest.NewNumericTable(2, 1).BuildModel(encode.Clipped, modeltest.Layers{Activation: network.Tanh, Hidden: []int{2}})
	file := serializeModel(t, m)
	for i := range file {
		damaged := slices.Clone(file)
		damaged[i] ^= 1 << (i % 3)
		if actual, err := model.ReadModel(bytes.NewReader(damaged)); err == nil && !reflect.DeepEqual(actual.Parts, m.Parts) {
			t.Fatalf("byte %d changes the model without an error: %s", i, damaged[max(0, i-30):i+1])
		}
	}
}

// Each of these has the right checksum, as a file from another program might.
func TestInconsistentFilesAreRejected(t *testing.T) {
	for name, corrupt := range map[string]func(*model.Parts){
		"no network":             func(p *model.Parts) { p.Nets = nil },
		"nil network":            func(p *model.Parts) { p.Nets[0] = nil },
		"few weights":            func(p *model.Parts) { p.Nets[0].Weights = p.Nets[0].Weights[1:] },
		"huge layer":             func(p *model.Parts) { p.Nets[0].Hidden[0] = math.MaxInt },
		"activation":             func(p *model.Parts) { p.Nets[0].Activation = "swish" },
		"input index":            func(p *model.Parts) { p.Schema.Features[0].Input = 99 },
		"unknown kind":           func(p *model.Parts) { p.Schema.Inputs[0].Kind = `"` },
		"short probe":            func(p *model.Parts) { p.Schema.Probes[0] = nil },
		"short ensemble weights": func(p *model.Parts) { p.Weights = [][]float64{{1}} },
		"zero ensemble weights": func(p *model.Parts) {
			p.Weights = model.NewColumns(len(p.Nets), p.Schema.CountOutputs())
		},
		"no errors":    func(p *model.Parts) { p.Errors = nil },
		"no quantiles": func(p *model.Parts) { p.Noise[0].Quantiles = nil },
		"term index":   func(p *model.Parts) { p.Noise[0].Terms = []model.Term{{Feature: 99}} },
	} {
		m := parseModel(t, readFile(t, releasedFiles[0]+".json"))
		corrupt(&m.Parts)
		if _, err := model.ReadModel(bytes.NewReader(serializeModel(t, m))); err == nil || !strings.Contains(err.Error(), "damaged") || strings.Contains(err.Error(), "checksum") {
			t.Errorf("%s: %v", name, err)
		}
	}
}

type unregisteredTransform struct{ transform.Identity }

func (unregisteredTransform) GetSpec() transform.Spec { return transform.Spec{Name: "unregistered"} }

func TestVersion2IsWrittenOnlyForNewTransforms(t *testing.T) {
	inputsOnly, targetsOnly := modeltest.ExtendedEncoding, modeltest.ExtendedEncoding
	inputsOnly.TargetFitters, targetsOnly.InputFitters = nil, nil
	for _, c := range []struct {
		spec    encode.EncodingSpec
		version int
	}{{encode.AsinhAugmented.GetSpec(), 1}, {inputsOnly, 2}, {targetsOnly, 2}} {
		m := modeltest.NewMixedTable(false).BuildModelForSpec(c.spec, modeltest.Layers{})
		file := serializeModel(t, m)
		if !bytes.Contains(file, fmt.Appendf(nil, `"version":%d,`, c.version)) {
			t.Errorf("the file starts with %.50s, expected version %d", file, c.version)
		}
		if !reflect.DeepEqual(parseModel(t, file).Parts, m.Parts) {
			t.Errorf("version %d: the model differs after a round trip", c.version)
		}
	}
}

func TestUnknownTransformRequestsUpgrade(t *testing.T) {
	m := modeltest.NewNumericTable(1, 1).BuildModel(encode.Linear, modeltest.Layers{})
	m.Schema.Features[0].Transform = unregisteredTransform{}
	_, err := model.ReadModel(bytes.NewReader(serializeModel(t, m)))
	if !errors.Is(err, transform.ErrUnknown) || !strings.Contains(err.Error(), "upgrade molf") {
		t.Errorf("error is %v, expected a request to upgrade", err)
	}
}

// oversizedFile reports a size of 1 TiB.
type oversizedFile struct {
	fs.File
	fs.FileInfo
}

func (f oversizedFile) Stat() (fs.FileInfo, error) { return f, nil }
func (oversizedFile) Size() int64                  { return 1 << 40 }

func TestOversizedFilesAreRejected(t *testing.T) {
	file, err := os.Open(releasedFiles[0] + ".json")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	const prefix = `{"format": "molf model", "version": 1, "schema": {"inputs": [`
	for name, reader := range map[string]io.Reader{
		"size":    oversizedFile{File: file},
		"objects": strings.NewReader(prefix + strings.Repeat("{},", 3<<20)),
		"nulls":   strings.NewReader(prefix + strings.Repeat("null,", 3<<20)),
	} {
		if _, err := model.ReadModel(reader); err == nil || !strings.Contains(err.Error(), "too large") {
			t.Errorf("%s: error is %v, expected a size limit", name, err)
		}
	}
}

// FuzzRead also gives each input a valid checksum, so that it reaches validation and prediction.
func FuzzRead(f *testing.F) {
	for _, name := range releasedFiles {
		f.Add(readFile(f, name+".json"))
	}
	f.Add(serializeModel(f, modeltest.NewNumericTable(1, 1).BuildModel(encode.Linear, modeltest.Layers{Activation: network.ReLU, Hidden: []int{1, 2}})))
	f.Fuzz(func(t *testing.T, file []byte) {
		if parts, err := model.DecodeUncheckedParts(file); err == nil {
			if m, err := model.ReadModel(bytes.NewReader(serializeModel(t, &model.Model{Parts: parts}))); err == nil {
				runAllPredictions(m)
			}
		}
		if m, err := model.ReadModel(bytes.NewReader(file)); err == nil {
			parseModel(t, serializeModel(t, m))
		}
	})
}

func BenchmarkFile(b *testing.B) {
	for _, layers := range []modeltest.Layers{{Activation: network.Tanh, Hidden: []int{30}}, {Activation: network.ReLU, Hidden: []int{256, 256}}} {
		m := modeltest.NewNumericTable(16, 1).BuildModel(encode.Clipped, slices.Repeat([]modeltest.Layers{layers}, 10)...)
		file := serializeModel(b, m)
		for name, run := range map[string]func(){"write": func() { serializeModel(b, m) }, "read": func() { parseModel(b, file) }} {
			b.Run(fmt.Sprint(name, layers.Hidden), func(b *testing.B) {
				for b.Loop() {
					run()
				}
				b.ReportMetric(float64(len(file)), "bytes")
			})
		}
	}
}
