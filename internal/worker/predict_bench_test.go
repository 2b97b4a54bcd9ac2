package worker

import (
	"bytes"
	"encoding/json/v2"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/molf-nn/molf"
	"github.com/molf-nn/molf/table"
)

// BenchmarkPredict measures the worker's part of a prediction, without the pipes.
func BenchmarkPredict(b *testing.B) {
	for _, size := range []struct{ rowCount, inputCount int }{{1, 8}, {1, 100}, {1_000_000, 8}} {
		b.Run(fmt.Sprintf("%dx%d", size.rowCount, size.inputCount), func(b *testing.B) {
			values := make([]float64, max(size.rowCount, 200)*size.inputCount)
			for i := range values {
				values[i] = rand.Float64()
			}
			x := slices.Collect(slices.Chunk(values[:200*size.inputCount], size.inputCount))
			dataset, _ := molf.FromRows(x, slices.Collect(slices.Chunk(values[:200], 1)))
			model, _, err := molf.Fit(b.Context(), dataset, molf.Options{Method: "adam", Hidden: []int{10}, Activation: "relu", Plain: true, Iterations: 1})
			if err != nil {
				b.Fatal(err)
			}
			var file bytes.Buffer
			_ = model.Write(&file)
			var fields []table.Field
			for _, name := range model.Inputs() {
				fields = append(fields, table.Field{Name: name, Kind: table.Number})
			}
			encodedFields, _ := json.Marshal(fields)
			header := fmt.Sprintf(`{"operation":"predict","model_id":1,"options":{"threads":1},"tables":[{"row_count":%d,"fields":%s}]}`, size.rowCount, encodedFields)
			frame := encodeFrame(header, viewBytes(values[:size.rowCount*size.inputCount]))
			frames := []io.Reader{bytes.NewReader(encodeFrame(fmt.Sprintf(`{"operation":"describe","model_id":1,"model_size":%d}`, file.Len()), file.Bytes()))}
			for range b.N {
				frames = append(frames, bytes.NewReader(frame))
			}
			b.ResetTimer()
			if err := Serve(io.MultiReader(frames...), io.Discard); err != nil {
				b.Fatal(err)
			}
		})
	}
}
