package worker

import (
	"bytes"
	"encoding/binary"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/molf-nn/molf"
)

const fieldsJSON = `[{"name":"x1","kind":"number"},{"name":"x2","kind":"number"},{"name":"y1","kind":"number"}]`

func encodeFrame(header string, payload ...[]byte) []byte {
	body := slices.Concat(payload...)
	prefix, _ := binary.Append(nil, binary.LittleEndian, []int64{int64(len(header)), int64(len(body))})
	return slices.Concat(prefix, []byte(header), body)
}

// encodeRequest returns a frame with one table. members are further JSON members of its header.
func encodeRequest(operation, members string, rows [][]float64, modelFile []byte) []byte {
	header := fmt.Sprintf(`{"operation":%q,"model_size":%d,"tables":[{"row_count":%d,"fields":%s}],%s}`, operation, len(modelFile), len(rows), fieldsJSON, members)
	return encodeFrame(header, modelFile, viewBytes(slices.Concat(rows...)))
}

func generateRows(count int) [][]float64 {
	random, rows := rand.New(rand.NewPCG(1, 2)), make([][]float64, count)
	for i := range rows {
		a, b := random.Float64(), random.Float64()
		rows[i] = []float64{a, b, math.Sin(3*a) + b + 0.1*random.NormFloat64()}
	}
	return rows
}

// fitDirectly returns the library's model of rows, and its file.
func fitDirectly(t testing.TB, rows [][]float64) (*molf.Model, []byte) {
	var x, y [][]float64
	for _, row := range rows {
		x, y = append(x, row[:2]), append(y, row[2:])
	}
	dataset, _ := molf.FromRows(x, y)
	model, _, err := molf.Fit(t.Context(), dataset, molf.Options{Method: "lm", Hidden: []int{3}, Iterations: 5, Threads: 1})
	if err != nil {
		t.Fatal(err)
	}
	var file bytes.Buffer
	if err := model.Write(&file); err != nil {
		t.Fatal(err)
	}
	return model, file.Bytes()
}

// client holds the other ends of a worker's pipes.
type client struct {
	t      *testing.T
	input  io.WriteCloser
	output io.Reader
}

func startWorker(t *testing.T) *client {
	inputReader, inputWriter := io.Pipe()
	outputReader, outputWriter := io.Pipe()
	done := make(chan error)
	go func() { done <- Serve(inputReader, outputWriter) }()
	t.Cleanup(func() {
		inputWriter.Close()
		if err := <-done; err != nil {
			t.Errorf("Serve returned %v at the end of its input, expected nil", err)
		}
	})
	return &client{t, inputWriter, outputReader}
}

func (c *client) readResponse() (r response, buffers map[string][]byte) {
	header, payload, err := readFrame(c.output)
	if err := errors.Join(err, json.Unmarshal(header, &r)); err != nil {
		c.t.Fatal(err)
	}
	buffers = map[string][]byte{}
	for _, b := range r.Buffers {
		buffers[b.Name], _ = io.ReadAll(io.LimitReader(payload, int64(b.Size)))
	}
	return r, buffers
}

// sendFrame returns the final response to frame.
func (c *client) sendFrame(frame []byte) (response, map[string][]byte) {
	if _, err := c.input.Write(frame); err != nil {
		c.t.Fatal(err)
	}
	for {
		if r, buffers := c.readResponse(); r.Progress == "" {
			return r, buffers
		}
	}
}

func TestFitAndPredictMatchLibrary(t *testing.T) {
	c, rows := startWorker(t), generateRows(batchValueCount+17)
	model, expectedFile := fitDirectly(t, rows[:200])
	r, buffers := c.sendFrame(encodeRequest("fit", `"new_model_id":1,"options":{"targets":["y1"],"method":"lm","hidden":[3],"iterations":5}`, rows[:200], nil))
	if r.Error != nil || !bytes.Equal(buffers["model"], expectedFile) {
		t.Fatalf("got error %v and a model of %d bytes, expected the library's %d bytes", r.Error, len(buffers["model"]), len(expectedFile))
	}
	in, expected := make([][]float64, len(rows)), make([]float64, len(rows))
	for i, row := range rows {
		in[i] = row[:2]
	}
	if err := model.PredictRows(slices.Collect(slices.Chunk(expected, 1)), in); err != nil {
		t.Fatal(err)
	}
	for _, threadCount := range []int{1, 2, 8} {
		r, buffers = c.sendFrame(encodeRequest("predict", fmt.Sprintf(`"model_id":1,"options":{"threads":%d}`, threadCount), rows, nil))
		if r.Error != nil || !bytes.Equal(buffers["values"], viewBytes(expected)) {
			t.Errorf("%d threads: got error %v or other values, expected the library's predictions", threadCount, r.Error)
		}
	}
}

