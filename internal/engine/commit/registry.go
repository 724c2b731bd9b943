package commit

import (
	"context"

	"github.com/delta/delta/internal/log/state"
)

// registered holds the chores of the optional packages that the program links.
var registered []chore

// RegisterChore is AddChore for every table. It must be called from an init function.
func RegisterChore(name string, due func(*state.Snapshot) bool, run func(context.Context, *state.Snapshot) error) {
	registered = append(registered, chore{name: name, due: due, run: run})
}
