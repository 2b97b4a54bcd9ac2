package model

import (
	"cmp"

	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/lag"
	"github.com/molf-nn/molf/internal/network"
	"github.com/molf-nn/molf/internal/transform"
	"github.com/molf-nn/molf/table"
)

// The record types are the stored format. The checksum reads their fields in order and
// skips zeros, so fields are never reordered or removed, and a new one is zero in older files.
// A new field is tagged omitempty and version:"2".

type modelRecord struct {
	Schema          *schemaRecord     `json:"schema"`
	Encoding        int               `json:"encoding"`
	Group           string            `json:"group,omitempty"`
	Readings        []readingRecord   `json:"readings,omitempty"`
	Errors          []float64         `json:"errors"`
	Temperature     float64           `json:"temperature,omitempty"`
	Noise           []noiseRecord     `json:"noise,omitempty"`
	Nets            []*netRecord      `json:"networks"`
	EnsembleWeights [][]float64       `json:"ensemble_weights,omitempty" version:"2"`
	Trends          []trendRecord     `json:"trends,omitempty" version:"2"`
	OutputBasis     [][]float64       `json:"output_basis,omitempty" version:"2"`
	Calendar        *calendarRecord   `json:"calendar,omitempty" version:"2"`
	StateSpace      *stateSpaceRecord `json:"state_space,omitempty" version:"2"`
}

type stateSpaceRecord struct {
	Inputs       []int       `json:"inputs"`
	ControlCount int         `json:"controls"`
	Centres      []float64   `json:"centres"`
	Scales       []float64   `json:"scales"`
	Initial      [][]float64 `json:"initial"`
	Gain         [][]float64 `json:"gain"`
	OddUnits     [][]float64 `json:"odd_units,omitempty"`
	EvenUnits    [][]float64 `json:"even_units,omitempty"`
	Outputs      [][]float64 `json:"outputs"`
	RunErrors    [][]float64 `json:"run_errors"`
}

type calendarRecord struct {
	Column     string    `json:"column"`
	Unit       string    `json:"unit"`
	Step       float64   `json:"step"`
	UTCOffset  int       `json:"utc_offset,omitempty"`
	MonthDay   int       `json:"month_day,omitempty"`
	Weekdays   []int     `json:"weekdays,omitempty"`
	DailyRange []float64 `json:"daily_range,omitempty"`
}

type schemaRecord struct {
	Inputs   []inputRecord   `json:"inputs"`
	Features []featureRecord `json:"features"`
	Targets  []targetRecord  `json:"targets"`
	Notes    []noteRecord    `json:"notes"`
	Probes   [][]float64     `json:"probes"`
}

type rangeRecord struct {
	Low  float64 `json:"low"`
	High float64 `json:"high"`
}

type inputRecord struct {
	Name      string      `json:"name"`
	Kind      string      `json:"kind"`
	Levels    []string    `json:"levels,omitempty"`
	Source    string      `json:"source,omitempty"`
	Lag       int         `json:"lag,omitempty"`
	Missing   []float64   `json:"missing,omitempty"`
	Unused    bool        `json:"unused,omitempty"`
	Seen      rangeRecord `json:"seen"`
	Bulk      rangeRecord `json:"bulk"`
	Deviation float64     `json:"deviation"`

	Monotone int `json:"monotone,omitempty" version:"2"`
}

type featureRecord struct {
	Input    int          `json:"input"`
	Map      string       `json:"map"`
	Shift    float64      `json:"shift"`
	Rate     float64      `json:"rate"`
	Centre   float64      `json:"centre"`
	Gain     float64      `json:"gain"`
	Levels   int          `json:"levels,omitempty"`
	Straight *rangeRecord `json:"straight,omitempty"`
	Missing  []float64    `json:"missing,omitempty"`

	Parameters []float64 `json:"parameters,omitempty" version:"2"` // of Map
}

type targetRecord struct {
	Name    string       `json:"name"`
	Kind    string       `json:"kind"`
	Centre  float64      `json:"centre"`
	Scale   float64      `json:"scale"`
	Seen    rangeRecord  `json:"seen"`
	Classes []string     `json:"classes,omitempty"`
	Values  []float64    `json:"values,omitempty"`
	Trusted *rangeRecord `json:"trusted,omitempty"`

	Map        string       `json:"map,omitempty" version:"2"`
	Parameters []float64    `json:"parameters,omitempty" version:"2"` // of Map
	Bounds     *rangeRecord `json:"bounds,omitempty" version:"2"`
}

type noteRecord struct {
	Column  string `json:"column"`
	Kind    string `json:"kind"`
	Role    string `json:"role"`
	Text    string `json:"text"`
	Notable bool   `json:"notable,omitempty"`
}

