package present

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/molf-nn/molf"
)

// A table of over maxListedTargets shows them pooled, and then the worstTargetCount with the highest RMSE.
const (
	maxListedTargets = 30
	worstTargetCount = 5
)

// abridgeTargets applies that rule. pool builds the pooled entry, under the given name.
func abridgeTargets[T any](targets []T, getRMSE func(T) float64, pool func(name string) T) []T {
	if len(targets) <= maxListedTargets {
		return targets
	}
	sorted := slices.SortedStableFunc(slices.Values(targets), func(a, b T) int { return cmp.Compare(getRMSE(b), getRMSE(a)) })
	return append([]T{pool(fmt.Sprintf("all %d, then the worst", len(targets)))}, sorted[:worstTargetCount]...)
}

func abridgeSummaries(targets []molf.TargetSummary) []molf.TargetSummary {
	getRMSE := func(t molf.TargetSummary) float64 { return GetReportedScore(t).RMSE }
	return abridgeTargets(targets, getRMSE, func(name string) molf.TargetSummary {
		return molf.TargetSummary{
			Name:    name,
			Train:   *poolScores(targets, func(t molf.TargetSummary) *molf.Score { return &t.Train }),
			HeldOut: poolScores(targets, func(t molf.TargetSummary) *molf.Score { return t.HeldOut }),
			Linear:  poolScores(targets, func(t molf.TargetSummary) *molf.Score { return t.Linear }),
		}
	})
}

func abridgeScores(targets []molf.TargetScore) []molf.TargetScore {
	return abridgeTargets(targets, func(t molf.TargetScore) float64 { return t.RMSE }, func(name string) molf.TargetScore {
		return molf.TargetScore{Name: name, Score: *poolScores(targets, func(t molf.TargetScore) *molf.Score { return &t.Score })}
	})
}

// poolScores returns the root mean squares of the targets' RMSEs and standard deviations, or nil if no target has a score.
func poolScores[T any](targets []T, getScore func(T) *molf.Score) *molf.Score {
	var pooled molf.Score
	var count float64
	for _, target := range targets {
		if s := getScore(target); s != nil {
			count++
			pooled.RMSE, pooled.StdDev, pooled.MAE = math.Hypot(pooled.RMSE, s.RMSE), math.Hypot(pooled.StdDev, s.StdDev), pooled.MAE+s.MAE
			pooled.Rows, pooled.MaxError = max(pooled.Rows, s.Rows), max(pooled.MaxError, s.MaxError)
		}
	}
	if count == 0 {
		return nil
	}
	pooled.RMSE, pooled.StdDev, pooled.MAE = pooled.RMSE/math.Sqrt(count), pooled.StdDev/math.Sqrt(count), pooled.MAE/count
	if pooled.StdDev > 0 {
		ratio := pooled.RMSE / pooled.StdDev
		pooled.R2 = 1 - ratio*ratio
	}
	return &pooled
}

// AbridgeColumns replaces the targets after the first maxListedTargets by one entry.
func AbridgeColumns(columns []molf.Column) []molf.Column {
	const targetRole = "target"
	targetCount := 0
	abridged := slices.DeleteFunc(slices.Clone(columns), func(c molf.Column) bool {
		if c.Role == targetRole {
			targetCount++
		}
		return c.Role == targetRole && targetCount > maxListedTargets
	})
	if targetCount > maxListedTargets {
		abridged = append(abridged, molf.Column{Name: fmt.Sprintf("%d more", targetCount-maxListedTargets), Role: targetRole})
	}
	return abridged
}
