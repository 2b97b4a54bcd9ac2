package dataset

import (
	"cmp"
	"slices"

	"github.com/molf-nn/molf/internal/encode"
)

// Features, row keys and sums over inputs follow the canonical order of the inputs, so that
// the order of a table's columns does not affect a model. Raw rows keep the table's order.

// computeCanonicalOrder returns the indices of count inputs sorted by name, shorter names
// first so that x2 precedes x10. With UsesTableOrder it is the identity.
func (l *Layout) computeCanonicalOrder(count int, getName func(index int) string) []int {
	order := make([]int, count)
	for i := range order {
		order[i] = i
	}
	if !l.UsesTableOrder {
		slices.SortFunc(order, func(i, j int) int {
			a, b := getName(i), getName(j)
			return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
		})
	}
	return order
}

// getLayoutOrder returns the canonical order of l.Inputs.
func (l *Layout) getLayoutOrder() []int {
	return l.computeCanonicalOrder(len(l.Inputs), func(i int) string { return l.Inputs[i].Name })
}

// permute returns the elements of values at the indices in order.
func permute[T any](values []T, order []int) []T {
	permuted := make([]T, len(order))
	for i, index := range order {
		permuted[i] = values[index]
	}
	return permuted
}

// restoreTableOrder sorts the raw inputs, the probes and the notes of the schemas as in l.Inputs. Their features keep their order.
func (l *Layout) restoreTableOrder(schemas encode.Schemas) {
	var first *encode.Schema // whose inputs and probes the others share
	for _, schema := range schemas {
		if schema == nil {
			continue
		}
		if order := l.renumberInputs(schema); first == nil {
			first, schema.Inputs, schema.Probes = schema, permute(schema.Inputs, order), slices.Clone(schema.Probes)
			for i, probe := range schema.Probes {
				schema.Probes[i] = permute(probe, order)
			}
		}
		schema.Inputs, schema.Probes = first.Inputs, first.Probes
	}
}

// renumberInputs updates a schema's features and notes for the table's order, and returns that order of its inputs.
func (l *Layout) renumberInputs(schema *encode.Schema) []int {
	rankByName := make(map[string]int, len(l.Inputs)) // negative, so that the notes on targets sort last
	for i, input := range l.Inputs {
		rankByName[input.Name] = i - len(l.Inputs)
	}
	order, newIndices := make([]int, len(schema.Inputs)), make([]int, len(schema.Inputs))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(i, j int) int { return rankByName[schema.Inputs[i].Name] - rankByName[schema.Inputs[j].Name] })
	for newIndex, oldIndex := range order {
		newIndices[oldIndex] = newIndex
	}
	for k := range schema.Features {
		schema.Features[k].Input = newIndices[schema.Features[k].Input]
	}
	slices.SortStableFunc(schema.Notes, func(a, b encode.Note) int { return rankByName[a.Column] - rankByName[b.Column] })
	return order
}