type readingRecord struct {
	Name      string   `json:"name"`
	Kind      string   `json:"kind"`
	Decimal   string   `json:"decimal,omitempty"`
	DateOrder string   `json:"date_order,omitempty"`
	Unit      string   `json:"unit,omitempty"`
	NA        []string `json:"na,omitempty"`

	NotMissing  []string `json:"not_missing,omitempty" version:"2"`
	Percent     bool     `json:"percent,omitempty" version:"2"`
	SIPrefixes  bool     `json:"si_prefixes,omitempty" version:"2"`
	FirstYear   int      `json:"first_year,omitempty" version:"2"`
	UTCOffsets  []int    `json:"utc_offsets,omitempty" version:"2"`
	NoUTCOffset bool     `json:"no_utc_offset,omitempty" version:"2"`
	TimeZone    string   `json:"time_zone,omitempty" version:"2"`
}

type noiseRecord struct {
	Bias      float64          `json:"bias"`
	Terms     []termRecord     `json:"terms"`
	Low       float64          `json:"low"`
	High      float64          `json:"high"`
	Quantiles []float64        `json:"quantiles"`
	StepTerms []stepTermRecord `json:"steps,omitempty" version:"2"`
	Draws     [][]float64      `json:"draws,omitempty" version:"2"`
}

type stepTermRecord struct {
	Feature int       `json:"feature"`
	Edges   []float64 `json:"edges"`
	Values  []float64 `json:"values"`
}

type termRecord struct {
	Feature int     `json:"feature"`
	Linear  float64 `json:"linear"`
	Square  float64 `json:"square"`
}

type trendRecord struct {
	Input   int       `json:"input"`
	Edge    float64   `json:"edge"`
	Rate    float64   `json:"rate"`
	Limit   float64   `json:"limit"`
	Slopes  []float64 `json:"slopes"`
	Origins []float64 `json:"origins,omitempty"`
}

type netRecord struct {
	Inputs     int       `json:"inputs"`
	Hidden     []int     `json:"hidden"`
	Outputs    int       `json:"outputs"`
	Activation string    `json:"activation"`
	Weights    []float64 `json:"weights"`
}

// convertAll converts each element. A nil slice stays nil, since JSON distinguishes it.
func convertAll[From, To any](values []From, convert func(From) To) []To {
	if values == nil {
		return nil
	}
	converted := make([]To, len(values))
	for i, v := range values {
		converted[i] = convert(v)
	}
	return converted
}

func newModelRecord(p Parts) modelRecord {
	return modelRecord{
		Schema: newSchemaRecord(p.Schema), Encoding: int(p.Encoding), Group: p.Group, Errors: p.Errors, Temperature: p.Temperature,
		Readings: convertAll(p.Readings, func(r table.Reading) readingRecord {
			return readingRecord{
				r.Name, string(r.Kind), string(r.Decimal), string(r.DateOrder), r.Unit, r.NA,
				r.NotMissing, r.Percent, r.SIPrefixes, r.FirstYear, r.UTCOffsets, r.NoUTCOffset, r.TimeZone,
			}
		}),
		Noise: convertAll(p.Noise, func(n Noise) noiseRecord {
			steps := convertAll(n.StepTerms, func(t StepTerm) stepTermRecord { return stepTermRecord(t) })
			return noiseRecord{n.Bias, convertAll(n.Terms, func(t Term) termRecord { return termRecord(t) }), n.Low, n.High, n.Quantiles, steps, n.Draws}
		}),
		EnsembleWeights: p.Weights,
		Trends:          convertAll(p.Trends, func(t Trend) trendRecord { return trendRecord(t) }),
		OutputBasis:     listBasisRows(p.Basis),
		Calendar:        (*calendarRecord)(p.Calendar),
		StateSpace:      (*stateSpaceRecord)(p.StateSpace),
		Nets: convertAll(p.Nets, func(n *network.Net) *netRecord {
			if n == nil {
				return nil
			}
			return &netRecord{n.Inputs, n.Hidden, n.Outputs, string(n.Activation), n.Weights}
		}),
	}
}

