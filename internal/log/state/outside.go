package state

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/base/fileperm"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/base/redact"
	"github.com/delta/delta/internal/storeio/datafile"
	"github.com/delta/delta/logstore"
)

// Access says what a log may name outside its table. A log is input like any
// other: whoever wrote it must not get at all that its reader can read.
type Access struct {
	// Allowed lists URLs and local paths from which anything may be read and copied.
	Allowed []string
	// LocalTables lets a table on a disk read the data files of other tables there
	// without a pin, as one in a bucket may those in its bucket.
	LocalTables bool
	// Within, if set, overrides the others. A file that does not really lie in the table must then
	// lie below that location, in a table that has pinned it for this one.
	Within string
}

const allowHint = "if you trust the table, allow it (deltactl --allow-location, or Options.AllowedLocations in Go)"

// Locate returns the store that holds a file of the log, and the file's name in it.
// Outside the table and the allowed locations, it finds only data files of other tables.
func (l *Log) Locate(ctx context.Context, logPath string) (logstore.Store, string, error) {
	target := l.Paths.Follow(logPath)
	_, spelt := l.Paths.Name(logPath)
	_, inside := l.Paths.Name(target)
	if l.outside.Within != "" && !inside {
		if err := l.checkPinnedWithin(ctx, target); err != nil {
			return nil, "", fmt.Errorf("%s lies outside the table, and %w", redact.URL(logPath), err)
		}
		return l.Paths.Open(ctx, logPath)
	}
	// A table may keep some of its own files on another disk, behind a link.
	if isOwn := inside || spelt && datafile.NamedByAWriter(target); !isOwn && !l.Paths.Allowed(target) {
		if readable, err := l.isSharedData(ctx, logPath, target); err != nil {
			return nil, "", fmt.Errorf("%s lies outside the table, and its place cannot be checked: %w", redact.URL(logPath), err)
		} else if !readable {
			return nil, "", fmt.Errorf("%s lies outside the table, in a location that has not been allowed: %s", redact.URL(target), allowHint)
		}
	}
	return l.Paths.Open(ctx, logPath)
}

func (l *Log) checkPinnedWithin(ctx context.Context, target string) error {
	if !l.Paths.Beneath(l.outside.Within, target) {
		return errors.New("outside the lake")
	}
	owner, name, err := l.ownerOf(ctx, target)
	pinned := false
	if owner != nil {
		pinned, err = owner.pins(ctx, l.Store.URL(), name)
	}
	if err == nil && !pinned {
		return errors.New("no table has pinned it for this one")
	}
	return err
}

// isSharedData takes a path, and the one that it has once links are followed.
func (l *Log) isSharedData(ctx context.Context, logPath, target string) (bool, error) {
	if !l.Paths.Nearby(logPath) {
		return false, nil
	}
	if !datafile.NamedByAWriter(target) {
		logPath = target
	}
	owner, name, err := l.ownerOf(ctx, logPath)
	if owner == nil {
		return false, err
	}
	if l.Paths.OnDisk() && !l.outside.LocalTables {
		return owner.pins(ctx, l.Store.URL(), name)
	}
	if datafile.NamedByAWriter(name) && !datafile.IsHidden(name, false) {
		return true, nil
	}
	if owner.hasNamed(ctx, name) {
		return true, nil
	}
	if pinned, err := owner.pins(ctx, l.Store.URL(), name); pinned || err != nil {
		return pinned, err
	}
	return owner.names(ctx, name)
}

// CheckCopy refuses to put a file's content into a store, unless the file is the
// table's own, is pinned for it, or lies in an allowed location. Links are followed first.
func (l *Log) CheckCopy(ctx context.Context, logPath string) error {
	if _, _, err := l.Locate(ctx, logPath); err != nil {
		return err
	}
	target := l.Paths.Follow(logPath)
	if _, inside := l.Paths.Name(target); inside || l.Paths.Allowed(target) {
		return nil
	}
	owner, name, err := l.ownerOf(ctx, target)
	if err != nil {
		return err
	}
	if owner == nil {
		return fmt.Errorf("%s leads outside the table, to %s, and is not copied from there: %s", redact.URL(logPath), redact.URL(target), allowHint)
	}
	if pinned, err := owner.pins(ctx, l.Store.URL(), name); pinned || err != nil {
		return err
	}
	return fmt.Errorf("%s lies outside the table, and is not copied from %s, which has no pin of it for this table: %s",
		name, owner.log.Store.URL(), allowHint)
}

// CopyLimit is CheckCopy for data files and their vectors. It returns how open their copies may be.
func (l *Log) CopyLimit(ctx context.Context, files []*actions.Add) (limit fileperm.Limit, _ error) {
	paths, err := l.StoredFilesOf(files, nil)
	if err != nil {
		return limit, err
	}
	for _, path := range paths {
		if err := l.CheckCopy(ctx, path); err != nil {
			return limit, err
		}
		limit = limit.And(l.Paths.Limit(path))
	}
	return limit, nil
}

// outsideTables remembers the tables that hold the files which a log names elsewhere.
type outsideTables struct {
	Access
	lock parallel.Lock
	// byURL holds nil for a directory that is no table.
	byURL map[string]*outsideTable
}

func newOutsideTables(access Access) outsideTables {
	return outsideTables{Access: access, lock: parallel.NewLock(), byURL: map[string]*outsideTable{}}
}

// ownerOf returns the nearest table above a file, or nil, and the file's name in it.
func (l *Log) ownerOf(ctx context.Context, logPath string) (*outsideTable, string, error) {
	if err := l.outside.lock.Acquire(ctx); err != nil {
		return nil, "", err
	}
	defer l.outside.lock.Release()
	// Asking each of a known table's partitions whether it is a table would cost a request.
	for url, name := range l.Paths.Dirs(logPath) {
		if known := l.outside.byURL[url]; known != nil {
			return known, name, nil
		}
		if !strings.Contains(path.Base(url), "=") {
			break
		}
	}
	for url, name := range l.Paths.Dirs(logPath) {
		table, asked := l.outside.byURL[url]
		if !asked {
			var err error
			if table, err = l.findTable(ctx, url); err != nil {
				return nil, "", err
			}
			l.outside.byURL[url] = table
		}
		if table != nil {
			return table, name, nil
		}
	}
	return nil, "", nil
}

func (l *Log) findTable(ctx context.Context, url string) (*outsideTable, error) {
	store, err := l.Paths.OpenDir(ctx, url)
	if err != nil {
		return nil, err
	}
	log := NewLog(store, Access{}, l.Env, l.Logger)
	if err := log.Find(ctx); errors.Is(err, errs.ErrNoTable) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return &outsideTable{log: log, lock: parallel.NewLock()}, nil
}
