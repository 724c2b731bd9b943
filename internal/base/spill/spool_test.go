package spill

import (
	"bytes"
	"io"
	"math/rand/v2"
	"testing"
)

func TestSpoolsThatShareAFileKeepTheirOwnBytes(t *testing.T) {
	spools, random := &Spools{Dir: t.TempDir()}, rand.NewChaCha8([32]byte{})
	defer spools.Close()
	streams, want := []*Spool{spools.New(1), spools.New(100), spools.New(1 << 20)}, make([][]byte, 3)
	for range 300 {
		i, content := random.Uint64()%3, make([]byte, random.Uint64()%60)
		_, _ = random.Read(content) // it cannot fail
		if err := streams[i].Append(content); err != nil {
			t.Fatal(err)
		}
		want[i] = append(want[i], content...)
	}
	for i, stream := range streams {
		got, err := io.ReadAll(stream.Reader())
		if err != nil || !bytes.Equal(got, want[i]) || stream.Size() != int64(len(got)) || len(stream.end) >= stream.most {
			t.Errorf("stream %d gave %d of %d bytes and holds %d: %v", i, len(got), len(want[i]), len(stream.end), err)
		}
	}
}
