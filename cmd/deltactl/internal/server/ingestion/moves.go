package ingestion

import (
	"context"
	"time"

	"github.com/delta/delta/cmd/deltactl/internal/lake"
)

// lookUpEvery is how long a feed trusts that its name stands for its table. One that keeps getting rows never closes.
const lookUpEvery = 5 * time.Second

// hasMoved reports whether the name may have been dropped or given to another table. One request at a time looks.
func (f *feed) hasMoved(ctx context.Context, tables *lake.Lake) bool {
	last := f.lookedUp.Load()
	if time.Since(*last) < lookUpEvery || !f.lookedUp.CompareAndSwap(last, new(time.Now())) {
		return false
	}
	files, err := tables.FilesOf(context.WithoutCancel(ctx), f.name)
	// In a folder, a name always has the same place.
	return err != nil || files.Prefix == "" && files.Store.URL() != f.table.URL()
}
