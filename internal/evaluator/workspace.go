package evaluator

import (
	"errors"

	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/linalg"
	"github.com/molf-nn/molf/internal/network"
)

var errPeerRead = errors.New("another rank could not read its rows")

// workspace holds the buffers of one thread. Each worker is allocated on first use, and again if the
// network's shape changes.
type workspace struct {
	sums             Sums
	float32Worker    *worker[float32]
	float64Worker    *worker[float64]
	mixedCurvature   *curvatureWorker[float32, float64]
	float32Curvature *curvatureWorker[float32, float32]
	float64Curvature *curvatureWorker[float64, float64]
	memberWorkers    []*worker[float64]
}

// addBlock adds one block of the selected rows to sums. Of the full H it adds only part.
func (w *workspace) addBlock(sums *Sums, cpu *CPU, request *Request, blockIndex int, part linalg.Part) error {
	segments, firstOrderSums, firstOrderRequest := cpu.selection.getBlock(blockIndex), sums, request
	if part.Index > 0 { // Another thread adds the first-order sums, so this one discards its errors.
		firstOrderSums, firstOrderRequest = &w.sums, &Request{Net: request.Net}
		firstOrderSums.Reset(firstOrderRequest, cpu.Info, nil)
		firstOrderRequest.Curvature = request.Curvature
	}
	if request.Float32 {
		block := getWorker(&w.float32Worker, cpu.Info, request.Net.Shape)
		isCached := request.CacheBytes > 0 && blockIndex < len(cpu.cache.bases)
		if isCached {
			defer block.SetBasis(block.In[1])
			block.SetBasis(cpu.cache.getBasis(blockIndex))
		}
		err := block.loadSegments(cpu.Rows, segments, isCached && cpu.cache.hasInputs)
		if isCached && cpu.cache.hasUnits {
			block.RunOutputLayer(cpu.float32Weights)
		} else {
			block.RunForward(cpu.float32Weights)
		}
		w.float32Worker.addFirstOrderSums(firstOrderSums, firstOrderRequest, cpu.float32Weights, cpu.float32Direction)
		if request.IsRequested() {
			getCurvatureWorker(&w.float32Curvature, w.float32Worker).addCurvatureSums(sums, request, cpu.float32Weights, part)
		}
		return err
	}
	err := getWorker(&w.float64Worker, cpu.Info, request.Net.Shape).loadSegments(cpu.Rows, segments, false)
	w.float64Worker.RunForward(request.Net.Weights)
	if request.EnsembleMembers != nil {
		err = errors.Join(err, w.averageEnsembleOutputs(cpu.Rows, request.EnsembleMembers, segments))
	}
	w.float64Worker.addFirstOrderSums(firstOrderSums, firstOrderRequest, request.Net.Weights, request.CurvatureDirection)
	switch {
	case request.IsRequested() && request.Float32Curvature:
		getCurvatureWorker(&w.mixedCurvature, w.float64Worker).addCurvatureSums(sums, request, request.Net.Weights, part)
	case request.IsRequested():
		getCurvatureWorker(&w.float64Curvature, w.float64Worker).addCurvatureSums(sums, request, request.Net.Weights, part)
	}
	return err
}

func getWorker[T linalg.Float](cached **worker[T], info Info, shape network.Shape) *worker[T] {
	if *cached == nil || !(*cached).shape.Equal(shape) {
		*cached = newWorker[T](info, shape)
	}
	return *cached
}

func getCurvatureWorker[T, W linalg.Float](cached **curvatureWorker[T, W], w *worker[W]) *curvatureWorker[T, W] {
	if *cached == nil || (*cached).worker != w {
		*cached = newCurvatureWorker[T](w)
	}
	return *cached
}

// averageEnsembleOutputs replaces the block's outputs by their mean with the outputs of members.
func (w *workspace) averageEnsembleOutputs(rows *Rows, members []*network.Net, segments []segment) error {
	if len(w.memberWorkers) != len(members) {
		w.memberWorkers = make([]*worker[float64], len(members))
	}
	for i, net := range members {
		if err := getWorker(&w.memberWorkers[i], rows.Info, net.Shape).loadSegments(rows, segments, false); err != nil {
			return err
		}
		w.memberWorkers[i].RunForward(net.Weights)
	}
	for output := range rows.Outputs {
		mean := w.float64Worker.Y.GetRow(output)
		for _, member := range w.memberWorkers {
			kernel.Axpy(mean, 1, member.Y.GetRow(output))
		}
		kernel.ScaleVector(mean, 1/float64(1+len(members)), mean)
	}
	return nil
}
