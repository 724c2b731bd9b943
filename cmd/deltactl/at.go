package main

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/refs"
	"github.com/delta/delta/internal/values"
)

// atFlags choose a version of a table.
type atFlags struct {
	version   int64
	timestamp string
	tag       string
}

func (f *atFlags) register(cmd *cobra.Command) {
	cmd.Flags().Int64Var(&f.version, "version", 0, "read version `N`, not the latest")
	cmd.Flags().StringVar(&f.timestamp, "timestamp", "", "read the table as it was at `TIME`, such as '2025-03-01 14:30' (UTC without a zone) or '2h ago'")
	cmd.Flags().StringVar(&f.tag, "tag", "", "read the version that the tag `NAME` names")
}

// registerAs is register for a command that does something else with the version than read it.
func (f *atFlags) registerAs(cmd *cobra.Command, verb string) {
	f.register(cmd)
	for _, name := range []string{"version", "timestamp", "tag"} {
		cmd.Flag(name).Usage = strings.Replace(cmd.Flag(name).Usage, "read", verb, 1)
	}
}

func tagLoader(name string) snapshotLoader {
	return func(ctx context.Context, t *deltalog.Table) (*deltalog.Snapshot, error) {
		return refs.AtTag(ctx, t, name)
	}
}

type snapshotLoader func(context.Context, *deltalog.Table) (*deltalog.Snapshot, error)

func (f *atFlags) loader(cmd *cobra.Command) (snapshotLoader, error) {
	byVersion, byTime, byTag := cmd.Flags().Changed("version"), cmd.Flags().Changed("timestamp"), cmd.Flags().Changed("tag")
	switch {
	case byVersion && byTime:
		return nil, usagef("give --version or --timestamp, not both")
	case byTag && (byVersion || byTime):
		return nil, usagef("give only one of --tag, --version and --timestamp")
	case byTag:
		return tagLoader(f.tag), nil
	case f.version < 0:
		return nil, usagef("--version %d is negative: versions start at 0", f.version)
	case byVersion:
		return func(ctx context.Context, t *deltalog.Table) (*deltalog.Snapshot, error) {
			return t.AtVersion(ctx, f.version)
		}, nil
	case byTime:
		at, err := parseTime(f.timestamp)
		return func(ctx context.Context, t *deltalog.Table) (*deltalog.Snapshot, error) {
			return t.AtTime(ctx, at)
		}, err
	}
	return func(ctx context.Context, t *deltalog.Table) (*deltalog.Snapshot, error) { return t.Latest(ctx) }, nil
}

// leastMillis is the least number that is taken for a time. A shorter one is more
// likely a version, seconds, or a date without its dashes.
const leastMillis = 100_000_000_000

// parseTime also takes the epoch milliseconds that history prints as JSON.
func parseTime(text string) (time.Time, error) {
	if clock, offset, ok := values.ParseTime(text); ok {
		return clock.Add(-offset), nil
	}
	if age, isPast := strings.CutSuffix(strings.ToLower(text), "ago"); isPast {
		if duration, ok := parseDuration(age); ok {
			return time.Now().Add(-duration).Truncate(time.Millisecond), nil
		}
	}
	if millis, err := strconv.ParseInt(text, 10, 64); err == nil && millis >= leastMillis {
		return time.UnixMilli(millis), nil
	}
	return time.Time{}, usagef("%q is not a time: write 2025-03-01, '2025-03-01 14:30:00', 2025-03-01T14:30:00+01:00, '2h ago' or epoch milliseconds", text)
}

// withSnapshot calls use with the chosen version of the table at location.
func (a *app) withSnapshot(cmd *cobra.Command, location string, at *atFlags, use func(*deltalog.Table, *deltalog.Snapshot) error) error {
	load, err := at.loader(cmd)
	if err != nil {
		return err
	}
	table, err := a.openTable(cmd, location)
	if err != nil {
		return err
	}
	defer a.closeTable(table)
	snapshot, err := load(cmd.Context(), table)
	if err == nil {
		err = a.keepAsPrivateAsLog(table)
	}
	if err != nil {
		return err
	}
	return use(table, snapshot)
}
