package worker

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"math"
	"reflect"
	"strings"
	"time"
	"unsafe"

	"github.com/molf-nn/molf/internal/usage"
)

// request is the header of a frame from the client. Its payload holds the model
// file, if ModelSize is not 0, then DataSize bytes for the operation, and then the values of each table.
type request struct {
	Operation string `json:"operation"`
	// Options sets fields of the operation's Go options by name.
	Options  jsontext.Value `json:"options"`
	Tables   []tableHeader  `json:"tables"`
	DataSize int64          `json:"data_size"`

	// ModelID is the client's key of the model to use. The worker keeps a model until
	// its key is in ReleasedIDs, so that its file is sent only once.
	ModelID     int   `json:"model_id"`
	ModelSize   int64 `json:"model_size"`
	NewModelID  int   `json:"new_model_id"` // the key of the model that is fitted
	ReleasedIDs []int `json:"released_ids"`
}

type tableHeader struct {
	RowCount int            `json:"row_count"`
	Fields   jsontext.Value `json:"fields"` // of []table.Field
}

// response is the header of a frame to the client. Frames with Progress precede the final one.
// The payload holds the Buffers in order.
type response struct {
	Progress string   `json:"progress,omitempty"`
	Error    *failure `json:"error,omitempty"`
	Result   any      `json:"result,omitzero"`
	Notes    []string `json:"notes,omitempty"`
	Buffers  []buffer `json:"buffers,omitempty"`
}

type failure struct {
	Kind    string `json:"kind"` // "input", "file", "interrupted" or "internal"
	Message string `json:"message"`
	Errno   int    `json:"errno,omitzero"`
}

// buffer is a named byte string. It is held in parts, to avoid a copy.
type buffer struct {
	Name  string `json:"name"`
	Size  int    `json:"size"`
	parts [][]byte
}

func newBuffer(name string, parts ...[]byte) buffer {
	b := buffer{Name: name, parts: parts}
	for _, part := range parts {
		b.Size += len(part)
	}
	return b
}

// newRowBuffer returns a buffer of float64 values in row-major order.
func newRowBuffer(name string, rows [][]float64) buffer {
	parts := make([][]byte, len(rows))
	for i, row := range rows {
		parts[i] = viewBytes(row)
	}
	return newBuffer(name, parts...)
}

// viewBytes returns the memory of values, in the byte order of this machine, which the client shares.
func viewBytes[T ~float64 | ~uint8](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(T(0))))
}

// readFrame returns the next header, and a reader of its payload. The error is io.EOF only between frames.
func readFrame(input io.Reader) (header []byte, payload *io.LimitedReader, err error) {
	var prefix [16]byte
	if _, err := io.ReadFull(input, prefix[:]); err != nil {
		return nil, nil, err
	}
	headerSize, payloadSize := int64(binary.LittleEndian.Uint64(prefix[:])), int64(binary.LittleEndian.Uint64(prefix[8:]))
	if headerSize < 0 || payloadSize < 0 {
		return nil, nil, fmt.Errorf("a frame's sizes must be at least 0, got %d and %d", headerSize, payloadSize)
	}
	// ReadAll allocates as bytes arrive, so a wrong size cannot exhaust the memory.
	if header, err = io.ReadAll(io.LimitReader(input, headerSize)); err == nil && int64(len(header)) < headerSize {
		err = io.ErrUnexpectedEOF
	}
	return header, &io.LimitedReader{R: input, N: payloadSize}, err
}

// writeFrame writes and flushes r.
func writeFrame(output *bufio.Writer, r *response) error {
	header, err := json.Marshal(r, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return writeFrame(output, &response{Error: &failure{Kind: "internal", Message: err.Error()}})
	}
	payloadSize := 0
	for _, b := range r.Buffers {
		payloadSize += b.Size
	}
	// A bufio.Writer keeps its first error for Flush.
	_, _ = output.Write(binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), uint64(payloadSize)))
	_, _ = output.Write(header)
	for _, b := range r.Buffers {
		for _, part := range b.parts {
			_, _ = output.Write(part)
		}
	}
	return output.Flush()
}

// optionDecoding matches max_weights to MaxWeights, and reads a duration as seconds.
var optionDecoding = json.JoinOptions(
	json.MatchCaseInsensitiveNames(true), json.RejectUnknownMembers(true),
	json.WithUnmarshalers(json.UnmarshalFunc(func(text []byte, duration *time.Duration) error {
		var seconds float64
		err := json.Unmarshal(text, &seconds)
		*duration = time.Duration(math.Ceil(max(-1e9, min(seconds, 1e9)) * 1e9))
		return err
	})))

// decodeOptions sets the fields of the struct that options points to. An error is a usage error.
func (r *request) decodeOptions(options any) error {
	if len(r.Options) == 0 {
		return nil
	}
	err := json.Unmarshal(r.Options, options, optionDecoding)
	cause, isSemantic := errors.AsType[*json.SemanticError](err)
	if !isSemantic {
		return err
	}
	name := strings.TrimPrefix(string(cause.JSONPointer), "/")
	if errors.Is(err, json.ErrUnknownName) {
		return usage.Errorf("%s has no option %q", r.Operation, name)
	}
	return usage.Errorf("option %q must have the type %s, got %s", name, describeType(cause.GoType), describeValue(cause))
}

func describeType(t reflect.Type) string {
	switch {
	case t == nil:
		return "of its Go field"
	case t == reflect.TypeFor[time.Duration]():
		return "float64"
	case t.Kind() == reflect.Slice:
		return "list of " + describeType(t.Elem())
	}
	return t.Kind().String()
}

func describeValue(cause *json.SemanticError) string {
	if len(cause.JSONValue) > 0 {
		return string(cause.JSONValue)
	}
	descriptions := map[jsontext.Kind]string{'[': "a list", '{': "a mapping", '"': "a string", '0': "a number"}
	return cmp.Or(descriptions[cause.JSONKind], cause.JSONKind.String())
}
