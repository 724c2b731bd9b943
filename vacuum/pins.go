package vacuum

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/delta/delta/internal/log/pin"
	"github.com/delta/delta/internal/log/retention"
	"github.com/delta/delta/internal/storeio"
	"github.com/delta/delta/logstore"
)

// Pin keeps files from being deleted until it is released. A shallow clone leaves one in its
// source, and each tag and branch has one.
type Pin struct {
	Name string `json:"name"`
	// Holder is the URL of the table that reads the files, if there is one.
	Holder    string    `json:"holder,omitempty"`
	CreatedAt time.Time `json:"createdAt"`
	Files     int64     `json:"numFiles"`
}

// readPins notes the files of all pins but the released ones as needed.
func readPins(ctx context.Context, into *retention.Files, released []string) ([]Pin, error) {
	held, err := into.KeepPinned(ctx, released)
	pins := []Pin{}
	for _, p := range held {
		pins = append(pins, Pin{Name: p.Name, Holder: p.Holder, CreatedAt: time.UnixMilli(p.CreatedAt).UTC(), Files: p.NumFiles})
	}
	return pins, err
}

// findPins returns the names of the pins that are given by name, or by their holder's location.
func findPins(ctx context.Context, store logstore.Store, given []string) (found []string, _ error) {
	if len(given) == 0 {
		return nil, nil
	}
	names, err := pin.Names(ctx, store)
	if err != nil {
		return nil, err
	}
	for _, text := range given {
		if slices.Contains(names, text) {
			found = append(found, text)
			continue
		}
		held, err := pin.Read(ctx, store, names, func(p pin.Pin) bool { return storeio.SamePlace(p.Holder, text) })
		if err != nil {
			return nil, err
		}
		if len(held) == 0 {
			return nil, fmt.Errorf("the table has no pin that is named %q or held by a table there: a dry run lists the pins", text)
		}
		// One may be of a clone that has since been made in the same place.
		if len(held) > 1 {
			return nil, fmt.Errorf("%d pins are held by a table at %s: give the one to release by its name, which a dry run lists", len(held), text)
		}
		found = append(found, held[0].Name)
	}
	for _, name := range found {
		if r, isRef := pin.RefOf(name); isRef {
			return nil, fmt.Errorf("the pin %s belongs to %s: drop that instead", name, r)
		}
	}
	return found, nil
}
