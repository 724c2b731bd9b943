package iceberg

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"slices"
	"sort"

	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/catalog/entrynote"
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
		} else if !entrynote.IsFile(file.Name) && !isCatalogsCopy(ctx, log.Store, file.Name) {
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
	warnOfBrokenEntries(ctx, log, numbers[first])
	return unknown, cleanBefore(ctx, log, files, numbers[first])
}

// isCatalogsCopy reports whether a file is a catalog's metadata with only our snapshots. That holds
// counts and the table's definition, and no value of a row, so it can stay for the catalog that needs it.
func isCatalogsCopy(ctx context.Context, store logstore.Store, name string) bool {
	if !catalogPattern.MatchString(name) {
		return false
	}
	data, err := logstore.ReadAll(ctx, store, name)
	if err != nil {
		return errors.Is(err, fs.ErrNotExist)
	}
	var m metadata
	isForeign := func(s snapshot) bool { return numberIn(avroPattern, nameOf(s.ManifestList)) == 0 }
	return json.Unmarshal(data, &m) == nil && len(m.Snapshots) > 0 && !slices.ContainsFunc(m.Snapshots, isForeign)
}

// warnOfBrokenEntries holds nothing back, as an erasure matters more than an entry that lags.
func warnOfBrokenEntries(ctx context.Context, log *state.Log, oldest int64) {
	behind, err := entrynote.Behind(ctx, log.Store, oldest)
	if err != nil {
		log.Logger.WarnContext(ctx, "a catalog's entry may show a version that is erased", "table", log.Store.URL(), "error", err)
	}
	for _, note := range behind {
		log.Logger.WarnContext(ctx, "a catalog's entry shows a version that is erased, and its readers fail: "+note.Advice(log.Store),
			"table", log.Store.URL(), "entry", note.String())
	}
}
