package ledger

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/storeio"
	"github.com/delta/delta/logstore"
)

func isUnreadable(err error) bool {
	return errors.Is(err, errs.ErrDamagedFile) || errors.Is(err, errs.ErrUnsupported)
}

// Unneeded returns the ledger files that were written before a time, and that no version
// since then has had. If it cannot tell, it returns none.
func Unneeded(ctx context.Context, latest *state.Snapshot, cutoff time.Time) ([]logstore.Object, error) {
	log, head := latest.Log, headOf(latest)
	if log.Paths.BehindLink(Dir) {
		return nil, nil
	}
	old, heads := map[int64]logstore.Object{}, []int64{}
	for object, err := range log.Store.List(ctx, logstore.ListOptions{Dir: Dir}) {
		if err != nil {
			return nil, err
		}
		id, _ := strconv.ParseInt(strings.TrimSuffix(strings.TrimPrefix(object.Name, Dir+"/"), extension), 10, 64)
		switch {
		case object.IsDir || object.Name != nameOf(id):
		case object.ModTime.Before(cutoff):
			old[id] = object
		default:
			heads = append(heads, id)
		}
	}
	if len(old) == 0 {
		return nil, nil
	}
	recent := len(heads)
	if head != 0 && !slices.Contains(heads, head) {
		heads = append(heads, head)
	}
	needed := make([][]int64, len(heads))
	err := parallel.Each(ctx, storeio.Workers(log.Store), len(heads), func(ctx context.Context, i int) error {
		h, err := readHeader(ctx, log.Store, heads[i])
		if errors.Is(err, fs.ErrNotExist) && heads[i] != head {
			return nil // its writer has lost, and taken it back
		}
		if needed[i] = h.filesWith(heads[i]); i < recent {
			needed[i] = append(needed[i], h.Replaces...)
		}
		return err
	})
	if isUnreadable(err) {
		log.Logger.WarnContext(ctx, "the files in "+Dir+" are all kept", "error", err)
		return nil, nil
	}
	for _, id := range slices.Concat(needed...) {
		delete(old, id)
	}
	var unneeded []logstore.Object
	for _, object := range old {
		unneeded = append(unneeded, object)
	}
	return unneeded, err
}

// Gained returns the names of the files in a later version's ledger, if that is another one than an earlier version's.
func Gained(ctx context.Context, earlier, later *state.Snapshot) (names []string, _ error) {
	head := headOf(later)
	if head == 0 || head == headOf(earlier) {
		return nil, nil
	}
	h, err := readHeader(ctx, later.Log.Store, head)
	for _, id := range h.filesWith(head) {
		names = append(names, nameOf(id))
	}
	return names, err
}
