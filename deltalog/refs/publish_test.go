package refs_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/delta/delta/conflict"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/alter"
	"github.com/delta/delta/deltalog/changes"
	"github.com/delta/delta/deltalog/dml"
	"github.com/delta/delta/deltalog/index"
	"github.com/delta/delta/deltalog/refs"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

func TestPublishingIsOneCommitAndHappensOnce(t *testing.T) {
	ctx, store := t.Context(), logstore.Memory()
	table := seeded(t, store)
	branch := fork(t, table)
	if result := tt.Must(refs.Publish(ctx, table, "work", nil))(t); result != (refs.PublishResult{Version: 2}) {
		t.Fatalf("a branch without changes: %+v", result)
	}
	tt.Append(t, branch, `3,"c"`)
	update(t, branch, "z", "id = 1")
	files := len(tt.Names(t, store, "part-"))
	if dry := tt.Must(refs.Publish(ctx, table, "work", &refs.PublishOptions{DryRun: true}))(t); dry.Committed || dry.FilesAdded != 2 || len(tt.Names(t, store, "part-")) != files {
		t.Fatalf("a dry run: %+v", dry)
	}
	for _, again := range []bool{false, true} {
		if result := tt.Must(refs.Publish(ctx, table, "work", nil))(t); result.Version != 3 || result.Skipped != again || result.Committed == again {
			t.Fatalf("%+v", result)
		}
		compact(t, branch)
		tt.Must(index.Create(ctx, branch, "id", nil))(t)
	}
	tt.Holds(t, table, `1,"z"`, `2,"b"`, `3,"c"`, `11,"k"`, `12,"l"`)
	if listed := tt.Must(refs.Branches(ctx, table))(t); !listed[0].Published || listed[0].Location != branch.URL() || len(tt.Latest(t, table).Positions()) > 0 {
		t.Fatalf("%+v", listed)
	}
	tt.Append(t, branch, `4,"d"`)
	_, err := refs.Publish(ctx, table, "work", nil)
	is(t, err, refs.ErrPublished)
	if tt.Must(refs.Branches(ctx, table))(t)[0].Published {
		t.Error("a branch with later rows is listed as published")
	}
}

func TestPublishingFollowsTheConflictRules(t *testing.T) {
	type step func(*testing.T, *deltalog.Table)
	appends := func(row string) step { return func(t *testing.T, table *deltalog.Table) { tt.Append(t, table, row) } }
	deletes := func(where string) step { return func(t *testing.T, table *deltalog.Table) { remove(t, table, where) } }
	upserts := func(row string) step { return func(t *testing.T, table *deltalog.Table) { upsert(t, table, row) } }
	alters := func(c alter.Change) step { return func(t *testing.T, table *deltalog.Table) { change(t, table, c) } }
	overwrites := func(t *testing.T, table *deltalog.Table) { overwrite(t, table, `7,"g"`) }
	batch := func(t *testing.T, table *deltalog.Table) {
		tt.Must(table.Append(t.Context(), tt.Rows(t, columns, `7,"g"`), &deltalog.WriteOptions{Once: deltalog.Batch("app", 1)}))(t)
	}
	for _, c := range []struct {
		name         string
		branch, main step
		want         conflict.Kind
		ids          string
	}{
		{"two appends", appends(`3,"c"`), appends(`4,"d"`), "", "1 11 12 2 3 4"},
		{"an append and an overwrite", appends(`3,"c"`), overwrites, "", "3 7"},
		{"a delete and an append of other rows", deletes("id = 1"), appends(`50,"x"`), "", "11 12 2 50"},
		{"deletes in two files", deletes("id = 1"), deletes("id = 11"), "", "12 2"},
		{"upserts of two keys", upserts(`30,"x"`), upserts(`40,"y"`), "", "1 11 12 2 30 40"},
		{"a compaction and an append", compact, appends(`4,"d"`), "", "1 11 12 2 4"},
		{"a new column and an append", alters(alter.AddColumns("", tt.Schema(t, "w INT")...)), appends(`4,"d"`), "", "1 11 12 2 4"},
		{"upserts of one key", upserts(`30,"x"`), upserts(`30,"y"`), conflict.ConcurrentAppend, ""},
		{"a delete and an append that it would have met", deletes("id < 2"), appends(`0,"x"`), conflict.ConcurrentAppend, ""},
		{"a delete, and one of its whole file", deletes("id = 1"), deletes("id < 5"), conflict.ConcurrentDeleteRead, ""},
		{"a compaction and a delete", compact, deletes("id < 5"), conflict.ConcurrentDeleteDelete, ""},
		{"an overwrite and an append", overwrites, appends(`4,"d"`), conflict.ConcurrentAppend, ""},
		{"a constraint and an append", alters(alter.AddConstraint("positive", "id > 0")), appends(`-4,"d"`), conflict.ConcurrentAppend, ""},
		{"an append and a constraint", appends(`-4,"d"`), alters(alter.AddConstraint("positive", "id > 0")), conflict.MetadataChanged, ""},
		{"one batch on both", batch, batch, conflict.ConcurrentTransaction, ""},
	} {
		for _, logIsCleaned := range []bool{false, true} {
			t.Run(fmt.Sprint(c.name, "/cleaned=", logIsCleaned), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					table := seeded(t, logstore.Memory())
					c.branch(t, fork(t, table))
					if c.main(t, table); logIsCleaned {
						tt.Append(t, table, `99,"z"`)
						remove(t, table, "id = 99")
						age(t, table)
					}
					before := tt.Latest(t, table).Version()
					_, err := refs.Publish(t.Context(), table, "work", nil)
					if got := conflictOf(err); got != c.want || err != nil && tt.Latest(t, table).Version() != before {
						t.Fatalf("got %q, want %q", got, c.want)
					} else if err == nil {
						tt.Same(t, scanned(t, table, deltalog.ScanOptions{Columns: []string{"id"}}), strings.Fields(c.ids)...)
					}
				})
			})
		}
	}
}

