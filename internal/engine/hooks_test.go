package engine_test

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/log/logfile"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

func openWith(t *testing.T, store logstore.Store, off deltalog.Background) *deltalog.Table {
	return tt.Must(deltalog.Open(t.Context(), "", &deltalog.Options{Store: store, Background: off, Logger: slog.New(slog.DiscardHandler)}))(t)
}

func TestEachKindOfBackgroundWorkCanBeTurnedOff(t *testing.T) {
	kinds := map[string]deltalog.Background{
		"none": {}, "checkpoint": {NoCheckpoints: true}, "checksum": {NoChecksums: true},
		"compaction": {NoAutoCompaction: true}, "view": {NoViews: true},
	}
	for off, background := range kinds {
		store := logstore.Memory()
		tt.OK(t, tt.Create(t, store, "id BIGINT", "delta.autoOptimize.autoCompact=true", "delta.compatibility.symlinkFormatManifest.enabled=true").Close())
		tt.OK(t, store.Delete(t.Context(), tt.Names(t, store, "_symlink")...))
		table := openWith(t, store, background)
		for _, row := range tt.Numbers(0, 50) {
			tt.Append(t, table, row)
		}
		tt.OK(t, table.Shutdown(t.Context()))
		for kind, ran := range map[string]bool{
			"checkpoint": len(tt.Names(t, store, ".checkpoint.")) > 0, "checksum": len(tt.Names(t, store, ".crc")) > 1,
			"compaction": tt.Latest(t, table).Version() > 50, "view": len(tt.Names(t, store, "_symlink")) > 0,
		} {
			if ran == (kind == off) {
				t.Errorf("with %s off, %s ran: %t", off, kind, ran)
			}
		}
	}
}

func TestLogCleanupCanBeTurnedOff(t *testing.T) {
	for _, off := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			store := logstore.Memory()
			tt.OK(t, tt.Create(t, store, "id BIGINT", "delta.checkpointInterval=1").Close())
			for _, row := range tt.Numbers(0, 4) {
				time.Sleep(40 * 24 * time.Hour)
				table := openWith(t, store, deltalog.Background{NoLogCleanup: off})
				tt.Append(t, table, row)
				tt.OK(t, table.Shutdown(t.Context()))
			}
			if kept := len(tt.Names(t, store, logfile.CommitName(0))) > 0; kept != off {
				t.Errorf("with clean-up off %t, version 0 is kept: %t", off, kept)
			}
		})
	}
}

func TestShutdownReportsWhatCloseOnlyLogs(t *testing.T) {
	store := logstore.Memory()
	tt.OK(t, tt.Create(t, store, "id BIGINT", "delta.checkpointInterval=1").Close())
	table := openWith(t, &tt.Hooked{Store: store, OnPut: func(ctx context.Context, name string, r io.Reader) error {
		if strings.Contains(name, "checkpoint") {
			return fs.ErrPermission
		}
		return store.Put(ctx, name, r)
	}}, deltalog.Background{})
	tt.Append(t, table, "1")
	tt.OK(t, table.Close())
	if err := table.Shutdown(t.Context()); !errors.Is(err, fs.ErrPermission) || !strings.Contains(err.Error(), "checkpoint after version 1") {
		t.Errorf("got %v", err)
	}
	tt.Holds(t, table, "1")
}

// This package's tests do not import deltalog/iceberg.
func TestAWriteThatWouldLeaveIcebergStaleIsRefused(t *testing.T) {
	store := logstore.Memory()
	definition := deltalog.Definition{
		Schema:     tt.Schema(t, "id BIGINT"),
		Properties: map[string]string{"delta.enableIcebergCompatV2": "true", "delta.universalFormat.enabledFormats": "iceberg"},
	}
	_, err := deltalog.Create(t.Context(), "", definition, &deltalog.Options{Store: store})
	tt.Fails(t, err, `import _ "github.com/delta/delta/deltalog/iceberg"`)

	willing := tt.Must(deltalog.Create(t.Context(), "", definition, &deltalog.Options{Store: store, Background: deltalog.Background{NoViews: true}}))(t)
	tt.Append(t, willing, "1")
	tt.OK(t, willing.Shutdown(t.Context()))
	table := tt.Open(t, store)
	if _, err = table.Append(t.Context(), tt.Rows(t, "id BIGINT", "2"), nil); !errors.Is(err, deltalog.ErrUnsupported) {
		t.Errorf("got %v", err)
	}
	tt.Holds(t, table, "1")
}
