// Package worker runs molf's operations for a parent process, such as the Python package, over a pair of pipes.
//
// Each direction carries frames: the sizes of a header and of a payload as little-endian uint64, the header
// in JSON, and the payload. The worker answers one request at a time. The end of its input cancels the
// current operation, whose response is still written, and then ends the worker.
//
// The protocol is private: the client is built from the same source.
package worker

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"runtime/debug"
	"sync"
	"syscall"
	"time"

	"github.com/molf-nn/molf"
	"github.com/molf-nn/molf/internal/usage"
	"github.com/molf-nn/molf/table"
)

const (
	pipeBufferSize = 64 << 10
	// idleTimeout is how long the worker waits after a request before it returns its free memory to the system.
	idleTimeout = 2 * time.Second
)

type operation struct {
	run                          func(*call) (*response, error)
	needsModel                   bool
	minTableCount, maxTableCount int
}

var operations = map[string]operation{
	"fit":       {run: runFit, minTableCount: 1, maxTableCount: 1},
	"report":    {run: runReport, needsModel: true, maxTableCount: 1},
	"describe":  {run: runDescribe, needsModel: true},
	"save":      {run: runSave, needsModel: true},
	"export":    {run: runExport, needsModel: true},
	"predict":   {run: runPredict, needsModel: true, minTableCount: 1, maxTableCount: 1},
	"evaluate":  {run: runEvaluate, needsModel: true, minTableCount: 1, maxTableCount: 1},
	"forecast":  {run: runForecast, needsModel: true, minTableCount: 1, maxTableCount: 2},
	"solve":     {run: runSolve, needsModel: true},
	"suggest":   {run: runSuggest, maxTableCount: 1},
	"explain":   {run: runExplain, needsModel: true, maxTableCount: 1},
	"attribute": {run: runAttribute, needsModel: true, minTableCount: 1, maxTableCount: 2},
	"simulate":  {run: runSimulate, needsModel: true, minTableCount: 1, maxTableCount: 1},
}

type server struct {
	input  *bufio.Reader
	output *bufio.Writer
	models map[int]*molf.Model
	// lastReader is that of the last prediction. Building one takes most of the time of a single row.
	lastReader *predictionReader
}

// call is one request in progress.
type call struct {
	request
	*server
	payload *io.LimitedReader
	data    []byte
	model   *molf.Model    // nil if the request names none
	tables  []*table.Table // closed after the call
	// inputWatcher is running from readTables until the next request or the end of the input.
	inputWatcher sync.WaitGroup
}

// Serve answers the requests in input until it ends.
func Serve(input io.Reader, output io.Writer) error {
	s := &server{input: bufio.NewReaderSize(input, pipeBufferSize), output: bufio.NewWriterSize(output, pipeBufferSize), models: map[int]*molf.Model{}}
	idleTimer := time.AfterFunc(idleTimeout, debug.FreeOSMemory)
	defer idleTimer.Stop()
	for {
		header, payload, err := readFrame(s.input)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		idleTimer.Stop()
		c := &call{server: s, payload: payload}
		result, err := c.runOperation(header)
		if err != nil {
			result = &response{Error: describeFailure(err)}
		}
		// The client reads only after it has written the whole request.
		if _, err := io.Copy(io.Discard, payload); err != nil {
			return err
		}
		if err := writeFrame(s.output, result); err != nil {
			return err
		}
		for _, t := range c.tables {
			t.Close()
		}
		idleTimer.Reset(idleTimeout)
		c.inputWatcher.Wait()
	}
}

var errInternal = errors.New("internal error, please report it")

// recoverPanic stores a panic in err. It must be deferred.
func recoverPanic(err *error) {
	if value := recover(); value != nil {
		*err = fmt.Errorf("%w: %v", errInternal, value)
	}
}

func (c *call) runOperation(header []byte) (_ *response, err error) {
	defer recoverPanic(&err)
	if err := json.Unmarshal(header, &c.request, json.RejectUnknownMembers(true)); err != nil {
		return nil, err
	}
	for _, id := range c.ReleasedIDs {
		delete(c.models, id)
		c.lastReader = nil
	}
	if c.ModelSize != 0 {
		file := io.LimitReader(c.payload, c.ModelSize)
		model, err := molf.ReadModel(file)
		if _, discardErr := io.Copy(io.Discard, file); err != nil || discardErr != nil {
			return nil, cmp.Or(err, discardErr)
		}
		c.models[c.ModelID] = model
	}
	if c.data, err = io.ReadAll(io.LimitReader(c.payload, c.DataSize)); err != nil {
		return nil, err
	}
	c.model = c.models[c.ModelID]
	op, isKnown := operations[c.Operation]
	switch {
	case !isKnown:
		return nil, usage.Errorf("there is no operation %q", c.Operation)
	case c.model == nil && (op.needsModel || c.ModelID != 0):
		return nil, usage.Errorf("there is no model with the model_id %d", c.ModelID)
	case len(c.Tables) < op.minTableCount || len(c.Tables) > op.maxTableCount:
		return nil, usage.Errorf("%s takes %d to %d tables, got %d", c.Operation, op.minTableCount, op.maxTableCount, len(c.Tables))
	}
	return op.run(c)
}

func describeFailure(err error) *failure {
	f := &failure{Kind: "input", Message: err.Error()}
	errno, isSystemError := errors.AsType[syscall.Errno](err)
	_, isPathError := errors.AsType[*fs.PathError](err)
	switch {
	case errors.Is(err, errInternal):
		f.Kind = "internal"
	case errors.Is(err, context.Canceled):
		f.Kind = "interrupted"
	case isSystemError || isPathError:
		f.Kind, f.Errno = "file", int(errno)
	}
	return f
}

// newValueReader returns a reader of a table that is next in the payload. memory is the budget of [molf.Options].
func (c *call) newValueReader(header tableHeader, memory int64) (_ *table.ValueReader, fields []table.Field, _ error) {
	if err := json.Unmarshal(header.Fields, &fields, json.RejectUnknownMembers(true)); err != nil {
		return nil, nil, err
	}
	options := table.Options{Memory: molf.TableMemory(cmp.Or(max(memory, 0), molf.DefaultMemory()))}
	if c.model != nil {
		options.Known = c.model.Readings()
	}
	reader, err := table.NewValueReader(c.payload, fields, options)
	return reader, fields, err
}

// readTables reads the rest of the payload into c.tables. It returns a context that the end of the input cancels.
func (c *call) readTables(memory int64) (context.Context, error) {
	for _, header := range c.Tables {
		reader, _, err := c.newValueReader(header, memory)
		if err != nil {
			return nil, err
		}
		t, err := reader.ReadTable(header.RowCount)
		if err != nil {
			return nil, err
		}
		c.tables = append(c.tables, t)
	}
	if c.payload.N != 0 {
		return nil, fmt.Errorf("the payload has %d bytes after its tables", c.payload.N)
	}
	ctx, cancel := context.WithCancel(context.Background())
	c.inputWatcher.Go(func() {
		if _, err := c.input.Peek(1); err != nil {
			cancel()
		}
	})
	return ctx, nil
}