func scanned(t *testing.T, table *deltalog.Table, options deltalog.ScanOptions) []string {
	return tt.Must(tt.Drain(tt.Must(tt.Latest(t, table).Scan(t.Context(), &options))(t)))(t)
}

func TestABlindAppendPassesUnderWriteSerializable(t *testing.T) {
	table := seeded(t, logstore.Memory(), "delta.isolationLevel=WriteSerializable")
	remove(t, fork(t, table), "id < 2")
	tt.Append(t, table, `0,"x"`)
	publish(t, table)
	tt.Holds(t, table, `0,"x"`, `2,"b"`, `11,"k"`, `12,"l"`)
}

func TestABranchThatHasLostItsHistoryCountsAsHavingReadAll(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		table := seeded(t, logstore.Memory(), withFeed, withRowIDs)
		branch := fork(t, table)
		remove(t, branch, "id = 1")
		tt.Append(t, branch, `3,"c"`)
		age(t, branch)
		tt.Must(refs.Publish(t.Context(), table, "work", &refs.PublishOptions{DryRun: true}))(t)
		tt.Append(t, table, `50,"x"`)
		if _, err := refs.Publish(t.Context(), table, "work", nil); conflictOf(err) != conflict.ConcurrentAppend {
			t.Fatal(err)
		}
	})
}

func TestTheDefinitionIsPublished(t *testing.T) {
	table := seeded(t, logstore.Memory(), "delta.columnMapping.mode=name", "delta.enableInCommitTimestamps=false", withRowIDs, withFeed)
	before, branch := tt.Latest(t, table).Metadata(), fork(t, table)
	change(t, branch, alter.RenameColumn("v", "w"), alter.SetProperties(map[string]string{"delta.enableInCommitTimestamps": "true", "delta.enableDeletionVectors": "true"}))
	remove(t, branch, "w = 'a'")
	publish(t, table)
	after := tt.Latest(t, table).Metadata()
	const versionColumn = "delta.rowTracking.materializedRowCommitVersionColumnName"
	if after.ID != before.ID || after.Configuration[versionColumn] != before.Configuration[versionColumn] || after.Configuration["delta.inCommitTimestampEnablementVersion"] != "3" {
		t.Fatalf("%+v", after)
	}
	tt.Same(t, tt.Read(t, tt.Latest(t, table), "w < 'c'"), `2,"b"`)

	plain := seeded(t, logstore.Memory())
	change(t, fork(t, plain), alter.SetProperties(map[string]string{"delta.enableRowTracking": "true"}))
	_, err := refs.Publish(t.Context(), plain, "work", nil)
	tt.Fails(t, err, "do that on the main line")
}

