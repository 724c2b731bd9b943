package state

import (
	"context"
	"fmt"
	"time"

	"github.com/delta/delta/internal/table/features"
	"github.com/delta/delta/internal/table/property"
)

// ProtectedBefore returns the version at which a feature for readers was last dropped, or 0. The
// checkpoints up to it hide that feature from older readers, so the log before it goes whole or not at all.
func (s *Snapshot) ProtectedBefore() int64 {
	if !s.Has(features.CheckpointProtection) {
		return 0
	}
	return s.Properties.Int(property.ProtectedBefore)
}

// HoldsProtected reports whether the log still has a version from before ProtectedBefore.
func (s *Snapshot) HoldsProtected(ctx context.Context) (bool, error) {
	if s.ProtectedBefore() == 0 {
		return false, nil
	}
	return s.Log.HoldsBefore(ctx, s.ProtectedBefore())
}

// CheckProtectedExpired refuses while the protected versions are too young for TruncateProtected.
func (s *Snapshot) CheckProtectedExpired(ctx context.Context) error {
	retention, _ := s.Properties.Duration(property.TruncationRetention)
	retention = max(retention, youngestDeleted)
	if expired, err := s.lastExpired(ctx, s.Log.Env.Now().Add(-retention)); err != nil || expired >= s.ProtectedBefore() {
		return err
	}
	first, err := s.Log.AtVersion(ctx, s.ProtectedBefore())
	if err != nil {
		return err
	}
	committed, err := first.Time(ctx)
	if err != nil {
		return err
	}
	return fmt.Errorf("the log before version %d has to be deleted, and writers may still need it: try again after %s (%s), when no earlier vacuum is running",
		first.Version, committed.Add(retention+time.Second).UTC().Format(time.RFC3339), property.TruncationRetention)
}

// TruncateProtected deletes the log before ProtectedBefore, and no more. CheckProtectedExpired must have passed.
func (s *Snapshot) TruncateProtected(ctx context.Context) error {
	first, err := s.Log.AtVersion(ctx, s.ProtectedBefore())
	if err != nil {
		return err
	}
	if err := first.CheckWritable(); err != nil {
		return err
	}
	if err := first.checkpointToStartFrom(ctx); err != nil {
		return err
	}
	if err := s.deleteBefore(ctx, first.Version); err != nil {
		return err
	}
	left, err := s.HoldsProtected(ctx)
	if left {
		return fmt.Errorf("the log before version %d has a file that is under an hour old, and so cannot be deleted yet", first.Version)
	}
	return err
}
