package ref

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/delta/delta/internal/log/pin"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/logstore"
)

// Drop deletes all that is stored under a name, and returns those files, other than pins.
// It reads no pin, so it also takes a ref that is damaged or unfinished.
func Drop(ctx context.Context, log *state.Log, kind pin.Kind, name string, dryRun bool) ([]logstore.Object, error) {
	if err := checkName(kind, name); err != nil {
		return nil, err
	}
	stored, pinned, err := Selection{kind, name}.survey(ctx, log)
	if err != nil {
		return nil, err
	}
	if len(stored)+len(pinned) == 0 {
		return nil, notFound(log, kind, name)
	}
	var pins []string
	for _, r := range pinned {
		if pins = append(pins, r.PinName()); !slices.Contains(stored, r) {
			stored = append(stored, r)
		}
	}
	files, err := filesOf(ctx, log, stored...)
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		if _, held, isPin := strings.Cut(file.Name, "/"+pin.Dir+"/"); isPin && len(pins) > 0 {
			return nil, fmt.Errorf("%s has the pin %s, for a clone or a tag that needs its files: give that up first, as with vacuum --branch %s --release-pin",
				pinned[0], strings.TrimSuffix(held, ".json"), name)
		}
	}
	if dryRun {
		return files, nil
	}
	if len(pins) > 0 {
		if err := pin.Release(ctx, log.Store, pins...); err != nil {
			return nil, err
		}
	}
	return files, Delete(ctx, log, files)
}

// survey returns the refs that have files, and those that have pins. It looks in that order,
// so one that is only among the first has lost its pin, and is not about to get it.
func (s Selection) survey(ctx context.Context, log *state.Log) (stored, pinned []pin.Ref, err error) {
	seen := map[pin.Ref]bool{}
	for _, kind := range pin.Kinds {
		if s.Kind != "" && s.Kind != kind {
			continue
		}
		for entry, err := range log.Store.List(ctx, logstore.ListOptions{Dir: kind.Dir()}) {
			if err != nil {
				return nil, nil, err
			}
			if r, isOwned := pin.OwnerOf(entry.Name); isOwned && s.has(r) && !seen[r] {
				seen[r], stored = true, append(stored, r)
			}
		}
	}
	pinned, err = s.pinned(ctx, log.Store)
	return stored, pinned, err
}

// filesOf leaves out what lies behind a symbolic link.
func filesOf(ctx context.Context, log *state.Log, refs ...pin.Ref) (files []logstore.Object, _ error) {
	for _, r := range refs {
		if log.Paths.BehindLink(r.Dir()) {
			continue
		}
		if saved, err := savedFile(ctx, log.Store, r); err != nil {
			return nil, err
		} else if saved.Name != "" {
			files = append(files, saved)
		}
		if r.Kind != pin.Branch {
			continue
		}
		for file, err := range log.Store.List(ctx, logstore.ListOptions{Dir: r.Dir(), Recursive: true}) {
			if err != nil {
				return nil, err
			}
			if !log.Paths.BehindLink(file.Name) {
				files = append(files, file)
			}
		}
	}
	return files, nil
}

// Delete removes files, and the folders that this empties.
func Delete(ctx context.Context, log *state.Log, files []logstore.Object) error {
	const batchFiles = 1000
	for batch := range slices.Chunk(files, batchFiles) {
		names := make([]string, len(batch))
		for i, file := range batch {
			names[i] = file.Name
		}
		if err := log.Store.Delete(ctx, names...); err != nil {
			return err
		}
		log.Paths.RemoveEmptiedDirs(names)
	}
	return nil
}

// Lapsed returns the names of the pins of refs that have expired, or that were begun before a time and never finished.
func Lapsed(ctx context.Context, log *state.Log, begunBefore time.Time) (pins []string, _ error) {
	refs, err := List(ctx, log, Selection{})
	for _, r := range refs {
		if r.HasExpired(log.Env.Now()) || !r.IsFinished() && r.CreatedAt.Before(begunBefore) {
			pins = append(pins, r.PinName())
		}
	}
	return pins, err
}

// Leftovers returns the files of the refs whose pins are gone, or are about to be released.
func Leftovers(ctx context.Context, log *state.Log, released []string) ([]logstore.Object, error) {
	stored, pinned, err := Selection{}.survey(ctx, log)
	if err != nil {
		return nil, err
	}
	stays := map[pin.Ref]bool{}
	for _, r := range pinned {
		stays[r] = !slices.Contains(released, r.PinName())
	}
	return filesOf(ctx, log, slices.DeleteFunc(stored, func(r pin.Ref) bool { return stays[r] })...)
}
