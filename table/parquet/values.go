package parquet

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/molf-nn/molf/table/internal/csvtext"
)

// appender appends a value as a cell.
type appender func(line []byte, value parquet.Value) []byte

const secondsInDay = 24 * 60 * 60

func getLogicalType(t parquet.Type) format.LogicalTypeValue {
	if annotation := t.LogicalType(); annotation != nil {
		return annotation.Value
	}
	return nil
}

// isMeasurement reports whether a column holds times or floating-point numbers, rather than row labels.
func isMeasurement(t parquet.Type, arrow arrowType) bool {
	switch getLogicalType(t).(type) {
	case *format.DateType, *format.TimestampType:
		return true
	}
	return arrow.isDuration || t.Kind() == parquet.Float || t.Kind() == parquet.Double
}

// newAppender follows LogicalTypes.md of the Parquet format.
func newAppender(t parquet.Type, element format.SchemaElement, arrow arrowType) appender {
	logical := getLogicalType(t)
	if _, ok := element.LogicalType.Value.(*format.Float16Type); ok {
		logical = element.LogicalType.Value
	}
	if arrow.isDuration && t.Kind() == parquet.Int64 {
		return func(line []byte, v parquet.Value) []byte {
			return csvtext.AppendDuration(line, v.Int64(), arrow.unitDigits)
		}
	}
	switch logical := logical.(type) {
	case *format.DateType:
		return func(line []byte, v parquet.Value) []byte {
			return csvtext.AppendTime(line, time.Unix(getInteger(v)*secondsInDay, 0))
		}
	case *format.TimestampType:
		unit := logical.Unit.Value.Duration()
		perSecond := int64(time.Second / unit)
		return func(line []byte, v parquet.Value) []byte {
			instant := time.Unix(v.Int64()/perSecond, v.Int64()%perSecond*int64(unit))
			if arrow.location == nil {
				return csvtext.AppendTime(line, instant)
			}
			local := instant.In(arrow.location)
			if _, offset := local.Zone(); offset%60 != 0 { // RFC 3339 cannot write a local mean time.
				local = instant.UTC()
			}
			return local.AppendFormat(line, time.RFC3339Nano)
		}
	case *format.TimeType:
		unit := logical.Unit.Value.Duration()
		return func(line []byte, v parquet.Value) []byte {
			return csvtext.AppendClock(line, time.Duration(getInteger(v))*unit)
		}
	case *format.DecimalType:
		return func(line []byte, v parquet.Value) []byte {
			return fmt.Appendf(getUnscaled(v).Append(line, 10), "e%d", -logical.Scale)
		}
	case *format.Float16Type:
		return func(line []byte, v parquet.Value) []byte {
			return strconv.AppendFloat(line, decodeFloat16(v.ByteArray()), 'g', -1, 64)
		}
	case *format.IntType:
		if !logical.IsSigned {
			return appendUnsigned
		}
	}
	return appendPhysical
}

func appendPhysical(line []byte, v parquet.Value) []byte {
	switch v.Kind() {
	case parquet.Boolean:
		return strconv.AppendBool(line, v.Boolean())
	case parquet.Int32, parquet.Int64:
		return strconv.AppendInt(line, getInteger(v), 10)
	case parquet.Float:
		return strconv.AppendFloat(line, float64(v.Float()), 'g', -1, 32)
	case parquet.Double:
		return strconv.AppendFloat(line, v.Double(), 'g', -1, 64)
	case parquet.Int96: // Impala's and Spark's timestamp: nanoseconds, then the Julian day
		const julianDayOf1970 = 2440588
		words := v.Int96()
		return csvtext.AppendTime(line, time.Unix((int64(words[2])-julianDayOf1970)*secondsInDay, int64(words[1])<<32|int64(words[0])))
	}
	if !utf8.Valid(v.ByteArray()) {
		return hex.AppendEncode(append(line, "0x"...), v.ByteArray())
	}
	if len(v.ByteArray()) == 0 {
		return append(line, csvtext.Null...)
	}
	return csvtext.AppendText(line, string(v.ByteArray()))
}

func appendUnsigned(line []byte, v parquet.Value) []byte {
	if v.Kind() == parquet.Int32 {
		return strconv.AppendUint(line, uint64(v.Uint32()), 10)
	}
	return strconv.AppendUint(line, v.Uint64(), 10)
}

func getInteger(v parquet.Value) int64 {
	if v.Kind() == parquet.Int32 {
		return int64(v.Int32())
	}
	return v.Int64()
}

// getUnscaled returns a decimal's digits, which bytes hold in big-endian two's complement.
func getUnscaled(v parquet.Value) *big.Int {
	if v.Kind() < parquet.ByteArray {
		return big.NewInt(getInteger(v))
	}
	digits := v.ByteArray()
	n := new(big.Int).SetBytes(digits)
	if len(digits) > 0 && digits[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(digits))))
	}
	return n
}

// decodeFloat16 decodes IEEE 754 half precision: a sign, 5 bits of exponent and 10 of fraction.
func decodeFloat16(data []byte) float64 {
	if len(data) != 2 {
		return math.NaN()
	}
	bits := binary.LittleEndian.Uint16(data)
	sign, exponent, fraction := 1-2*float64(bits>>15), int(bits>>10&31), float64(bits&1023)
	switch {
	case exponent == 0:
		return sign * math.Ldexp(fraction, -24)
	case exponent < 31:
		return sign * math.Ldexp(1024+fraction, exponent-25)
	case fraction == 0:
		return sign * math.Inf(1)
	}
	return math.NaN()
}
