package rows

import (
	"math"
	"reflect"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/delta/delta/actions/schema"
)

var durationType = reflect.TypeFor[time.Duration]()

// isInterval reports whether a time.Duration has met an interval. In any other column it is its nanoseconds.
func (l *layout) isInterval() bool {
	return l.goType == durationType && l.at.stored().Kind == schema.DayTimeInterval
}

// inMicroseconds drops the rest of each duration, as a parameter of SQL does.
func inMicroseconds(e *encoded) []*memory.Buffer {
	micros := make([]int64, e.length)
	for i, span := range arrow.GetData[int64](e.buffers[1].Bytes()) {
		micros[i] = time.Duration(span).Microseconds()
	}
	return []*memory.Buffer{e.buffers[0], memory.NewBufferBytes(arrow.GetBytes(micros))}
}

func (l *layout) durationDecoder(column *array.Duration) decoder {
	const longest = math.MaxInt64 / int64(time.Microsecond)
	return func(row int, target reflect.Value) error {
		micros := int64(column.Value(row))
		if micros < -longest || micros > longest {
			return l.mismatchf("%d microseconds do not fit %s", micros, l.goType)
		}
		target.SetInt(micros * int64(time.Microsecond))
		return nil
	}
}
