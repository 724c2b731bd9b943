//go:build poison

package parquetio

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"testing"

	"github.com/delta/delta/internal/base/poison"
	"github.com/delta/delta/internal/values"
)

func wantPoison(t *testing.T, name string, memory []byte) {
	t.Helper()
	if len(memory) == 0 || bytes.Count(memory, []byte{poison.Byte}) != len(memory) {
		t.Errorf("%s holds %.32x", name, memory)
	}
}

func TestArraysArePoisonedWhenTheirLeaseEnds(t *testing.T) {
	s, rows := columnsOf("n BIGINT, s STRING"), table{{int64(1), int64(2)}, {"one", "two"}}
	// A row is left, as the last one would let go of the page.
	data, _ := write(t, s, rows.at(RowSet{Span: 2}, RowSet{Span: 1}), WriterOptions{})
	r, lease := must(open(data, NoMapping).Reader(0, s)), new(Lease)
	arrays := must(r.ReadLeased(t.Context(), 2, lease))
	page := r.columns[0].page.stored.content
	r.Close()
	wantPoison(t, "the reader's page", page)

	got := make(table, len(s))
	got.add(arrays)
	wantTable(t, s, got, rows)
	lease.End()
	wantPoison(t, "the numbers", arrays[0].Data().Buffers()[1].Bytes())
	wantPoison(t, "the offsets", arrays[1].Data().Buffers()[1].Bytes())
	wantPoison(t, "the strings", values.Content(arrays[1]))
}

func TestBuffersOfAnySizeStartAndEndPoisoned(t *testing.T) {
	for _, size := range []int{1, 5000, largestPooled + 1} {
		b := newBuffer(size)
		wantPoison(t, "a new buffer", b.bytes)
		clear(b.bytes)
		b.release()
		wantPoison(t, "a released buffer", b.bytes)
	}
}

func TestAWritersMemoryIsPoisonedWhenItCloses(t *testing.T) {
	s := columnsOf("s STRING")
	w := must(NewWriter(io.Discard, s, WriterOptions{}))
	check(t, w.Write(table{{"one", nil}}.arrays(s), 2))
	page := w.columns[0].open
	held := map[string][]byte{"levels": page.def.items, "values": page.plain.items, "output": w.out.small.AvailableBuffer()[:1]}
	check(t, w.Close())
	for name, memory := range held {
		wantPoison(t, name, memory)
	}
}

func TestASecondReleaseEndsTheProcessDespiteRecovery(t *testing.T) {
	pools := map[string]func() (release func()){
		"buffer":      func() func() { return newBuffer(1).release },
		"readScratch": func() func() { return newReadScratch().releaseScratch },
		"workspace":   func() func() { return newWorkspace().release },
		"output":      func() func() { return newOutput(io.Discard).release },
	}
	const variable = "DELTA_TEST_RELEASE_TWICE"
	if acquire := pools[os.Getenv(variable)]; acquire != nil {
		defer recoverCorrupt(new(error))
		release := acquire()
		release()
		release()
		return
	}
	for name := range pools {
		child := exec.CommandContext(t.Context(), must(os.Executable()), "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), variable+"="+name)
		out, err := child.CombinedOutput()
		if err == nil || !bytes.Contains(out, []byte("released twice")) || !bytes.Contains(out, []byte("(*"+name+").release")) {
			t.Errorf("%s: %v\n%s", name, err, out)
		}
	}
}