func TestErrorsKeepFramesAligned(t *testing.T) {
	c, rows := startWorker(t), generateRows(30_000)
	_, modelFile := fitDirectly(t, rows[:100])
	infiniteRows := append(slices.Clone(rows), []float64{0, math.Inf(1), 0})
	for _, test := range []struct {
		frame    []byte
		expected string
	}{
		{encodeRequest("predict", `"model_id":1`, infiniteRows, modelFile), `row 30001, column "x2": +Inf is not a finite number`},
		{encodeRequest("predict", `"model_id":1`, infiniteRows, nil), "row 30001,"},
		{encodeRequest("predict", `"model_id":2`, rows, modelFile[:100]), "model"},
		{encodeRequest("predict", `"model_id":1,"released_ids":[1]`, rows, nil), "there is no model with the model_id 1"},
		{encodeRequest("train", `"model_id":0`, rows, nil), `there is no operation "train"`},
		{encodeRequest("fit", `"options":{"layers":2}`, rows, nil), `fit has no option "layers"`},
		{encodeRequest("fit", `"options":{"max_weights":1.5}`, rows, nil), `option "max_weights" must have the type int, got 1.5`},
		{encodeRequest("fit", `"options":{"hidden":"wide"}`, rows, nil), `option "hidden" must have the type list of int, got a string`},
		{encodeRequest("fit", `"options":{"time":"long"}`, rows, nil), `option "time" must have the type float64`},
		{encodeRequest("fit", `"options":{"max_weights":-5}`, rows, nil), "must be at least 0, got -5"},
		{encodeFrame(`{"operation":"fit"}`, modelFile), "fit takes 1 to 1 tables, got 0"},
		{encodeFrame(`{"operation":"fit","tables":[{"row_count":4000000000000,"fields":`+fieldsJSON+`}]}`, modelFile), "EOF"},
	} {
		if r, _ := c.sendFrame(test.frame); r.Error == nil || r.Error.Kind != "input" || !strings.Contains(r.Error.Message, test.expected) {
			t.Errorf("got %+v, expected an input error with %q", r.Error, test.expected)
		}
	}
}

func TestEndOfInputKeepsBestModel(t *testing.T) {
	c := startWorker(t)
	options := `"options":{"targets":["y1"],"method":"adam","hidden":[30],"plain":true,"iterations":100000000,"threads":1}`
	if _, err := c.input.Write(encodeRequest("fit", options, generateRows(2000), nil)); err != nil {
		t.Fatal(err)
	}
	r, buffers := c.readResponse()
	if r.Progress == "" {
		t.Fatalf("got %+v, expected progress", r)
	}
	c.input.Close()
	for r.Progress != "" {
		r, buffers = c.readResponse()
	}
	if _, err := molf.ReadModel(bytes.NewReader(buffers["model"])); err != nil || !strings.Contains(fmt.Sprint(r.Result), "stop:interrupted") {
		t.Errorf("got the errors %v and %v, expected the model of an interrupted fit", r.Error, err)
	}
}

func TestOptionsMatchGoFieldsByName(t *testing.T) {
	var actual trainingOptions
	r := request{Options: []byte(`{"max_weights":9,"time":1.5,"hidden":[],"decay":0,"auto_lags":true,"seed":18446744073709551615}`)}
	expected := trainingOptions{MaxWeights: 9, Time: 1500 * time.Millisecond, Hidden: []int{}, Decay: new(0.0), AutoLags: true, Seed: math.MaxUint64}
	if err := r.decodeOptions(&actual); err != nil || !reflect.DeepEqual(actual, expected) {
		t.Errorf("got %+v and error %v, expected %+v", actual, err, expected)
	}
}

// FuzzServe checks that any input gets well-formed frames, and no internal error.
func FuzzServe(f *testing.F) {
	rows := generateRows(30)
	_, modelFile := fitDirectly(f, rows)
	loadFrame := encodeFrame(fmt.Sprintf(`{"operation":"describe","model_id":1,"model_size":%d}`, len(modelFile)), modelFile)
	f.Add(`{"operation":"predict","model_id":1,"options":{"slopes":true,"interval":0.9},"tables":[{"row_count":1,"fields":`+fieldsJSON+`}]}`, viewBytes(rows[0]), []byte{})
	f.Add(`{"operation":"evaluate","model_id":1,"tables":[{"row_count":1,"fields":[{"name":"x1","kind":"text","levels":["a"]},`+
		`{"name":"x2","kind":"time","time_zone":"UTC"},{"name":"y1","kind":"boolean"}]}]}`, make([]byte, 24), loadFrame[:40])
	f.Add(`{"operation":"forecast","released_ids":[1]}`, []byte{}, bytes.Repeat([]byte{0x7f}, 20))
	// The fuzzer must not write files or start unbounded work.
	allOperations := operations
	f.Cleanup(func() { operations = allOperations })
	operations = map[string]operation{}
	for _, name := range []string{"describe", "predict", "evaluate", "forecast", "simulate"} {
		operations[name] = allOperations[name]
	}
	f.Fuzz(func(t *testing.T, header string, payload, trailer []byte) {
		var output bytes.Buffer
		_ = Serve(bytes.NewReader(slices.Concat(loadFrame, encodeFrame(header, payload), trailer)), &output)
		c, frameCount := &client{t: t, output: &output}, 0
		for ; output.Len() > 0; frameCount++ {
			if r, _ := c.readResponse(); r.Error != nil && r.Error.Kind == "internal" {
				t.Fatal(r.Error.Message)
			}
		}
		if frameCount < 2 {
			t.Errorf("got %d responses, expected one for each of the 2 whole frames", frameCount)
		}
	})
}
