package worker

import (
	"context"
	"slices"
	"strings"

	"github.com/molf-nn/molf"
	"github.com/molf-nn/molf/internal/present"
	"github.com/molf-nn/molf/report"
)

// explainModel takes the distribution of the inputs from the first table, if there is one.
func (c *call) explainModel() (context.Context, *molf.Explanation, error) {
	var o molf.ExplainOptions
	if err := c.decodeOptions(&o); err != nil {
		return nil, nil, err
	}
	ctx, err := c.readTables(0)
	if err != nil {
		return nil, nil, err
	}
	if o.Table = nil; len(c.tables) > 0 {
		o.Table = c.tables[0]
	}
	explanation, err := c.model.Explain(ctx, o)
	return ctx, explanation, err
}

func runExplain(c *call) (*response, error) {
	_, explanation, err := c.explainModel()
	if err != nil {
		return nil, err
	}
	var page strings.Builder
	err = report.Explanation(&page, "Explanation of "+present.FormatList(c.model.Targets(), 4), explanation)
	return &response{Result: map[string]any{"data": explanation, "html": page.String()}, Notes: explanation.Notes}, err
}

// runAttribute attributes the predictions of the last table. The result is the baselines.
func runAttribute(c *call) (*response, error) {
	ctx, explanation, err := c.explainModel()
	if err != nil {
		return nil, err
	}
	var baselines []float64
	var parts [][]byte
	for batch, err := range explanation.Attribute(ctx, c.tables[len(c.tables)-1]) {
		if err != nil {
			return nil, err
		}
		baselines, parts = batch.Baselines, append(parts, interleaveColumns(slices.Concat(batch.Inputs...)))
	}
	return &response{Result: baselines, Notes: explanation.Notes, Buffers: []buffer{newBuffer("attributions", parts...)}}, nil
}
