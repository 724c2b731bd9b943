package storetest

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"sync"

	"github.com/delta/delta/logstore"
)

func oneRacingCreateWins(s subject) {
	const writers, rounds = 16, 20
	for round := range rounds {
		name := fmt.Sprintf("race-%d/%d.json", round%4, round)
		results := make([]error, writers)
		start := make(chan struct{})
		var wg sync.WaitGroup
		for writer := range writers {
			wg.Go(func() {
				<-start
				results[writer] = s.store.Create(s.Context(), name, []byte(strconv.Itoa(writer)))
			})
		}
		close(start)
		wg.Wait()

		var winners []int
		for writer, err := range results {
			if err == nil {
				winners = append(winners, writer)
			} else {
				s.wantError("a losing Create", err, fs.ErrExist)
			}
		}
		if len(winners) != 1 {
			s.Fatalf("writers %v won %s, want exactly one", winners, name)
		}
		s.wantContent(name, strconv.Itoa(winners[0]))
	}
}

func readersNeverSeePartOfAFile(s subject) {
	const size = 256 << 10
	written := make(chan error, 1)
	go func() {
		err := s.store.Create(s.Context(), "file", make([]byte, size))
		for fill := byte(1); fill < 8 && err == nil; fill++ {
			err = s.store.Put(s.Context(), "file", bytes.NewReader(bytes.Repeat([]byte{fill}, size)))
		}
		written <- err
	}()
	for len(written) == 0 && !s.Failed() {
		data, err := logstore.ReadAll(s.Context(), s.store, "file")
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil || len(data) != size || bytes.Count(data, data[:1]) != size {
			s.Errorf("read %d bytes (%v), want %d of one write", len(data), err, size)
		}
	}
	s.must(<-written)
}
