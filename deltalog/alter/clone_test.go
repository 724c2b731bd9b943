package alter_test

import (
	"context"
	"errors"
	"io"
	"path/filepath"
	"testing"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/alter"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

func TestClonesHoldTheRowsAndGoTheirOwnWay(t *testing.T) {
	for _, deep := range []bool{false, true} {
		dir := filepath.Join(t.TempDir(), "a b%20c")
		store := tt.Must(logstore.Local(dir))(t)
		source := tt.Create(t, store, "id BIGINT, p STRING", "p", "delta.enableDeletionVectors=true", "delta.columnMapping.mode=name",
			"delta.enableRowTracking=true", "delta.enableInCommitTimestamps=true")
		rows := tt.Rows(t, "id BIGINT, p STRING", `1,"x/y"`, `2,"x/y"`, `3,null`, `4,null`)
		tt.Must(source.Append(t.Context(), rows, &deltalog.WriteOptions{Once: deltalog.Batch("app", 1)}))(t)
		deleteRowsWhere(t, source, "id IN (1, 3)")

		options := &deltalog.Options{Store: logstore.Memory()}
		if !deep {
			options = &deltalog.Options{Store: tt.Must(logstore.Local(t.TempDir()))(t), AllowedLocations: []string{dir}}
		}
		tt.Must(alter.Clone(t.Context(), tt.Latest(t, source), "", &alter.CloneOptions{Deep: deep, Table: options}))(t)
		clone := tt.Must(deltalog.Open(t.Context(), "", options))(t)
		tt.Append(t, clone, `5,"z"`)
		tt.OK(t, clone.Close())
		tt.Holds(t, clone, `2,"x/y"`, `4,null`, `5,"z"`)
		tt.Holds(t, source, `2,"x/y"`, `4,null`)

		if _, inherited := tt.Latest(t, clone).LastBatch("app"); inherited || tt.Latest(t, clone).Metadata().ID == tt.Latest(t, source).Metadata().ID {
			t.Error("the clone has the source's id or transaction ids")
		}
		if files := filesAtHead(t, clone); *files[2].BaseRowID != 4 {
			t.Errorf("the clone's first new row id is %d", *files[2].BaseRowID)
		}
		_, err := alter.Clone(t.Context(), tt.Latest(t, source), "", &alter.CloneOptions{Deep: deep, Table: options})
		tt.Fails(t, err, "already exists")
	}
}

func TestAFailedCloneLeavesNothing(t *testing.T) {
	dir, target := t.TempDir(), logstore.Memory()
	source := tt.Create(t, tt.Must(logstore.Local(dir))(t), "id BIGINT")
	tt.Append(t, source, "1")
	failing := &deltalog.Options{Store: &tt.Hooked{Store: target, OnPut: func(ctx context.Context, name string, r io.Reader) error {
		return errors.Join(target.Put(ctx, name, r), errors.New("no reply"))
	}}}
	_, err := alter.Clone(t.Context(), tt.Latest(t, source), "", &alter.CloneOptions{Deep: true, Table: failing})
	tt.Fails(t, err, "no reply")
	_, err = alter.Clone(t.Context(), tt.Latest(t, source), "", &alter.CloneOptions{Table: failing})
	tt.Fails(t, err, "make a deep one")
	tt.Same(t, tt.Names(t, target, ""))
	_, err = alter.Clone(t.Context(), tt.Latest(t, source), filepath.Join(dir, "inner"), &alter.CloneOptions{Deep: true})
	tt.Fails(t, err, "inside the other")
}
