package fit

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/molf-nn/molf/internal/cluster"
	"github.com/molf-nn/molf/internal/dataset"
	"github.com/molf-nn/molf/internal/dynamics"
	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/model"
	"github.com/molf-nn/molf/internal/sysid"
	"github.com/molf-nn/molf/internal/train"
	"github.com/molf-nn/molf/internal/usage"
)

// chooseLags returns spec with lags for each target and numeric input that has none in it.
func chooseLags(ctx context.Context, spec dataset.Spec, roles *dataset.ColumnRoles, source *dataset.Source) (dataset.Spec, error) {
	hasLags := func(c dataset.Column) bool {
		return slices.ContainsFunc(spec.Lags, func(lags dataset.LagRange) bool {
			index, _ := spec.Table.Index(lags.Column)
			return index == c.Index
		})
	}
	if roles.Targets[0].Index == dataset.ZeroColumn {
		return spec, usage.Errorf("automatic lags need a target")
	}
	if err := roles.InferTimeIndex(ctx, source); err != nil {
		return spec, err
	}
	trends, err := source.ComputeTrends(ctx)
	if err != nil {
		return spec, err
	}
	var inputs []dataset.Column
	for i, input := range roles.Inputs {
		if input.Kind == encode.Number && !hasLags(input) && !trends.IsIncreasing(i) && (roles.Time == nil || roles.Time.Index != input.Index) {
			inputs = append(inputs, input)
		}
	}
	targets := *source
	targets.Inputs = nil
	_, rowCount, _ := spec.Table.Share()
	rows, err := dynamics.ReadRows(ctx, &targets, rowCount)
	if err != nil {
		return spec, err
	}
	if len(rows.All) < 3 {
		return spec, spec.Table.Errorf(-1, -1, "automatic lags need at least 3 rows with a target, got %d", len(rows.All))
	}
	targetLags, inputOrder := rows.ChooseLags(roles.Time.GetCalendar(), len(inputs))
	lags := slices.Clone(spec.Lags)
	for _, target := range slices.DeleteFunc(slices.Clone(roles.Targets), hasLags) {
		for _, lag := range targetLags {
			lags = append(lags, dataset.LagRange{Column: target.Name, From: lag, To: lag})
		}
	}
	for _, input := range inputs {
		lags = append(lags, dataset.LagRange{Column: input.Name, To: inputOrder})
	}
	spec.Lags = lags
	return spec, nil
}

// selectsByFreeRun reports whether the model feeds back numeric targets, and its form is left to the search.
// That of a warm start is not, except for a state-space part.
func (s *trainingSet) selectsByFreeRun(config train.Config) bool {
	isDefault := !config.Plain && config.Hidden == nil && config.Activation == "" && config.Decay == nil && config.IsAutoMethod() && s.knowledge.IsEmpty()
	schema, init := s.getSchema(), s.options.Init
	fitsWeightLimit := config.MaxWeights == 0 || config.MaxWeights >= countLinearWeights(schema)
	return isDefault && (init == nil || init.StateSpace != nil) && fitsWeightLimit && s.preparationVersion > 1 && !s.isClassification && model.ListFeedbacks(schema) != nil
}

func countLinearWeights(schema *encode.Schema) int {
	return (1 + len(schema.Features)) * len(schema.Targets)
}

// freeRunSelection is the state of the selection by free runs, which surrounds the training of the networks.
type freeRunSelection struct {
	*dynamics.Problem
	linear   *dynamics.Linear // nil if there is none
	isLinear bool             // no network is tried
	config   train.Config
	deadline deadline
	// networks is the result that a linear model replaced, and networkModel its model. They are nil if it did not.
	networks     *train.Result
	networkModel *model.Model
}

