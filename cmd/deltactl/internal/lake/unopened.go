package lake

import (
	"context"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/logstore"
)

// Files is where a table's own lie, for a look that is cheaper than opening it.
type Files struct {
	Store logstore.Store
	// Prefix goes before their names. It is empty, or ends in a slash.
	Prefix string
}

// FilesOf does not check that there is a table. In a folder it sends no request, and makes no new client.
func (l *Lake) FilesOf(ctx context.Context, name string) (Files, error) {
	parts, err := Parts(name)
	if err != nil {
		return Files{}, err
	}
	return l.source.files(ctx, parts)
}

// OpenWith is Open with some of the work behind commits turned off, and a gate before them.
func (l *Lake) OpenWith(ctx context.Context, name string, off deltalog.Background, gate commit.Gate) (*deltalog.Table, error) {
	return l.open(ctx, name, engine.Background(off), gate)
}
