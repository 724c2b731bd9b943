package aggregate

import (
	"fmt"
	"math/big"
	"math/bits"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/sql/decimal"
	"github.com/delta/delta/internal/values"
)

var sums = map[string]definition{
	"sum": {least: 1, most: 1, bind: bindSum}, "try_sum": {least: 1, most: 1, bind: bindSum},
	"avg": {least: 1, most: 1, bind: bindAverage}, "mean": {least: 1, most: 1, bind: bindAverage}, "try_avg": {least: 1, most: 1, bind: bindAverage},
}

// exactSum has 192 bits, so no order of the rows can overflow it.
type exactSum struct {
	low, middle, high uint64
	count             int64
}

func (s *exactSum) add(low, middle, high uint64, count int64) {
	var carry uint64
	s.low, carry = bits.Add64(s.low, low, 0)
	s.middle, carry = bits.Add64(s.middle, middle, carry)
	s.high, _ = bits.Add64(s.high, high, carry)
	s.count += count
}

func (s *exactSum) total() (_ decimal.Num, fits bool) {
	return decimal128.New(int64(s.middle), s.low), s.high == uint64(int64(s.middle)>>63)
}

func addIntegers[T int8 | int16 | int32 | int64](states []exactSum, groups []int32, args []arrow.Array) {
	for i, v := range values.Fixed[T](args[0]) {
		sign := uint64(int64(v) >> 63)
		states[groups[i]+1].add(uint64(v), sign, sign, 1)
	}
}

func addDecimals(states []exactSum, groups []int32, args []arrow.Array) {
	for i, v := range values.Fixed[decimal.Num](args[0]) {
		states[groups[i]+1].add(v.LowBits(), uint64(v.HighBits()), uint64(v.HighBits()>>63), 1)
	}
}

var exactAdders = map[int]func([]exactSum, []int32, []arrow.Array){
	1: addIntegers[int8], 2: addIntegers[int16], 4: addIntegers[int32], 8: addIntegers[int64], 16: addDecimals,
}

// exact makes a function of an exact sum. Its result reports false for an overflow.
func exact[T arrow.FixedWidthType](call Invocation, t schema.Type, result func(*exactSum) (T, bool)) *Function {
	param := call.Args[0].Type
	return flatFunction[exactSum]{
		add:   exactAdders[param.Arrow().(arrow.FixedWidthDataType).Bytes()],
		merge: func(into, from *exactSum) { into.add(from.low, from.middle, from.high, from.count) },
		results: func(states []exactSum) (_ arrow.Array, err error) {
			results := column(t, states, func(s *exactSum) (value T, exists bool) {
				if s.count == 0 {
					return value, false
				}
				if value, exists = result(s); !exists && !strings.HasPrefix(call.Name, "try_") {
					err = fmt.Errorf("overflow: the result of %s does not fit %s", call.Name, t)
				}
				return value, exists
			})
			return results, err
		},
	}.of(t, param)
}

func decimalType(precision, scale int32) schema.Type {
	return schema.Type{Kind: schema.Decimal, Precision: min(precision, values.MaxPrecision), Scale: min(scale, values.MaxPrecision)}
}

func bindSum(call Invocation) (*Function, error) {
	switch t := call.Args[0].Type; {
	case isInteger(t):
		return exact(call, longType, func(s *exactSum) (int64, bool) {
			total, _ := s.total()
			return values.Int64(total)
		}), nil
	case t.Kind == schema.Decimal:
		t = decimalType(t.Precision+10, t.Scale)
		return exact(call, t, func(s *exactSum) (decimal.Num, bool) {
			total, fits := s.total()
			return total, fits && decimal.Fits(total, t.Precision)
		}), nil
	case t.Kind.IsInterval():
		return ofIntervals(call, t, func(*exactSum) int64 { return 1 }), nil
	}
	return floating(call, func(s *floatSum) float64 { return s.sum })
}

func bindAverage(call Invocation) (*Function, error) {
	switch t := call.Args[0].Type; {
	case isInteger(t):
		return exact(call, doubleType, func(s *exactSum) (float64, bool) {
			total, _ := s.total()
			if small, fits := values.Int64(total); fits {
				return float64(small) / float64(s.count), true
			}
			wide, _ := new(big.Float).SetInt(values.BigInt(total)).Float64()
			return wide / float64(s.count), true
		}), nil
	case t.Kind == schema.Decimal:
		result := decimalType(t.Precision+4, t.Scale+4)
		division := decimal.Arithmetic{LeftScale: t.Scale, Precision: result.Precision, Scale: result.Scale}
		return exact(call, result, func(s *exactSum) (decimal.Num, bool) {
			total, fits := s.total()
			average, exists := division.Divide(total, decimal.FromInt64(s.count))
			return average, fits && exists
		}), nil
	case t.Kind == schema.YearMonthInterval:
		return ofIntervals(call, schema.Interval(schema.Year, schema.Month), func(s *exactSum) int64 { return s.count }), nil
	case t.Kind == schema.DayTimeInterval:
		return ofIntervals(call, schema.Interval(schema.Day, schema.Second), func(s *exactSum) int64 { return s.count }), nil
	}
	return floating(call, func(s *floatSum) float64 { return s.sum / float64(s.count) })
}

// ofIntervals gives their sum, divided by something and rounded.
func ofIntervals(call Invocation, t schema.Type, divisor func(*exactSum) int64) *Function {
	quotient := func(s *exactSum) (int64, bool) {
		total, _ := s.total()
		rounded, _ := decimal.Arithmetic{Precision: values.MaxPrecision}.Divide(total, decimal.FromInt64(divisor(s)))
		return values.Int64(rounded)
	}
	if t.Kind == schema.DayTimeInterval {
		return exact(call, t, quotient)
	}
	return exact(call, t, func(s *exactSum) (int32, bool) {
		months, fits := quotient(s)
		return int32(months), fits && months == int64(int32(months))
	})
}

type floatSum struct {
	sum   float64
	count int64
}

func floating(call Invocation, result func(*floatSum) float64) (*Function, error) {
	params, err := asDoubles(call.Args)
	return flatFunction[floatSum]{
		add: func(states []floatSum, groups []int32, args []arrow.Array) {
			for i, v := range values.Fixed[float64](args[0]) {
				s := &states[groups[i]+1]
				s.sum, s.count = s.sum+v, s.count+1
			}
		},
		merge: func(into, from *floatSum) { into.sum, into.count = into.sum+from.sum, into.count+from.count },
		results: func(states []floatSum) (arrow.Array, error) {
			return column(doubleType, states, func(s *floatSum) (float64, bool) { return result(s), s.count > 0 }), nil
		},
	}.of(doubleType, params...), err
}
