package rows

import (
	"math"
	"math/big"
	"reflect"
	"regexp"
	"time"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values/gotypes"
)

const secondsPerDay = 24 * 60 * 60

var (
	timeType         = reflect.TypeFor[time.Time]()
	earliest, latest = time.UnixMicro(math.MinInt64), time.UnixMicro(math.MaxInt64)
	// big.Rat alone would also take fractions, other bases and huge exponents.
	decimalText = regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?$`)
)

// toInteger is for an E that is as wide as v's type, but for 64 unsigned bits.
func toInteger[E int8 | int16 | int32 | int64](n *node, v reflect.Value) (E, error) {
	if v.CanInt() {
		return E(v.Int()), nil
	}
	if v.Uint() > math.MaxInt64 {
		return 0, n.mismatchf("%d does not fit BIGINT", v.Uint())
	}
	return E(v.Uint()), nil
}

func toFloat[E float32 | float64](_ *node, v reflect.Value) (E, error) { return E(v.Float()), nil }

func toDecimal(n *node, v reflect.Value) (none decimal128.Num, _ error) {
	number := new(big.Rat)
	if v.Kind() != reflect.String {
		number = gotypes.Addressable(v).Addr().Interface().(*big.Rat)
	} else if !decimalText.MatchString(v.String()) {
		return none, n.mismatchf("%.60q is not a decimal number", v.String())
	} else if _, ok := number.SetString(v.String()); !ok {
		return none, n.mismatchf("%.60q has too many digits", v.String())
	}
	unscaled := new(big.Int).Mul(number.Num(), powerOfTen(n.column.Scale))
	_, remainder := unscaled.QuoRem(unscaled, number.Denom(), new(big.Int))
	if remainder.Sign() != 0 || unscaled.CmpAbs(powerOfTen(n.column.Precision)) >= 0 {
		text := number.RatString()
		if v.Kind() == reflect.String {
			text = v.String()
		}
		return none, n.mismatchf("%.60s does not fit %s", text, n.column)
	}
	return decimal128.FromBigInt(unscaled), nil
}

func powerOfTen(exponent int32) *big.Int {
	return decimal128.GetScaleMultiplier(int(exponent)).BigInt()
}

// timeOf returns the instant for a TIMESTAMP, and otherwise the wall clock as if in UTC.
func (n *node) timeOf(v reflect.Value) time.Time {
	if n.goType != timeType {
		v = v.Convert(timeType)
	}
	t, _ := reflect.TypeAssert[time.Time](v)
	if n.column.Kind == schema.Timestamp {
		return t
	}
	_, offset := t.Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}

// toMicroseconds drops nanoseconds, as a parameter of SQL does.
func toMicroseconds(n *node, v reflect.Value) (int64, error) {
	t := n.timeOf(v)
	if t.Before(earliest) || t.After(latest) {
		return 0, n.mismatchf("%s does not fit %s", t, n.column)
	}
	return t.UnixMicro(), nil
}

func toDays(n *node, v reflect.Value) (int32, error) {
	t := n.timeOf(v)
	midnight := t.Truncate(secondsPerDay * time.Second)
	if !midnight.Equal(t) && !n.truncate {
		return 0, n.mismatchf("%s has a time of day: drop it, or add the option truncate", t.Format(time.DateTime+".999999999"))
	}
	days := midnight.Unix() / secondsPerDay
	if days < math.MinInt32 || days > math.MaxInt32 {
		return 0, n.mismatchf("%s does not fit DATE", t.Format(time.DateOnly))
	}
	return int32(days), nil
}

func (n *node) setInteger(target reflect.Value, number int64) error {
	switch {
	case target.CanInt() && !target.OverflowInt(number):
		target.SetInt(number)
	case target.CanUint() && number >= 0 && !target.OverflowUint(uint64(number)):
		target.SetUint(uint64(number))
	default:
		return n.mismatchf("%d does not fit %s", number, n.goType)
	}
	return nil
}

func (n *node) setFloat(target reflect.Value, number float64) error {
	if target.Kind() == reflect.Float32 && float64(float32(number)) != number && !math.IsNaN(number) {
		return n.mismatchf("%v does not fit %s", number, n.goType)
	}
	target.SetFloat(number)
	return nil
}

func setDecimal(target reflect.Value, unscaled decimal128.Num, scale int32) {
	number := new(big.Rat).SetFrac(unscaled.BigInt(), powerOfTen(scale))
	if target.Kind() == reflect.String {
		target.SetString(number.FloatString(int(scale)))
	} else {
		target.Addr().Interface().(*big.Rat).Set(number)
	}
}

func setTime(target reflect.Value, t time.Time) {
	if field, ok := reflect.TypeAssert[*time.Time](target.Addr()); ok {
		*field = t.UTC()
	} else {
		target.Set(reflect.ValueOf(t.UTC()).Convert(target.Type()))
	}
}
