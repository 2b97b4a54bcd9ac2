package dataset

import (
	"testing"
	"time"

	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/table"
)

func TestDeadlineSkipsRowsOnlyOnceItHasPassed(t *testing.T) {
	const rowCount = 20000
	rows := make([][]float64, rowCount)
	for i := range rows {
		rows[i] = []float64{float64(i)}
	}
	values, err := table.FromRows([]string{"y"}, rows)
	if err != nil {
		t.Fatal(err)
	}
	source := New(Layout{Table: values, Targets: []Column{{encode.Column{Name: "y"}, 0}}, Weight: NoColumn}, nil, nil)
	for deadline, expectsSkipping := range map[time.Time]bool{{}: false, time.Now().Add(time.Hour): false, time.Now().Add(-time.Hour): true} {
		limited := source.WithDeadline(deadline)
		count, err := limited.ReduceBatches(t.Context(), func(batches Batches) *int {
			count := 0
			for b := range batches {
				count += len(b.Weights)
			}
			return &count
		}, func(count, later *int) { *count += *later })
		if err != nil {
			t.Fatal(err)
		}
		if hasSkipped, _ := limited.HasSkippedRows(); hasSkipped != expectsSkipping || *count == 0 || *count < rowCount != expectsSkipping {
			t.Errorf("deadline %v: read %d of %d rows and HasSkippedRows is %v, expected %v", deadline, *count, rowCount, hasSkipped, expectsSkipping)
		}
	}
}
