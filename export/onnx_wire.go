package export

import (
	"encoding/binary"
	"fmt"
	"math"

	"google.golang.org/protobuf/encoding/protowire"
)

// message is an encoded protocol buffer. The field numbers in this file are those of onnx.proto.
type message []byte

func (m message) appendInt(field protowire.Number, v int) message {
	return protowire.AppendVarint(protowire.AppendTag(m, field, protowire.VarintType), uint64(v))
}

func (m message) appendFloat(field protowire.Number, v float64) message {
	return protowire.AppendFixed32(protowire.AppendTag(m, field, protowire.Fixed32Type), math.Float32bits(float32(v)))
}

func (m message) appendBytes(field protowire.Number, v []byte) message {
	return protowire.AppendBytes(protowire.AppendTag(m, field, protowire.BytesType), v)
}

func (m message) appendStrings(field protowire.Number, values ...string) message {
	for _, v := range values {
		m = m.appendBytes(field, []byte(v))
	}
	return m
}

// Values of TensorProto.DataType.
const (
	typeFloat  = 1
	typeInt32  = 6
	typeInt64  = 7
	typeString = 8
	typeDouble = 11
)

const mlDomain = "ai.onnx.ml"

// onnxGraph builds a GraphProto. Its add methods return the name of the tensor that they define.
type onnxGraph struct {
	proto        message
	tensorCount  int
	realType     int // typeFloat or typeDouble
	usesML       bool
	patternCount int // of RegexFullMatch nodes, which need opset 20
	// invalidRows holds conditions under which a row has no result.
	invalidRows []string
	err         error
}

func (g *onnxGraph) allocateName() string {
	g.tensorCount++
	return fmt.Sprint("t", g.tensorCount)
}

// addOperator adds a node of the default domain.
func (g *onnxGraph) addOperator(operator string, inputs ...string) string {
	return g.addNode(operator, inputs)
}

func (g *onnxGraph) addNode(operator string, inputs []string, attributes ...message) string {
	return g.addNamedNode(g.allocateName(), operator, inputs, attributes...)
}

func (g *onnxGraph) addNamedNode(output, operator string, inputs []string, attributes ...message) string {
	g.addMultiOutputNode([]string{output}, operator, inputs, attributes...)
	return output
}

func (g *onnxGraph) addMultiOutputNode(outputs []string, operator string, inputs []string, attributes ...message) {
	node := message{}.appendStrings(1, inputs...).appendStrings(2, outputs...).appendStrings(4, operator)
	for _, a := range attributes {
		node = node.appendBytes(5, a)
	}
	if operator == "LabelEncoder" {
		node, g.usesML = node.appendStrings(7, mlDomain), true
	}
	g.proto = g.proto.appendBytes(1, node)
}

func newIntAttribute(name string, v int) message {
	return message{}.appendStrings(1, name).appendInt(3, v).appendInt(20, 2)
}

func newFloatAttribute(name string, v float64) message {
	return message{}.appendStrings(1, name).appendFloat(2, v).appendInt(20, 1)
}

func newFloatsAttribute(name string, values []float64) message {
	m := message{}.appendStrings(1, name)
	for _, v := range values {
		m = m.appendFloat(7, v)
	}
	return m.appendInt(20, 6)
}

func newStringAttribute(name, value string) message {
	return message{}.appendStrings(1, name).appendStrings(4, value).appendInt(20, 3)
}

// buildBranch returns a subgraph attribute. addNodes returns its output, which has one real column.
func (g *onnxGraph) buildBranch(name string, addNodes func() string) message {
	outer := g.proto
	g.proto = nil
	g.addOutput(addNodes(), g.realType, 1)
	branch := g.proto.appendStrings(2, g.allocateName())
	g.proto = outer
	return message{}.appendStrings(1, name).appendBytes(6, branch).appendInt(20, 5)
}

func newStringsAttribute(name string, values []string) message {
	return message{}.appendStrings(1, name).appendStrings(9, values...).appendInt(20, 8)
}

// addInitializer adds an initializer, given its data fields.
func (g *onnxGraph) addInitializer(data message, dataType int, dims ...int) string {
	name := g.allocateName()
	for _, size := range dims {
		data = data.appendInt(1, size)
	}
	g.proto = g.proto.appendBytes(5, data.appendInt(2, dataType).appendStrings(8, name))
	return name
}

func (g *onnxGraph) addReals(values []float64, dims ...int) string {
	var raw []byte
	for _, v := range values {
		if g.realType == typeFloat {
			raw = binary.LittleEndian.AppendUint32(raw, math.Float32bits(float32(v)))
		} else {
			raw = binary.LittleEndian.AppendUint64(raw, math.Float64bits(v))
		}
	}
	return g.addInitializer(message{}.appendBytes(9, raw), g.realType, dims...)
}

func (g *onnxGraph) addScalar(v float64) string { return g.addReals([]float64{v}) }

func (g *onnxGraph) addVector(values []float64) string { return g.addReals(values, len(values)) }

func (g *onnxGraph) addIndices(values []int) string {
	var data message
	for _, v := range values {
		data = data.appendInt(7, v)
	}
	return g.addInitializer(data, typeInt64, len(values))
}

func (g *onnxGraph) addStrings(values []string) string {
	return g.addInitializer(message{}.appendStrings(6, values...), typeString, len(values))
}

// addInput declares a tensor with a dynamic number of rows.
func (g *onnxGraph) addInput(name string, dataType int, columns ...int) string {
	g.proto = g.proto.appendBytes(11, newValueInfo(name, dataType, columns))
	return name
}

func (g *onnxGraph) addOutput(name string, dataType int, columns ...int) {
	g.proto = g.proto.appendBytes(12, newValueInfo(name, dataType, columns))
}

func newValueInfo(name string, dataType int, columns []int) message {
	shape := message{}.appendBytes(1, message{}.appendStrings(2, "rows"))
	for _, size := range columns {
		shape = shape.appendBytes(1, message{}.appendInt(1, size))
	}
	return message{}.appendStrings(1, name).appendBytes(2, message{}.appendBytes(1, message{}.appendInt(1, dataType).appendBytes(2, shape)))
}

// buildModel wraps the graph in a ModelProto, with metadata as pairs of key and value.
func (g *onnxGraph) buildModel(metadata [][2]string) []byte {
	irVersion, opset := 8, 17
	if g.patternCount > 0 {
		irVersion, opset = 9, 20
	}
	m := message{}.appendInt(1, irVersion).appendStrings(2, "molf").appendBytes(7, g.proto.appendStrings(2, "molf")).appendBytes(8, message{}.appendStrings(1, "").appendInt(2, opset))
	if g.usesML {
		m = m.appendBytes(8, message{}.appendStrings(1, mlDomain).appendInt(2, 2))
	}
	for _, pair := range metadata {
		m = m.appendBytes(14, message{}.appendStrings(1, pair[0]).appendStrings(2, pair[1]))
	}
	return m
}
