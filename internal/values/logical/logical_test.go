package logical

import (
	"reflect"
	"testing"
	"time"
)

func TestSparksIntervalsAreFoundAtAnyDepth(t *testing.T) {
	got, want := Leaves{}, Leaves{}
	got.AddSpark([]byte(`{"type":"struct","fields":[{"name":"n","type":"long"},{"name":"age","type":"interval year"},
		{"name":"waits","type":{"type":"map","keyType":"string","valueType":{"type":"array","elementType":"interval hour to second"}}}]}`))
	want.Set([]string{"age"}, Leaf{Kind: Months})
	want.Set([]string{"waits", "value", "element"}, Leaf{Kind: Duration, Unit: time.Microsecond})
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v", got)
	}
}
