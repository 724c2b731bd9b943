package write

import (
	"cmp"
	"slices"
)

const (
	// waitingBytes bounds the rows of all the partitions that have no open file.
	waitingBytes = 128 << 20
	// bufferedBytes bounds the row groups of all the open files of partitions.
	bufferedBytes = maxOpenFiles * partitionBytes
	// leastBytes is what a writer holds however short the process is of memory. With
	// less, it would leave tiny files and row groups for every reader to pay for.
	leastBytes = 32 << 20
)

// relieve writes out what is too much to keep in memory, by the writer's own bounds
// or by the process's budget.
func (w *Writer) relieve() error {
	if w.waiting > waitingBytes {
		if err := w.finishLargest(waitingBytes / 2); err != nil {
			return err
		}
	}
	if w.held-w.waiting > max(w.waiting/4, partitionBytes) {
		w.repack()
	}
	for len(w.open) > 1 && w.buffered() > bufferedBytes {
		if err := slices.MaxFunc(w.open, func(a, b *partition) int { return cmp.Compare(a.buffered(), b.buffered()) }).endRowGroup(); err != nil {
			return err
		}
	}
	buffered := w.buffered()
	granted := w.memory.Resize(w.leastBytes, w.held+buffered)
	if granted == w.held+buffered {
		return nil
	}
	for i := 0; i < len(w.open) && w.buffered() > granted/2; i++ {
		if err := w.open[i].endRowGroup(); err != nil {
			return err
		}
	}
	defer w.repack()
	return w.finishLargest(granted / 2)
}

// buffered returns the memory of the open files' unfinished row groups.
func (w *Writer) buffered() (bytes int64) {
	for _, p := range w.open {
		bytes += p.buffered()
	}
	return bytes
}

func (p *partition) buffered() int64 {
	if p.file == nil {
		return 0
	}
	return p.file.parquet.Buffered()
}

func (p *partition) endRowGroup() error {
	if p.file == nil {
		return nil
	}
	if err := p.file.parquet.EndRowGroup(); err != nil {
		return p.file.failed(err)
	}
	return nil
}

// finishLargest writes out the largest waiting partitions, until at most keep bytes wait.
func (w *Writer) finishLargest(keep int64) error {
	largest := slices.SortedStableFunc(slices.Values(w.ordered), func(a, b *partition) int { return cmp.Compare(b.waitingBytes, a.waitingBytes) })
	count := 0
	for left := w.waiting; left > keep; count++ {
		left -= largest[count].waitingBytes
	}
	slices.SortFunc(largest[:count], func(a, b *partition) int { return cmp.Compare(a.number, b.number) })
	return w.finish(largest[:count])
}