func TestBatchIDsGoToTheBranchAndComeBack(t *testing.T) {
	table := seeded(t, logstore.Memory())
	send := func(to *deltalog.Table, batch int64) (landed bool) {
		options := &deltalog.WriteOptions{Once: deltalog.Batch("app", batch)}
		return !tt.Must(to.Append(t.Context(), tt.Rows(t, columns, fmt.Sprintf(`%d,"x"`, 100+batch)), options))(t).Skipped
	}
	send(table, 1)
	branch := fork(t, table)
	if send(branch, 1) || !send(branch, 2) {
		t.Fatal("the branch does not go on from the main line's batch")
	}
	if publish(t, table); send(table, 2) || !send(table, 3) {
		t.Fatal("the main line does not go on from the branch's batch")
	}
}

func TestTheRecordOfAPublicationIsNoWritersBatch(t *testing.T) {
	store := logstore.Memory()
	table := seeded(t, store)
	tt.Append(t, fork(t, table), `3,"c"`)
	version := publish(t, table).Version
	if reverted := tt.Must(dml.Revert(t.Context(), table, version, version, nil))(t); len(reverted.Batches) > 0 {
		t.Errorf("%+v", reverted.Batches)
	}
	record := tt.Actions(t, store, version)[1].Txn
	_, err := alter.Rewind(t.Context(), table, deltalog.Position{AppID: record.AppID}, nil)
	tt.Fails(t, err, "has no batch")
}

func TestWhatChangeCaptureRemembersIsPublished(t *testing.T) {
	table := tt.Create(t, logstore.Memory(), "id BIGINT, seq BIGINT")
	capture(t, table, `1,5,true`)
	capture(t, fork(t, table), `1,4,false`, `2,6,true`, `3,6,false`)
	publish(t, table)
	capture(t, table, `1,3,false`, `2,3,false`)
	tt.Holds(t, table, `3,6`)

	capture(t, fork(t, table), `8,1,false`)
	capture(t, table, `8,2,true`)
	if _, err := refs.Publish(t.Context(), table, "work", nil); conflictOf(err) != conflict.ConcurrentTransaction {
		t.Fatal(err)
	}
}

func TestIdentityValuesStayUnique(t *testing.T) {
	ctx, table := t.Context(), tt.Create(t, logstore.Memory(), "id BIGINT GENERATED ALWAYS AS IDENTITY (START WITH 10 INCREMENT BY -5), v STRING")
	add := func(to *deltalog.Table, rows ...string) {
		tt.Must(to.Append(ctx, tt.Rows(t, "v STRING", rows...), nil))(t)
	}
	add(fork(t, table), `"a"`, `"b"`)
	publish(t, table)
	branch := fork(t, table)
	add(branch, `"c"`, `"d"`)
	add(table, `"main"`)
	_, err := refs.Publish(ctx, table, "work", nil)
	tt.Fails(t, err, "identity column id", "--renumber")
	tt.Must(refs.Publish(ctx, table, "work", &refs.PublishOptions{Renumber: true}))(t)
	add(table, `"last"`)
	tt.Holds(t, table, `10,"a"`, `5,"b"`, `0,"main"`, `-5,"c"`, `-10,"d"`, `-15,"last"`)
}

// feedOf returns the changes of the latest version, without their version and time.
func feedOf(t *testing.T, table *deltalog.Table) (rows []string) {
	last := changes.Version(tt.Latest(t, table).Version())
	for _, row := range tt.Must(tt.Drain(tt.Must(changes.Read(t.Context(), table, changes.Range{From: last}, nil))(t)))(t) {
		rows = append(rows, strings.Join(strings.Split(row, ",")[:3], ","))
	}
	return rows
}

