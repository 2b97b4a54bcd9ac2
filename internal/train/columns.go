package train

import (
	"fmt"

	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/evaluator"
	"github.com/molf-nn/molf/internal/split"
)

// columnSubset is Data with only some of its inputs or outputs. A nil list keeps all.
type columnSubset struct {
	Data
	inputs, outputs []int
}

func (d columnSubset) GetDimensions(e encode.Encoding) (inputCount, outputCount int) {
	if inputCount, outputCount = d.Data.GetDimensions(e); d.inputs != nil {
		inputCount = len(d.inputs)
	}
	if d.outputs != nil {
		outputCount = len(d.outputs)
	}
	return inputCount, outputCount
}

func (d columnSubset) VisitBatches(e encode.Encoding, subset split.Subset, add func(evaluator.Batch)) error {
	allInputCount, _ := d.Data.GetDimensions(e)
	inputCount, _ := d.GetDimensions(e)
	return d.Data.VisitBatches(e, subset, func(batch evaluator.Batch) {
		readColumn := batch.ReadColumn
		batch.ReadColumn = func(dst []float64, column, firstRow int) {
			if column < inputCount {
				readColumn(dst, mapIndex(d.inputs, column), firstRow)
			} else {
				readColumn(dst, allInputCount+mapIndex(d.outputs, column-inputCount), firstRow)
			}
		}
		add(batch)
	})
}

func (d columnSubset) DecodeOutputs(e encode.Encoding, output int, values []float64) {
	d.Data.DecodeOutputs(e, mapIndex(d.outputs, output), values)
}

func mapIndex(indices []int, i int) int {
	if indices == nil {
		return i
	}
	return indices[i]
}

// RestrictOutputs makes the rest of the session train on the listed outputs alone, on every rank.
func (s *Session) RestrictOutputs(outputs []int) error {
	s.ReleaseFolds(func(encode.Encoding) bool { return false })
	s.restrictLocalOutputs(outputs)
	return s.broadcastCommand(command{Opcode: opRestrictOutputs, Outputs: outputs})
}

func (s *Session) restrictLocalOutputs(outputs []int) {
	s.Data, s.runScope = columnSubset{Data: s.Data, outputs: outputs}, s.runScope+fmt.Sprint(outputs)
}
