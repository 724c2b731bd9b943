package write

import (
	"cmp"
	"slices"
)

const (
	// waitingBytes bounds the rows of all the partitions that have no open file.
	waitingBytes = 128 << 20
	// leastBytes is what a writer holds however short the process is of memory. With
	// less, it would leave tiny files and row groups for every reader to pay for.
	leastBytes = 32 << 20
)

// relieve writes out what is too much to keep in memory, by the writer's own bound
// or by the process's budget.
func (w *Writer) relieve() error {
	if w.waiting > waitingBytes {
		if err := w.finishLargest(waitingBytes / 2); err != nil {
			return err
		}
	}
	buffered := w.buffered()
	granted := w.memory.Resize(w.leastBytes, w.waiting+buffered)
	if granted == w.waiting+buffered {
		return nil
	}
	if buffered > granted/2 {
		if err := w.endRowGroups(); err != nil {
			return err
		}
	}
	return w.finishLargest(granted / 2)
}

// buffered returns the memory of the open files' unfinished row groups.
func (w *Writer) buffered() (bytes int64) {
	for _, p := range w.open {
		if p.file != nil {
			bytes += p.file.parquet.Buffered()
		}
	}
	return bytes
}

func (w *Writer) endRowGroups() error {
	for _, p := range w.open {
		if p.file == nil {
			continue
		}
		if err := p.file.parquet.EndRowGroup(); err != nil {
			return p.file.failed(err)
		}
	}
	return nil
}

// finishLargest writes out the largest waiting partitions, until at most keep bytes wait.
func (w *Writer) finishLargest(keep int64) error {
	largest := slices.SortedStableFunc(slices.Values(w.ordered), func(a, b *partition) int { return cmp.Compare(b.waitingBytes, a.waitingBytes) })
	count := 0
	for ; w.waiting > keep; count++ {
		w.waiting -= largest[count].waitingBytes
	}
	return w.finish(largest[:count])
}