func (r *modelRecord) buildParts() (Parts, error) {
	schema, err := r.Schema.buildSchema()
	basis, basisErr := buildBasis(r.OutputBasis)
	err = cmp.Or(err, basisErr)
	return Parts{
		Schema: schema, Encoding: encode.Encoding(r.Encoding), Group: r.Group, Errors: r.Errors, Temperature: r.Temperature,
		Readings: convertAll(r.Readings, func(r readingRecord) table.Reading {
			return table.Reading{
				Name: r.Name, Kind: table.Kind(r.Kind), Decimal: table.DecimalMark(r.Decimal), DateOrder: table.DateOrder(r.DateOrder), Unit: r.Unit, NA: r.NA,
				NotMissing: r.NotMissing, Percent: r.Percent, SIPrefixes: r.SIPrefixes,
				FirstYear: r.FirstYear, UTCOffsets: r.UTCOffsets, NoUTCOffset: r.NoUTCOffset, TimeZone: r.TimeZone,
			}
		}),
		Noise: convertAll(r.Noise, func(n noiseRecord) Noise {
			terms := convertAll(n.Terms, func(t termRecord) Term { return Term(t) })
			steps := convertAll(n.StepTerms, func(t stepTermRecord) StepTerm { return StepTerm(t) })
			return Noise{Bias: n.Bias, Terms: terms, StepTerms: steps, Low: n.Low, High: n.High, Quantiles: n.Quantiles, Draws: n.Draws}
		}),
		Weights:    r.EnsembleWeights,
		Trends:     convertAll(r.Trends, func(t trendRecord) Trend { return Trend(t) }),
		Basis:      basis,
		Calendar:   (*lag.Calendar)(r.Calendar),
		StateSpace: (*StateSpace)(r.StateSpace),
		Nets: convertAll(r.Nets, func(n *netRecord) *network.Net {
			if n == nil {
				return nil
			}
			return &network.Net{Inputs: n.Inputs, Hidden: n.Hidden, Outputs: n.Outputs, Activation: network.Activation(n.Activation), Weights: n.Weights}
		}),
	}, err
}

func newSchemaRecord(s *encode.Schema) *schemaRecord {
	if s == nil {
		return nil
	}
	return &schemaRecord{
		Inputs: convertAll(s.Inputs, func(in encode.Input) inputRecord {
			return inputRecord{in.Name, string(in.Kind), in.Levels, in.Source, in.Lag, in.Sentinels, in.Unused, rangeRecord(in.TrainingRange), rangeRecord(in.InlierRange), in.StdDev, in.MonotoneSign}
		}),
		Features: convertAll(s.Features, func(f encode.Feature) featureRecord {
			spec := f.Transform.GetSpec()
			return featureRecord{f.Input, spec.Name, f.Shift, f.Rate, f.Centre, f.Gain, f.LevelCount, (*rangeRecord)(f.LinearRange), f.Sentinels, spec.Parameters}
		}),
		Targets: convertAll(s.Targets, func(t encode.Target) targetRecord {
			var spec transform.Spec
			if t.Transform != nil {
				spec = t.Transform.GetSpec()
			}
			return targetRecord{t.Name, string(t.Kind), t.Centre, t.Scale, rangeRecord(t.TrainingRange), t.Classes, t.Values, (*rangeRecord)(t.InlierRange), spec.Name, spec.Parameters, (*rangeRecord)(t.Bounds)}
		}),
		Notes: convertAll(s.Notes, func(n encode.Note) noteRecord {
			return noteRecord{n.Column, string(n.Kind), n.Role, n.Text, n.Notable}
		}),
		Probes: s.Probes,
	}
}

func (r *schemaRecord) buildSchema() (*encode.Schema, error) {
	if r == nil {
		return nil, nil
	}
	var firstError error
	schema := &encode.Schema{
		Inputs: convertAll(r.Inputs, func(in inputRecord) encode.Input {
			return encode.Input{
				Name: in.Name, Kind: encode.Kind(in.Kind), Levels: in.Levels, Source: in.Source, Lag: in.Lag, Sentinels: in.Missing,
				Unused: in.Unused, TrainingRange: encode.Range(in.Seen), InlierRange: encode.Range(in.Bulk), StdDev: in.Deviation, MonotoneSign: in.Monotone,
			}
		}),
		Features: convertAll(r.Features, func(f featureRecord) encode.Feature {
			built, err := transform.Build[transform.Input](transform.Spec{Name: f.Map, Parameters: f.Parameters})
			firstError = cmp.Or(firstError, err)
			return encode.Feature{
				Input: f.Input, Transform: built, Shift: f.Shift, Rate: f.Rate, Centre: f.Centre, Gain: f.Gain,
				LevelCount: f.Levels, LinearRange: (*encode.Range)(f.Straight), Sentinels: f.Missing,
			}
		}),
		Targets: convertAll(r.Targets, func(t targetRecord) encode.Target {
			var built transform.Target
			if t.Map != "" {
				var err error
				built, err = transform.Build[transform.Target](transform.Spec{Name: t.Map, Parameters: t.Parameters})
				firstError = cmp.Or(firstError, err)
			}
			return encode.Target{
				Name: t.Name, Kind: encode.Kind(t.Kind), Transform: built, Centre: t.Centre, Scale: t.Scale, TrainingRange: encode.Range(t.Seen),
				Classes: t.Classes, Values: t.Values, InlierRange: (*encode.Range)(t.Trusted), Bounds: (*transform.Bounds)(t.Bounds),
			}
		}),
		Notes: convertAll(r.Notes, func(n noteRecord) encode.Note {
			return encode.Note{Column: n.Column, Kind: encode.Kind(n.Kind), Role: n.Role, Text: n.Text, Notable: n.Notable}
		}),
		Probes: r.Probes,
	}
	return schema, firstError
}
