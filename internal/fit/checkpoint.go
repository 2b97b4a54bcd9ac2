package fit

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"strconv"

	"github.com/molf-nn/molf/internal/checkpoint"
	"github.com/molf-nn/molf/internal/cluster"
)

// latestPreparationVersion identifies the rules that order the inputs and partition the rows. Version 1 has the inputs
// in the table's order and does not detect leakage. It is used only to resume a checkpoint that was trained under it.
const latestPreparationVersion = 2

func buildPreparationProperty(version int) checkpoint.Property {
	return checkpoint.Property{Name: "preparation version", Value: strconv.Itoa(version), Default: "1"}
}

// readPreparationVersion returns the version of the checkpoint to resume, or else the latest.
func readPreparationVersion(options Options, comm cluster.Comm) (int, error) {
	version := latestPreparationVersion
	if !options.Resume {
		return version, nil
	}
	if cluster.GetRank(comm) == 0 {
		// openCheckpoint reports any error in the file.
		if _, state, _ := checkpoint.OpenFile(options.CheckpointPath, []checkpoint.Property{buildPreparationProperty(1)}, true, nil); state != nil {
			version = 1
		}
	}
	return cluster.Broadcast(comm, version)
}

// openCheckpoint returns the checkpoint that training saves to, with its state if Options.Resume is set.
// Only rank 0 accesses the file, so the result is nil on other ranks.
func (s *trainingSet) openCheckpoint(ctx context.Context) (opened *checkpointState, _ error) {
	path, comm := s.options.CheckpointPath, s.source.Comm
	if path == "" {
		return nil, nil
	}
	fingerprint, err := s.buildFitFingerprint(ctx)
	if err != nil {
		return nil, err
	}
	if cluster.GetRank(comm) == 0 {
		var writer *checkpoint.Writer
		opened = new(checkpointState)
		writer, opened.state, err = checkpoint.OpenFile(path, fingerprint, s.options.Resume, func(note string) { s.notes = append(s.notes, note) })
		opened.save = writer.Save
		if err == nil && s.options.Resume && opened.state == nil {
			s.notes = append(s.notes, fmt.Sprintf("there was no checkpoint %s yet, so training started from the first iteration", path))
		}
	}
	return opened, cluster.SynchronizeError(comm, err)
}

// buildFitFingerprint lists the options and data that determine the sequence of iterates.
// Threads and memory do not affect it, and the stopping rules only truncate it.
//
// The property names and the formats of their values are stored data: changing
// one makes every existing checkpoint mismatch.
func (s *trainingSet) buildFitFingerprint(ctx context.Context) ([]checkpoint.Property, error) {
	training, source := s.options.Training, s.source
	hidden, decay, initDigest, group, task := "auto", "auto", "none", "none", Regress
	if training.Hidden != nil {
		hidden = fmt.Sprint(training.Hidden)
	}
	if training.Decay != nil {
		decay = fmt.Sprint(*training.Decay)
	}
	if s.options.Init != nil {
		hash := sha256.New()
		if err := s.options.Init.Write(hash); err != nil {
			return nil, err
		}
		initDigest = fmt.Sprintf("%.8x", hash.Sum(nil))
	}
	if source.Group != nil {
		group = strconv.Quote(source.Group.Name)
	}
	if s.isClassification {
		task = Classify
	}
	properties := []checkpoint.Property{buildPreparationProperty(s.preparationVersion)}
	addProperty := func(name string, value any) {
		properties = append(properties, checkpoint.Property{Name: name, Value: fmt.Sprint(value)})
	}
	addProperty("method", cmp.Or(training.Method, "auto"))
	addProperty("hidden", hidden)
	addProperty("activation", cmp.Or(training.Activation, "auto"))
	addProperty("task", task)
	addProperty("plain", training.Plain)
	addProperty("decay", decay)
	addProperty("max-weights", training.MaxWeights)
	addProperty("seed", training.Seed)
	addProperty("initial model", initDigest)
	addProperty("output-only", training.OutputOnly)
	addProperty("group", group)
	addProperty("ordered", source.Ordered)

	knowledgeProperties, err := s.listKnowledgeProperties(ctx)
	if err != nil {
		return nil, err
	}
	properties = append(properties, knowledgeProperties...)

	hashes, err := s.data.Source.ComputeFingerprint(ctx)
	if err != nil {
		return nil, err
	}
	inputNames := s.data.Source.ListCanonicalInputNames()
	var targetNames []string
	for _, target := range s.getSchema().Targets {
		targetNames = append(targetNames, target.Name)
	}
	addProperty("targets", fmt.Sprintf("%q", targetNames))
	addProperty("inputs", fmt.Sprintf("%q", inputNames))
	addProperty("number of rows", hashes.RowCount)
	addDigest := func(name string, hash uint64) {
		properties = append(properties, checkpoint.Property{Name: name, Value: fmt.Sprintf("%016x", hash), IsDigest: true})
	}
	for j, name := range append(inputNames, targetNames...) {
		addDigest(fmt.Sprintf("the values of column %q", name), hashes.ColumnHashes[j])
	}
	addDigest("the rows' weights", hashes.WeightHash)
	addDigest("the rows", hashes.RowHash)
	return properties, nil
}