func TestRowIDsAndTheFeedShowTheNetChange(t *testing.T) {
	for _, vectors := range []string{withVectors, "delta.enableDeletionVectors=false"} {
		table := seeded(t, logstore.Memory(), withFeed, withRowIDs, vectors)
		branch := fork(t, table)
		tt.Append(t, branch, `3,"c"`)
		tt.Append(t, branch, `4,"d"`)
		update(t, branch, "y", "id = 1")
		update(t, branch, "z", "id = 1")
		remove(t, branch, "id IN (4, 11)")
		compact(t, branch)
		tt.Append(t, table, `50,"main"`)
		publish(t, table)
		tt.Same(t, feedOf(t, table), `1,"a","update_preimage"`, `1,"z","update_postimage"`, `11,"k","delete"`, `3,"c","insert"`)
		rows := scanned(t, table, deltalog.ScanOptions{RowTracking: true})
		inserted := slices.IndexFunc(rows, func(row string) bool { return strings.HasPrefix(row, "3,") })
		var id, version int
		if tt.Must(fmt.Sscanf(rows[inserted], `3,"c",%d,%d`, &id, &version))(t); id <= 4 || version != 4 {
			t.Fatalf("the new row is %s", rows[inserted])
		}
		tt.Same(t, slices.Delete(rows, inserted, inserted+1), `1,"z",0,4`, `2,"b",1,1`, `12,"l",3,2`, `50,"main",4,3`)
	}
}

func TestAppendsThatWereCompactedArePublishedAsAnAppend(t *testing.T) {
	table := seeded(t, logstore.Memory(), "delta.appendOnly=true", withFeed, withRowIDs)
	branch := fork(t, table)
	tt.Append(t, branch, `1,"a"`, `3,"c"`)
	compact(t, branch)
	compact(t, table)
	if result := publish(t, table); result.FilesRemoved != 0 {
		t.Fatalf("%+v", result)
	}
	tt.Same(t, feedOf(t, table), `1,"a","insert"`, `3,"c","insert"`)
	tt.Same(t, scanned(t, table, deltalog.ScanOptions{Columns: []string{"id"}}), "1", "1", "2", "3", "11", "12")
}

func TestThePublishedTableEqualsTheBranchAndItsFeedLeadsThere(t *testing.T) {
	for seed := range tt.Seeds(60) {
		random, settings := rand.New(rand.NewPCG(seed, 0)), []string{withFeed}
		for _, setting := range []string{withVectors, withRowIDs, "v", "delta.columnMapping.mode=name"} {
			if random.IntN(2) == 0 {
				settings = append(settings, setting)
			}
		}
		table := seeded(t, logstore.Memory(), settings...)
		edit := func(on *deltalog.Table) {
			id, value := []int{1, 2, 3, 11, 12}[random.IntN(5)], string(rune('a'+random.IntN(3)))
			row, where := fmt.Sprintf("%d,%q", id, value), fmt.Sprint("id = ", id)
			[]func(){
				func() { tt.Append(t, on, row, `3,"c"`) }, func() { remove(t, on, where) }, func() { update(t, on, value, where) },
				func() { upsert(t, on, row) }, func() { compact(t, on) },
				func() { repartition(t, on, []string{"v"}[:random.IntN(2)]...) },
			}[random.IntN(6)]()
		}
		edit(table)
		rows, branch := tt.Read(t, tt.Latest(t, table), ""), fork(t, table)
		for range 1 + random.IntN(5) {
			edit(branch)
		}
		want := tt.Read(t, tt.Latest(t, branch), "")
		if publish(t, table).Committed {
			for _, line := range feedOf(t, table) {
				if row, _, _ := strings.Cut(line, `","`); strings.Contains(line, "insert") || strings.Contains(line, "postimage") {
					rows = append(rows, row+`"`)
				} else {
					i := slices.Index(rows, row+`"`)
					rows = slices.Delete(rows, i, i+1)
				}
			}
		}
		tt.Holds(t, table, want...)
		tt.Same(t, rows, want...)
		if slices.Contains(settings, withRowIDs) {
			ids := map[string]bool{}
			for _, row := range scanned(t, table, deltalog.ScanOptions{RowTracking: true}) {
				ids[strings.Split(row, ",")[2]] = true
			}
			if len(ids) != len(want) {
				t.Fatalf("seed %d: %d rows have %d ids", seed, len(want), len(ids))
			}
		}
	}
}
