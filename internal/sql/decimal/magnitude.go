package decimal

import (
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/delta/delta/internal/values"
)

// magnitude is an unsigned 128-bit integer.
type magnitude struct{ high, low uint64 }

var powersOfTen = func() (powers [values.MaxPrecision + 1]magnitude) {
	for n := range powers {
		powers[n] = magnitudeOf(decimal128.GetScaleMultiplier(n))
	}
	return powers
}()

func magnitudeOf(x Num) magnitude {
	sign := uint64(x.HighBits() >> 63)
	low, borrow := bits.Sub64(x.LowBits()^sign, sign, 0)
	return magnitude{(uint64(x.HighBits()) ^ sign) - sign - borrow, low}
}

func (m magnitude) signed(negative bool) Num {
	if negative {
		m = magnitude{}.minus(m)
	}
	return decimal128.New(int64(m.high), m.low)
}

func (m magnitude) less(n magnitude) bool {
	return m.high < n.high || m.high == n.high && m.low < n.low
}

func (m magnitude) minus(n magnitude) magnitude {
	low, borrow := bits.Sub64(m.low, n.low, 0)
	return magnitude{m.high - n.high - borrow, low}
}

func (m magnitude) next() magnitude {
	low, carry := bits.Add64(m.low, 1, 0)
	return magnitude{m.high + carry, low}
}

// times reports false if the product takes more than 127 bits.
func (m magnitude) times(n magnitude) (magnitude, bool) {
	if n.high != 0 {
		m, n = n, m
	}
	high, low := bits.Mul64(m.low, n.low)
	beyond, middle := bits.Mul64(m.high, n.low)
	high, carry := bits.Add64(high, middle, 0)
	return magnitude{high, low}, n.high|beyond|carry|high>>63 == 0
}

func (m magnitude) timesPowerOfTen(n int32) (magnitude, bool) {
	if n > values.MaxPrecision {
		return m, m == magnitude{}
	}
	return m.times(powersOfTen[n])
}

// divide takes a divisor that is not zero, and operands of at most 127 bits.
func (m magnitude) divide(d magnitude) (quotient, remainder magnitude) {
	if d.high == 0 {
		rest := m.high
		if rest >= d.low {
			quotient.high, rest = rest/d.low, rest%d.low
		}
		quotient.low, remainder.low = bits.Div64(rest, m.low, d.low)
		return quotient, remainder
	}
	// Dividing by the divisor's leading 64 bits gives the quotient, or one more.
	spare := uint(bits.LeadingZeros64(d.high))
	estimate, _ := bits.Div64(m.high, m.low, d.high<<spare|d.low>>(64-spare))
	quotient.low = max(estimate>>(64-spare), 1) - 1
	product, _ := d.times(quotient)
	if remainder = m.minus(product); !remainder.less(d) {
		return quotient.next(), remainder.minus(d)
	}
	return quotient, remainder
}

func (m magnitude) divideRounding(d magnitude, negative bool, mode Rounding) magnitude {
	quotient, remainder := m.divide(d)
	half := 1
	if lacking := d.minus(remainder); remainder.less(lacking) {
		half = -1
	} else if remainder == lacking {
		half = 0
	}
	if remainder != (magnitude{}) && mode.Away(negative, quotient.low&1 == 1, half) {
		return quotient.next()
	}
	return quotient
}
