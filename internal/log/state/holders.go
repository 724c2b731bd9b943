package state

import (
	"context"
	"errors"
	"fmt"
)

// ErrNoPin marks a pin that could not be written.
var ErrNoPin = errors.New("no pin can be written")

// HolderOf returns the table whose vacuum could delete a file that this log names, or nil,
// and the file's name there. It fails if this table may not pin the file.
func (l *Log) HolderOf(ctx context.Context, logPath string) (*Log, string, error) {
	if name, inside := l.Paths.Name(logPath); inside {
		return l, name, nil
	}
	if err := l.CheckCopy(ctx, logPath); err != nil {
		return nil, "", fmt.Errorf("%w for a file of a third table: %w", ErrNoPin, err)
	}
	owner, name, err := l.ownerOf(ctx, logPath)
	if owner == nil {
		return nil, "", err
	}
	return owner.log, name, nil
}

// Unpinned returns the files outside this table that need a pin for it, by the URL
// of the table that holds them.
func (l *Log) Unpinned(ctx context.Context, paths []string) (map[string][]string, error) {
	unpinned := map[string][]string{}
	for _, path := range paths {
		if _, inside := l.Paths.Name(path); inside {
			continue
		}
		owner, name, err := l.ownerOf(ctx, path)
		if err != nil {
			return nil, err
		} else if owner == nil {
			continue
		}
		// Each miss reads the pins again, so the files after the first are taken to lack one too.
		url := owner.log.Store.URL()
		pinned := false
		if unpinned[url] == nil {
			if pinned, err = owner.pins(ctx, l.Store.URL(), name); err != nil {
				return nil, err
			}
		}
		if !pinned {
			unpinned[url] = append(unpinned[url], path)
		}
	}
	return unpinned, nil
}
