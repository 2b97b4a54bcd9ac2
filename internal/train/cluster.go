package train

import (
	"errors"
	"slices"

	"github.com/molf-nn/molf/internal/cluster"
	"github.com/molf-nn/molf/internal/evaluator"
	"github.com/molf-nn/molf/internal/linalg"
	"github.com/molf-nn/molf/internal/network"
)

// In a cluster only rank 0 makes decisions, so the ranks cannot take different
// branches. It broadcasts one command at a time, which the others apply to their rows.

type opcode int

const (
	opLoadRows opcode = iota
	opTransformInputs
	opComputeSums
	opReleaseRows
	opRestrictOutputs
	opFinish
)

type command struct {
	Opcode       opcode
	RowSetID     int
	Selection    selection
	Matrix       linalg.Dense
	Request      *evaluator.Request
	Outputs      []int
	Result       *Result
	ErrorMessage string
}

// broadcastCommand sends a command to the other ranks, if there are any.
func (s *Session) broadcastCommand(c command) error {
	_, err := cluster.Broadcast(s.Peers, c)
	return err
}

// broadcastResult sends rank 0's outcome to the other ranks, and returns it.
func (s *Session) broadcastResult(result *Result, err error) (*Result, error) {
	if err != nil {
		_ = s.broadcastCommand(command{Opcode: opFinish, ErrorMessage: err.Error()}) // err is the cause to report
		return nil, err
	}
	return result, s.broadcastCommand(command{Opcode: opFinish, Result: result})
}

// serveCommands executes rank 0's commands. An error here also reaches rank 0, which returns it in opFinish.
func (s *Session) serveCommands() (*Result, error) {
	s.reservedBytes = s.getMethodMemory()
	evaluators := map[int]*evaluator.CPU{}
	var sums evaluator.Sums
	for {
		c, err := cluster.Broadcast(s.Peers, command{})
		if err != nil {
			return nil, err
		}
		switch c.Opcode {
		case opLoadRows:
			_, _ = s.loadLocalRows(c.Selection)
		case opTransformInputs:
			_ = cluster.SynchronizeError(s.Peers, s.rowSets[c.RowSetID].TransformInputs(s.Pool, c.Matrix))
		case opComputeSums:
			if evaluators[c.RowSetID] == nil {
				evaluators[c.RowSetID] = s.newCPUEvaluator(s.rowSets[c.RowSetID], s.Pool)
			}
			evaluators[c.RowSetID].ServeRequest(&sums, c.Request)
		case opReleaseRows:
			s.releaseLocalRows(s.rowSets[c.RowSetID])
			delete(evaluators, c.RowSetID)
		case opRestrictOutputs:
			s.restrictLocalOutputs(c.Outputs)
		case opFinish:
			if c.Result == nil {
				return nil, errors.New(c.ErrorMessage)
			}
			c.Result.restoreAliases()
			return c.Result, nil
		}
	}
}

// restoreAliases makes each fold network that equals a member of the model that same pointer, as it was before gob copied it.
func (r *Result) restoreAliases() {
	for _, foldModel := range r.FoldModels {
		for i, net := range foldModel.Nets {
			isEqual := func(member *network.Net) bool {
				return member.Equal(net.Shape) && slices.Equal(member.Weights, net.Weights)
			}
			if k := slices.IndexFunc(r.Nets, isEqual); k >= 0 {
				foldModel.Nets[i] = r.Nets[k]
			}
		}
	}
}

// remoteRows implements evaluator.Peers for one row set.
type remoteRows struct {
	session  *Session
	rowSetID int
}

func (r remoteRows) BroadcastRequest(request *evaluator.Request) error {
	return r.session.broadcastCommand(command{Opcode: opComputeSums, RowSetID: r.rowSetID, Request: request})
}

func (r remoteRows) SumValues(values []float64) error { return r.session.Peers.Sum(values) }
