package worker

import (
	"bytes"
	"cmp"
	"encoding/json/jsontext"
	"runtime"
	"slices"
	"sync"

	"github.com/molf-nn/molf"
	"github.com/molf-nn/molf/internal/present"
	"github.com/molf-nn/molf/table"
)

// batchValueCount is the size of a batch of rows, which stays in a core's cache from the pipe to its results.
const batchValueCount = 1 << 16

// The buffers of a prediction, by index. All are row-major float64, except for one byte of status flags in each row.
const (
	valuesIndex = iota
	lowIndex
	highIndex
	slopesIndex
	classesIndex
	statusIndex
)

var predictionBufferNames = [...]string{"values", "low", "high", "slopes", "classes", "status"}

type predictedBatch struct {
	parts       [len(predictionBufferNames)][]byte
	statusFlags molf.Status // of any row
	err         error
}

// predictionReader reads the tables that have given fields, for one model.
type predictionReader struct {
	*table.ValueReader
	model         *molf.Model
	fields        jsontext.Value
	batchRowCount int
}

func (c *call) getPredictionReader(header tableHeader) (*predictionReader, error) {
	if last := c.lastReader; last != nil && last.model == c.model && bytes.Equal(last.fields, header.Fields) {
		last.Reset(c.payload)
		return last, nil
	}
	reader, fields, err := c.newValueReader(header, 0)
	if err != nil {
		return nil, err
	}
	batchRowCount := max(256, batchValueCount/len(fields))
	for _, field := range fields {
		batchRowCount = max(batchRowCount, 4*len(field.Levels)) // each batch matches all levels to the model's
	}
	c.lastReader = &predictionReader{reader, c.model, header.Fields, batchRowCount}
	return c.lastReader, nil
}

// runPredict predicts batches of rows on several threads, while the next ones arrive.
func runPredict(c *call) (*response, error) {
	var o molf.PredictOptions
	if err := c.decodeOptions(&o); err != nil {
		return nil, err
	}
	if err := (molf.Options{Threads: o.Threads}).Validate(); err != nil {
		return nil, err
	}
	header, threadCount := c.Tables[0], cmp.Or(o.Threads, runtime.GOMAXPROCS(0))
	reader, err := c.getPredictionReader(header)
	if err != nil {
		return nil, err
	}
	batchRowCount := reader.batchRowCount
	isConcurrent := threadCount > 1 && header.RowCount > threadCount*batchRowCount && !c.model.Lagged()
	if isConcurrent {
		o.Threads = 1
	}
	predictor, err := c.model.NewPredictor(o)
	if err != nil {
		return nil, err
	}
	var batches []*predictedBatch
	var running sync.WaitGroup
	defer running.Wait()
	semaphore, classes := make(chan struct{}, threadCount), c.model.Classes()
	for first := 0; first == 0 || first < header.RowCount; first += batchRowCount {
		rows, err := reader.ReadTable(min(batchRowCount, header.RowCount-first))
		if err != nil {
			return nil, err
		}
		batch := &predictedBatch{}
		batches = append(batches, batch)
		if !isConcurrent {
			batch.predictRows(predictor, rows, classes)
			continue
		}
		semaphore <- struct{}{}
		running.Go(func() {
			batch.predictRows(predictor, rows, classes)
			<-semaphore
		})
	}
	running.Wait()
	return joinBatches(batches)
}

func (b *predictedBatch) predictRows(predictor *molf.Predictor, rows *table.Table, classes []string) {
	defer recoverPanic(&b.err)
	defer rows.Close()
	var p *molf.Predictions
	if p, b.err = predictor.Predict(rows); b.err == nil {
		b.setPredictions(p, classes)
	}
}

func (b *predictedBatch) setPredictions(p *molf.Predictions, classes []string) {
	b.parts[valuesIndex], b.parts[statusIndex] = interleaveColumns(p.Values), viewBytes(p.Status)
	b.parts[lowIndex], b.parts[highIndex] = interleaveColumns(p.Low), interleaveColumns(p.High)
	b.parts[slopesIndex] = interleaveColumns(slices.Concat(p.Slopes...))
	classIndices := make([]float64, len(p.Labels))
	for row, label := range p.Labels {
		classIndices[row] = float64(slices.Index(classes, label))
	}
	b.parts[classesIndex] = viewBytes(classIndices)
	for _, status := range p.Status {
		b.statusFlags |= status
	}
}

// interleaveColumns returns the values of columns in row-major order.
func interleaveColumns(columns [][]float64) []byte {
	switch len(columns) {
	case 0:
		return nil
	case 1:
		return viewBytes(columns[0])
	}
	values := make([]float64, len(columns)*len(columns[0]))
	for j, column := range columns {
		for row, value := range column {
			values[row*len(columns)+j] = value
		}
	}
	return viewBytes(values)
}

// joinBatches returns the first error, or else the batches' results. The notes have no row
// counts, so that a client that suppresses repeated warnings shows each once.
func joinBatches(batches []*predictedBatch) (*response, error) {
	var statusFlags molf.Status
	for _, batch := range batches {
		if batch.err != nil {
			return nil, batch.err
		}
		statusFlags |= batch.statusFlags
	}
	result := &response{Buffers: joinBuffers(batches)}
	for _, note := range present.StatusNotes {
		if statusFlags&note.Flag != 0 {
			result.Notes = append(result.Notes, "a row has "+note.Text)
		}
	}
	return result, nil
}

// joinBuffers returns the buffers that are not empty.
func joinBuffers(batches []*predictedBatch) (buffers []buffer) {
	for i, name := range predictionBufferNames {
		parts := make([][]byte, len(batches))
		for k, batch := range batches {
			parts[k] = batch.parts[i]
		}
		if b := newBuffer(name, parts...); b.Size > 0 {
			buffers = append(buffers, b)
		}
	}
	return buffers
}
