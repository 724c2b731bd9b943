package ref

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/base/env"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/log/pin"
	"github.com/delta/delta/internal/log/retention"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/storeio"
)

var validName = regexp.MustCompile(`^[A-Za-z0-9][-_.A-Za-z0-9]{0,99}$`)

func checkName(kind pin.Kind, name string) error {
	if !validName.MatchString(name) {
		return fmt.Errorf("%q cannot name a %s: use up to 100 ASCII letters, digits, dots, dashes and underscores, and start with a letter or a digit", name, kind)
	}
	if strings.Trim(name, "0123456789") == "" {
		return fmt.Errorf("%q cannot name a %s, as it would be taken for a version: add a letter", name, kind)
	}
	return nil
}

// Request describes a new ref.
type Request struct {
	Selection
	Of *state.Snapshot
	// Retain is how long it lasts, or 0 for good.
	Retain time.Duration
	// OtherFiles are pinned too, though no action names them.
	OtherFiles []string
	// Fill, if set, runs once the files are safe, and before anyone can find the ref.
	Fill func(Ref) error
}

// Create makes a ref. Of calls that race for one name, one succeeds.
func Create(ctx context.Context, request Request) (_ Ref, err error) {
	log := request.Of.Log
	if err := checkName(request.Kind, request.Name); err != nil {
		return Ref{}, err
	}
	if rivals, err := request.rivals(ctx, pin.Ref{}); err != nil {
		return Ref{}, err
	} else if len(rivals) > 0 {
		return Ref{}, taken(rivals)
	}
	paths, err := ownFiles(ctx, request.Of)
	if err != nil {
		return Ref{}, err
	}
	named := pin.NewRef(request.Kind, request.Name, log.Env.UUID())
	record := request.pinFor(named)
	defer func() {
		if err != nil {
			abandon(ctx, log, named)
		}
	}()
	if err := retention.PinOwn(ctx, log, record, paths, request.OtherFiles...); err != nil {
		return Ref{}, fmt.Errorf("version %d cannot be kept: %w", request.Of.Version, err)
	}
	if err := request.claimName(ctx, named); err != nil {
		return Ref{}, err
	}
	made := fromPin(named, record)
	if request.Fill != nil {
		if err := request.Fill(made); err != nil {
			return Ref{}, err
		}
	}
	made.saved, err = request.Of.Save(ctx, named.SavedName())
	return made, err
}

func (r Request) pinFor(named pin.Ref) pin.Pin {
	now := r.Of.Log.Env.Now()
	record := pin.Pin{Name: named.PinName(), Version: &r.Of.Version, CreatedAt: now.UnixMilli()}
	if r.Retain > 0 {
		record.ExpiresAt = now.Add(r.Retain).UnixMilli()
	}
	if r.Kind == pin.Branch {
		record.Holder = r.Of.Log.Store.URL() + "/" + named.Dir()
	}
	return record
}

// ownFiles leaves out those of a shallow clone's source, which the clone's own pin keeps.
func ownFiles(ctx context.Context, version *state.Snapshot) (paths []string, _ error) {
	seen := map[string]bool{}
	err := version.EachKnownFile(ctx, func(path string, removed *actions.Remove) {
		if name, inside := version.Log.Paths.Name(path); inside && removed == nil && !seen[name] {
			seen[name], paths = true, append(paths, storeio.EncodePath(name))
		}
	})
	return paths, err
}

func (r Request) rivals(ctx context.Context, own pin.Ref) ([]Ref, error) {
	log := r.Of.Log
	named, err := r.pinned(ctx, log.Store)
	if err != nil {
		return nil, err
	}
	refs, err := readAll(ctx, log, slices.DeleteFunc(named, func(other pin.Ref) bool { return other == own }))
	return slices.DeleteFunc(refs, func(other Ref) bool { return other.HasExpired(log.Env.Now()) }), err
}

// claimName needs no put-if-absent, which a bucket under DynamoDB may lack. Each maker writes
// its pin and then looks for others, so of two, at least one sees the other. It goes on
// only once it is alone. The one with the lowest ID waits for that, and the others give way.
func (r Request) claimName(ctx context.Context, own pin.Ref) error {
	const firstPause, longestPause = 10 * time.Millisecond, 10 * time.Second
	for pause := firstPause; ; pause *= 2 {
		rivals, err := r.rivals(ctx, own)
		if err != nil || len(rivals) == 0 {
			return err
		}
		if pause > longestPause || slices.ContainsFunc(rivals, func(other Ref) bool { return other.IsFinished() || other.ID < own.ID }) {
			return taken(rivals)
		}
		if err := env.Sleep(ctx, pause); err != nil {
			return err
		}
	}
}

func taken(rivals []Ref) error {
	if i := slices.IndexFunc(rivals, Ref.IsFinished); i >= 0 {
		return errs.Mark(ErrExists, fmt.Errorf("%s exists already, at version %d: drop it, or choose another name", rivals[i], rivals[i].Version))
	}
	return errs.Mark(ErrExists, fmt.Errorf("%s is being made by another process; if that has died, drop the %s and make it again", rivals[0], rivals[0].Kind))
}

// abandon works even if the context has ended. What it fails to delete is left to vacuum.
func abandon(ctx context.Context, log *state.Log, named pin.Ref) {
	const patience = 30 * time.Second
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	if pin.Release(ctx, log.Store, named.PinName()) != nil {
		return
	}
	if files, err := filesOf(ctx, log, named); err == nil {
		_ = Delete(ctx, log, files)
	}
}
