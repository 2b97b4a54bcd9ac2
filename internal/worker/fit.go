package worker

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"strings"
	"time"

	"github.com/molf-nn/molf"
	"github.com/molf-nn/molf/internal/present"
	"github.com/molf-nn/molf/report"
)

// progressInterval is the shortest time between progress frames.
const progressInterval = 150 * time.Millisecond

// trainingOptions holds the options of fit and evaluate.
type trainingOptions struct {
	molf.Dataset
	molf.Options
}

func (c *call) readTrainingOptions() (ctx context.Context, o trainingOptions, err error) {
	if err = c.decodeOptions(&o); err != nil {
		return nil, o, err
	}
	if ctx, err = c.readTables(o.Memory); err != nil {
		return nil, o, err
	}
	o.Table = c.tables[0]
	return ctx, o, nil
}

// runFit trains a model, starting from the request's if it has one. The buffer "model"
// is the model file, and "summary" is the data for runReport.
func runFit(c *call) (*response, error) {
	ctx, o, err := c.readTrainingOptions()
	if err != nil {
		return nil, err
	}
	lastProgressTime := time.Now()
	o.Init, o.Progress = c.model, func(p molf.Progress) {
		if time.Since(lastProgressTime) >= progressInterval {
			lastProgressTime = time.Now()
			_ = writeFrame(c.output, &response{Progress: present.FormatProgress(p, "fit")}) // the final frame returns the same error
		}
	}
	model, summary, err := molf.Fit(ctx, o.Dataset, o.Options)
	if err != nil {
		return nil, err
	}
	var modelFile, encodedSummary bytes.Buffer
	if err := errors.Join(model.Write(&modelFile), gob.NewEncoder(&encodedSummary).Encode(summary)); err != nil {
		return nil, err
	}
	c.models[c.NewModelID] = model
	return &response{
		Result:  map[string]any{"description": describeModel(model), "summary": summary},
		Notes:   append(present.BuildColumnNotes(summary.Columns), summary.Notes...),
		Buffers: []buffer{newBuffer("model", modelFile.Bytes()), newBuffer("summary", encodedSummary.Bytes())},
	}, nil
}

// runReport renders as HTML the summary in the request's data. A table of the training rows completes it.
func runReport(c *call) (*response, error) {
	var o struct {
		trainingOptions
		Title string
	}
	var summary molf.Summary
	if err := errors.Join(c.decodeOptions(&o), gob.NewDecoder(bytes.NewReader(c.data)).Decode(&summary)); err != nil {
		return nil, err
	}
	ctx, err := c.readTables(o.Memory)
	if err != nil {
		return nil, err
	}
	if len(c.tables) > 0 {
		o.Table = c.tables[0]
		if err := report.CompleteSummary(ctx, &summary, c.model, o.Dataset, o.Options); err != nil {
			return nil, err
		}
	}
	var page strings.Builder
	err = report.Fit(&page, o.Title, &summary)
	return &response{Result: page.String()}, err
}

func runEvaluate(c *call) (*response, error) {
	ctx, o, err := c.readTrainingOptions()
	if err != nil {
		return nil, err
	}
	evaluation, err := molf.Evaluate(ctx, c.model, o.Dataset, o.Options)
	if err != nil {
		return nil, err
	}
	return &response{Result: evaluation, Notes: evaluation.Notes}, nil
}
