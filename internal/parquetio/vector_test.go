package parquetio

import (
	"errors"
	"testing"
)

func TestAClaimedCountOfStringsBuysNoMemory(t *testing.T) {
	var v vector
	c := columnReader{leaf: &node{physical: typeBytes}}
	_, err := c.appendPlain(&v, make([]byte, 400), 1<<28, nil)
	if !errors.Is(err, errCorrupt) || cap(v.offsets) > 1000 {
		t.Errorf("%v, with room for %d", err, cap(v.offsets))
	}
}
