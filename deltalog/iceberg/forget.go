package iceberg

import (
	"context"
	"errors"
	"slices"
	"sort"

	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/logstore"
)

// Forget keeps the metadata from the first that describes the kept version or a later one.
// Of a table that is no longer shared, it keeps none.
func (metadataView) Forget(ctx context.Context, kept *state.Snapshot) (unknown []string, _ error) {
	log := kept.Log
	latest, err := log.Latest(ctx)
	if err == nil && latest.SharedWithIceberg() {
		_, err = catchUp(ctx, log, kept.Version)
	}
	if err != nil {
		return nil, err
	}
	files, err := parallel.Collect(log.Store.List(ctx, logstore.ListOptions{Dir: dir, Recursive: true}))
	if err != nil {
		return nil, err
	}
	var own []string
	var numbers []int64
	for _, file := range files {
		if number := numberIn(metadataPattern, file.Name); number > 0 {
			own, numbers = append(own, file.Name), append(numbers, number)
		} else if file.Name == hintName || numberIn(avroPattern, file.Name) > 0 {
			own = append(own, file.Name)
		} else {
			unknown = append(unknown, file.Name)
		}
	}
	slices.Sort(numbers)
	var failure error
	first := sort.Search(len(numbers), func(i int) bool {
		m, err := readMetadata(ctx, log.Store, numbers[i])
		failure = errors.Join(failure, err)
		return err == nil && m.deltaVersion() >= kept.Version
	})
	switch {
	case errors.Is(failure, errNotAView):
		return append(unknown, own...), nil
	case failure != nil:
		return nil, failure
	case first == len(numbers):
		return unknown, log.Store.Delete(ctx, own...)
	}
	return unknown, cleanBefore(ctx, log, files, numbers[first])
}
