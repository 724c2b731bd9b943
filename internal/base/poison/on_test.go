//go:build poison

package poison

import (
	"slices"
	"testing"
)

func TestFillReachesTheCapacityAndNoFurther(t *testing.T) {
	for size := range 70 {
		memory := make([]int32, size+1)
		Fill(memory[:0:size])
		if want := append(slices.Repeat([]int32{-0x24242425}, size), 0); !slices.Equal(memory, want) {
			t.Fatalf("got %x, want %x", memory, want)
		}
	}
}
