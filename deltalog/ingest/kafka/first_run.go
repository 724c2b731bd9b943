package kafka

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/log/state"
)

// firstRunsID is the application id that counts the first runs on this topic.
// Each moves it on, so of two that start together, one conflicts and then sees the other.
func (s *session) firstRunsID() string { return fmt.Sprintf("kafka#readers:%016x", s.fingerprint()) }

// checkStart refuses a first run that might lose or repeat messages.
func (s *session) checkStart(ctx context.Context) error {
	if !s.head.Exists() {
		if s.DeadLetters != nil || s.Changes != nil || s.Start == Latest() {
			return errors.New("there is no table yet, which dead letters, changes and a start at the latest offset need: create it, or give --schema")
		}
		return nil
	}
	if !s.claims || s.Start.given {
		return nil
	}
	other := ""
	for _, action := range s.head.Summary() {
		if action.Txn == nil {
			continue
		}
		// An application that has begun may have no offset yet.
		if app, isClaim := strings.CutSuffix(action.Txn.AppID, topicSuffix); isClaim && action.Txn.Version == s.fingerprint() {
			other = app
		}
		cut := strings.LastIndexByte(action.Txn.AppID, '-')
		if number, err := strconv.Atoi(action.Txn.AppID[cut+1:]); cut < 0 || err != nil || number >= len(s.info.leaders) {
			continue
		}
		app := action.Txn.AppID[:cut]
		if app == s.AppID {
			return nil
		}
		if known, claimed := s.head.AppVersion(app + topicSuffix); !claimed || known == s.fingerprint() {
			other = app
		}
	}
	if other != "" {
		return fmt.Errorf("the table has what may be this topic's offsets under the application id %q: to go on from them give that as --app-id, or else give --start", other)
	}
	return s.checkNoClone(ctx)
}

// checkNoClone refuses a table that has another's rows without its offsets. Changes may be applied twice.
func (s *session) checkNoClone(ctx context.Context) error {
	info, err := s.head.CommitInfo(ctx, 0)
	if errors.Is(err, errs.ErrCorrupt) || s.Changes != nil {
		return nil // the log may have been cleaned of version 0
	} else if err != nil {
		return err
	}
	if (state.Commit{Actions: []actions.Action{{CommitInfo: info}}}).Operation() == "CLONE" {
		return errors.New("the table is a clone, which has the rows of its source but not its offsets, so messages might land twice: say with --start where to begin")
	}
	return nil
}