// startFreeRunSelection selects the linear model, and returns the configuration of the networks. The selection is nil if it does not apply.
func (s *trainingSet) startFreeRunSelection(ctx context.Context, config train.Config) (*freeRunSelection, train.Config, error) {
	if !s.selectsByFreeRun(config) {
		return nil, config, nil
	}
	selection := &freeRunSelection{config: config, deadline: newDeadline(config.Time)}
	rows, err := dynamics.ReadRows(context.WithoutCancel(ctx), s.data.Source, sumCounts(s.partitionRowCounts[:]))
	if err != nil {
		return nil, config, err
	}
	selection.Problem = &dynamics.Problem{Rows: rows, LinearSchema: s.getSchema(), Calendar: s.source.Time.GetCalendar(), HasAutomaticLags: s.hasAutomaticLags, Horizon: s.options.Horizon}
	if s.options.Init == nil {
		selection.linear = selection.SelectLinear()
	}
	if selection.isLinear = selection.linear != nil && selection.linear.IsSufficient(); selection.isLinear {
		config.MaxWeights = countLinearWeights(s.getSchema()) // unlike Hidden, this keeps the validation
	}
	if config.Time = selection.deadline.getRemainingTime(); selection.HasControls() {
		config.Time = selection.deadline.takeShare(2).getRemainingTime()
	}
	return selection, config, nil
}

// selectByFreeRun replaces the networks by a stable linear model, unless their own free runs are clearly better.
func (m *trainedModel) selectByFreeRun(selection *freeRunSelection) {
	if selection == nil || m.isInterrupted() || len(m.result.FoldModels) == 0 {
		return
	}
	m.selection, selection.Validation = selection, m.result.FoldModels[0].ValidationPartitions
	if selection.linear == nil {
		return
	}
	replacement := selection.CompareWithLinear(selection.linear, m.buildFoldModels()[0].Model)
	if replacement == nil {
		return
	}
	selection.networks, selection.networkModel = new(*m.result), m.model
	m.result.Ensemble, m.result.Encoding, m.result.Scalings, m.result.Posteriors = replacement.Final, encode.Linear, nil, nil
	m.result.FoldModels = []train.FoldModel{{ValidationPartitions: selection.Validation, Ensemble: replacement.Fold}}
	m.result.Choices = []string{fmt.Sprintf("%s, by its free-run error", replacement.Description)}
	parts := m.buildModel(m.result).Parts
	parts.Schema = replacement.Schema
	m.model = model.New(parts)
}

// addStateSpace adds a state-space model if its free runs are better than the model's. The networks then make the single steps.
func (m *trainedModel) addStateSpace(ctx context.Context) {
	selection, comm := m.selection, m.data.Source.Comm
	if m.selection = nil; selection == nil || m.isInterrupted() || selection.config.MaxWeights > 0 || !selection.HasControls() && m.options.Init == nil {
		return
	}
	var plant struct {
		dynamics.Plant
		Stop train.Stop
	}
	// Only rank 0 decides, since a time limit may end the search at different points on different ranks.
	if isStopped := func() bool { return ctx.Err() != nil || selection.deadline.hasPassed() }; cluster.GetRank(comm) == 0 && !isStopped() {
		rival, config := m.buildFoldModels()[0].Model, selection.config
		plant.Plant = selection.IdentifyPlant(rival, sysid.Options{Effort: cmp.Or(config.Effort, 1), Seed: config.Seed, Pool: m.data.Source.Pool, IsStopped: isStopped})
		if init := m.options.Init; init != nil {
			plant.Plant = selection.CompareWithInitial(plant.Plant, rival, init.StateSpace)
		}
	}
	if ctx.Err() != nil {
		plant.Stop = train.StopInterrupted
	} else if selection.deadline.hasPassed() {
		plant.Stop = train.StopTime
	}
	plant, err := cluster.Broadcast(comm, plant)
	if err != nil {
		m.addFailureNote("identifying a state-space model", err)
	} else if plant.Final != nil {
		if selection.networks != nil {
			m.result, m.model = selection.networks, selection.networkModel
		}
		m.model.StateSpace, m.foldStateSpace, m.result.FoldModels = plant.Final, plant.Fold, m.result.FoldModels[:1]
		m.result.Choices = append(m.result.Choices, fmt.Sprintf("free runs by a state-space model of order %d with %d hidden units",
			len(plant.Final.Initial), len(plant.Final.OddUnits)+len(plant.Final.EvenUnits)))
	}
	m.result.Stop = cmp.Or(plant.Stop, m.result.Stop)
}
