package molf_test

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/molf-nn/molf"
	"github.com/molf-nn/molf/table"
)

func fitRecordModel(t testing.TB) *molf.Model {
	d := generateFixture("site,on,day,flow rate,share,id,y", 200, 1, func(i int, r *rand.Rand) []any {
		site, on, day, flow, share := r.IntN(2), r.IntN(2), r.IntN(300), float64(r.IntN(900))/10, r.IntN(100)
		return []any{
			[]string{"east", "west"}[site], []string{"no", "yes"}[on], time.Date(2020, 1, 1+day, 0, 0, 0, 0, time.UTC).Format("02/01/2006"),
			fmt.Sprint(flow, " kg"), fmt.Sprint(share, "%"), i, float64(site+2*on+day+share) + flow + r.NormFloat64(),
		}
	}).readDataset(t)
	d.Ignore = []string{"id"}
	m, _ := mustFit(t, d, smallOptions)
	return m
}

func newValidRecord(changes map[string]any) map[string]any {
	record := map[string]any{"site": "west", "on": true, "day": "03/02/2020", "flow rate": 12.5, "share": "40%"}
	maps.Copy(record, changes)
	return record
}

type siteCode int

func (c siteCode) String() string { return []string{"east", "west"}[c] }

func TestPredictRecordMatchesPredictTable(t *testing.T) {
	m := fitRecordModel(t)
	type Location struct{ Site siteCode }
	type run struct {
		*Location
		On       *bool
		Day      time.Time
		Flow     float32 `json:"flow_rate,omitempty"`
		Fraction float64 `json:"fraction" molf:"share"`
		Comment  []byte  `molf:"-"`
		private  int
	}
	day := time.Date(2020, 2, 3, 0, 0, 0, 0, time.FixedZone("", 7200))
	for _, c := range []struct {
		line   string
		record any
	}{
		{"west,yes,03/02/2020,12.5 kg,40%", newValidRecord(nil)},
		{"west,yes,03/02/2020,12.5 kg,40%", newValidRecord(map[string]any{"y": 3, "id": "run 7", "share": json.Number("0.4"), "on": 1})},
		{"west,yes,03/02/2020,12.5 kg,40%", map[string]string{"SITE": " West", "on": "yes", "day": "2020-02-03", "Flow_Rate": "12.5 kg", "share": "40%"}},
		{"west,yes,03/02/2020,12.1 kg,40%", &run{&Location{1}, new(true), day, 12.1, 0.4, nil, 0}},
		{",,,0 kg,0%", run{}},
		{"south,yes,03/02/2020,1e6,", newValidRecord(map[string]any{"site": "south", "flow rate": uint(1e6), "share": math.NaN()})},
		{"NA,,03/02/2020,7,40%", newValidRecord(map[string]any{"site": "NA", "on": nil, "flow rate": sql.NullInt64{Int64: 7, Valid: true}})},
		{`"a""b",yes,03/02/2020,,40%`, newValidRecord(map[string]any{"site": "a\"\tb\n", "flow rate": sql.NullFloat64{}})},
	} {
		rows, err := table.Read(t.Context(), table.Options{Known: m.Readings()}, csvFixture{"site,on,day,flow rate,share", c.line}.writeFile(t))
		if err != nil {
			t.Fatal(err)
		}
		options := molf.PredictOptions{Interval: 0.9, Slopes: true}
		expected, err := m.PredictTable(rows, options)
		if err != nil {
			t.Fatal(err)
		}
		got, err := m.PredictRecord(c.record, options)
		if err != nil {
			t.Errorf("%v: %v", c.record, err)
		} else if got.Values["y"] != expected.Values[0][0] || got.High["y"] != expected.High[0][0] || got.Slopes["y"]["share"] != expected.Slopes[0][4][0] || got.Status != expected.Status[0] {
			t.Errorf("%v gives %+v, expected %+v", c.record, got, expected)
		}
	}
}

func TestPredictRecordRejectsInvalidRecords(t *testing.T) {
	m := fitRecordModel(t)
	absent := newValidRecord(nil)
	delete(absent, "share")
	for expected, record := range map[string]any{
		`has "flow", which is not one of the model's inputs: "site"`: newValidRecord(map[string]any{"flow": 1}),
		`lacks the input "share"`:                                    absent,
		`column "flow rate": "3 lb" does not have the unit`:          newValidRecord(map[string]any{"flow rate": "3 lb"}),
		`column "share": "40" lacks the %`:                           newValidRecord(map[string]any{"share": 40}),
		`column "flow rate": "+Inf" is not a finite number`:          newValidRecord(map[string]any{"flow rate": math.Inf(1)}),
		`column "on": "maybe" is neither true nor false`:             newValidRecord(map[string]any{"on": "maybe"}),
		`column "site": the value must be a number`:                  newValidRecord(map[string]any{"site": []int{1}}),
		"got []float64": []float64{1}, "got <nil>": nil, "got an empty": map[string]any{},
	} {
		_, err := m.PredictRecord(record, molf.PredictOptions{})
		assertErrorContains(t, err, expected)
	}
}

func TestPredictRecordOfClassesAndLags(t *testing.T) {
	classifier, _ := mustFit(t, generateGradeFixture(1).readDataset(t), linearOptions)
	got, err := classifier.PredictRecord(struct{ X, W float64 }{1.5, 1}, molf.PredictOptions{Thresholds: map[string]float64{"top": 0.01}})
	if err != nil || got.Label != "top" || got.Values["top"] > got.Values["low"] {
		t.Errorf("got %+v and the error %v, expected the less probable class top", got, err)
	}
	lagged, err := molf.Load("testdata/v1/lags.json")
	if err != nil {
		t.Fatal(err)
	}
	record, row, expected := map[string]float64{}, make([]float64, len(lagged.Inputs())), make([]float64, len(lagged.Outputs()))
	for i, name := range lagged.Inputs() {
		record[name], row[i] = 0.1*float64(i), 0.1*float64(i)
	}
	if got, err = lagged.PredictRecord(record, molf.PredictOptions{}); err != nil || lagged.Predict(expected, row) != nil {
		t.Fatal(err)
	}
	assertClose(t, "the prediction", got.Values[lagged.Outputs()[0]], expected[0], 1e-12)
}

func FuzzPredictRecord(f *testing.F) {
	m := fitRecordModel(f)
	for _, seed := range []string{"", "\x00", "#", "\"", "1,5", `\N`, "\r\n", "\xff", strings.Repeat("9", 400)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for name := range newValidRecord(nil) {
			got, err := m.PredictRecord(newValidRecord(map[string]any{name: text}), molf.PredictOptions{})
			if err == nil && math.IsNaN(got.Values["y"]) {
				t.Errorf("%s = %q gives NaN and no error", name, text)
			}
		}
	})
}

func BenchmarkPredictRecord(b *testing.B) {
	m, record := fitRecordModel(b), newValidRecord(nil)
	for b.Loop() {
		if _, err := m.PredictRecord(record, molf.PredictOptions{}); err != nil {
			b.Fatal(err)
		}
	}
}
