package report

import (
	"context"

	"github.com/molf-nn/molf"
)

// CompleteSummary adds to s what [Fit] plots and [molf.Fit] does not compute: the importances and
// sample points of a plain fit, and the forecasts of a model with lags. d and o are those of the fit.
func CompleteSummary(ctx context.Context, s *molf.Summary, m *molf.Model, d molf.Dataset, o molf.Options) error {
	if o.Plain {
		scores, err := molf.Evaluate(ctx, m, d, o)
		if err != nil {
			return err
		}
		s.Importance, s.Diagnostics = scores.Importance, scores.Diagnostics
		for j, target := range scores.Targets {
			s.Targets[j].Sample = target.Sample
		}
	}
	var err error
	if s.Previews, err = m.PreviewForecasts(ctx, d.Table, o); err != nil {
		s.Notes = append(s.Notes, "the report does not plot forecasts: "+err.Error())
	}
	return nil
}
