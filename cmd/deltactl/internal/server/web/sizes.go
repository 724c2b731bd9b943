package web

import (
	"context"

	"github.com/delta/delta/cmd/deltactl/internal/server/door"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/log/checkpointio"
	"github.com/delta/delta/internal/log/state"
)

// maxCountedFiles ends the count at the next batch of the file list.
const maxCountedFiles = 2_000_000

// bucketStarts are 0, and then 4 KiB to 1 GiB in steps of four times.
var bucketStarts = []int64{0, 4 << 10, 16 << 10, 64 << 10, 256 << 10, 1 << 20, 4 << 20, 16 << 20, 64 << 20, 256 << 20, 1 << 30}

type histogram struct {
	Version int64    `json:"version"`
	Files   int64    `json:"numFiles"`
	Bytes   int64    `json:"sizeInBytes"`
	Buckets []bucket `json:"buckets"`
	// IsPartial says that the table has more files than were counted.
	IsPartial bool `json:"partial"`
}

type bucket struct {
	From  int64 `json:"fromBytes"`
	Files int64 `json:"numFiles"`
}

// sizes streams the one column of the file list that it needs.
func (a *api) sizes(ctx context.Context, _ *door.Call, table *deltalog.Table) (any, error) {
	s, err := latest(ctx, table)
	if err != nil {
		return nil, err
	}
	h := histogram{Version: s.Version}
	for _, from := range bucketStarts {
		h.Buckets = append(h.Buckets, bucket{From: from})
	}
	for batch, err := range s.Batches(ctx, state.Query{Query: checkpointio.Query{Want: checkpointio.Size}, Passing: true}) {
		if err != nil {
			return nil, err
		}
		if h.IsPartial = h.Files >= maxCountedFiles; h.IsPartial {
			break
		}
		for i := range batch.Len() {
			h.add(batch.Size(i))
		}
	}
	return h, nil
}

func (h *histogram) add(size int64) {
	i := len(h.Buckets) - 1
	for i > 0 && size < h.Buckets[i].From {
		i--
	}
	h.Buckets[i].Files++
	h.Files++
	h.Bytes += size
}
