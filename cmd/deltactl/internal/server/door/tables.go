package door

import (
	"context"
	"slices"
	"strings"

	"github.com/delta/delta/cmd/deltactl/internal/lake"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/log/logfile"
	"github.com/delta/delta/logstore"
)

// Use is Lake.Use for a name that a client has given.
func (s Services) Use(ctx context.Context, name string) (*lake.Table, error) {
	if err := s.requireTable(ctx, name); err != nil {
		return nil, err
	}
	return s.Lake.Use(ctx, name)
}

// Open is Lake.Open for a name that a client has given.
func (s Services) Open(ctx context.Context, name string) (*deltalog.Table, error) {
	if err := s.requireTable(ctx, name); err != nil {
		return nil, err
	}
	return s.Lake.Open(ctx, name)
}

// requireTable fails with deltalog.ErrNoTable unless a name is spelt as its table's is.
// Catalogs and some disks take any letter case, which would get round a grant.
func (s Services) requireTable(ctx context.Context, name string) error {
	names, err := s.Lake.Names(ctx)
	if err != nil || slices.Contains(names, name) {
		return err
	}
	if isRespelt(name, names) {
		return deltalog.ErrNoTable
	}
	files, err := s.Lake.FilesOf(ctx, name)
	if err != nil {
		return err
	}
	if files.Prefix != "" {
		return requireLog(ctx, files)
	}
	// A catalog has a new table, and only its listing tells how that is spelt.
	if names, err = s.Lake.Search(ctx); err == nil && isRespelt(name, names) {
		return deltalog.ErrNoTable
	}
	return err
}

func isRespelt(name string, names []string) bool {
	return !slices.Contains(names, name) && slices.ContainsFunc(names, func(known string) bool { return strings.EqualFold(known, name) })
}

// requireLog opens nothing, as that would start series of metrics for any name that a client makes up.
func requireLog(ctx context.Context, files lake.Files) error {
	for _, err := range files.Store.List(ctx, logstore.ListOptions{Dir: files.Prefix + logfile.Dir}) {
		return err
	}
	return deltalog.ErrNoTable
}
