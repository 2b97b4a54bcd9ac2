package molf_test

import (
	"testing"

	"github.com/molf-nn/molf"
	"github.com/molf-nn/molf/table"
)

// Closing a table that is on disk makes every pass after training fail.
func TestReadErrorAfterTrainingKeepsModel(t *testing.T) {
	fixture := generateWaveFixture(200, 0.05)
	rows, err := table.Read(t.Context(), table.Options{Memory: 1}, fixture.writeFile(t))
	if err != nil {
		t.Fatal(err)
	}
	options := plainOptions
	options.Progress = func(molf.Progress) { _ = rows.Close() }
	m, summary := mustFit(t, molf.Dataset{Table: rows, Targets: []string{"y"}}, options)
	if !hasNote(summary.Notes, "computing its errors failed") {
		t.Errorf("the notes are %q, expected one on the failure", summary.Notes)
	}
	serializeModel(t, m)
	assertRMSEAtMost(t, "the kept model", m, fixture, 0.2)
}
