package rows_test

import (
	"database/sql"
	"encoding/json"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/google/uuid"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/alter"
	"github.com/delta/delta/deltalog/changes"
	"github.com/delta/delta/deltalog/dml"
	"github.com/delta/delta/deltalog/ingest"
	"github.com/delta/delta/deltalog/rows"
	"github.com/delta/delta/internal/base/parallel"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

type (
	device struct {
		DeviceID uuid.UUID `json:"device_id"`
	}
	customer struct {
		UserID  uuid.UUID       `json:"user_id"`
		Name    sql.NullString  `json:"title"`
		Title   shout           `json:"subtitle"`
		Level   level           `json:"tier"`
		Raw     json.RawMessage `json:"payload"`
		Devices []device        `json:"gadgets"`
	}
)

// plainCustomers is the table of a release that stored every type as its underlying one.
const plainCustomers = "UserID BINARY NOT NULL, Name STRUCT<String: STRING NOT NULL, Valid: BOOLEAN NOT NULL> NOT NULL, Title STRING NOT NULL, " +
	"Level BIGINT NOT NULL, Raw BINARY, Devices ARRAY<STRUCT<DeviceID: BINARY>>"

var someCustomer = customer{someID, sql.NullString{String: "Ada", Valid: true}, "dr", 1, json.RawMessage("not JSON"), []device{{someID}}}

func TestEveryWriterKeepsATablesNamesAndTypes(t *testing.T) {
	const want = `"+B1Prn3sEdCnZQCgyR5r9g==",{"String":"Ada","Valid":true},"dr",1,"bm90IEpTT04=",[{"DeviceID":"+B1Prn3sEdCnZQCgyR5r9g=="}]`
	ctx, items := t.Context(), []customer{someCustomer}
	source := func() array.RecordReader { return tt.Must(rows.Reader(items))(t) }
	ingested := func(table *deltalog.Table, batch arrow.RecordBatch) error {
		appender := ingest.New(table, &ingest.Options{MergeSchema: true})
		defer func() { tt.OK(t, appender.Close(ctx)) }()
		return failure(appender.Append(ctx, batch, nil))
	}
	merging := &deltalog.WriteOptions{MergeSchema: true}
	for name, write := range map[string]func(*deltalog.Table) error{
		"append": func(table *deltalog.Table) error { return failure(rows.Append(ctx, table, items, merging)) },
		"sequence": func(table *deltalog.Table) error {
			return failure(rows.AppendSeq(ctx, table, slices.Values(items), nil))
		},
		"overwrite": func(table *deltalog.Table) error {
			return failure(table.Overwrite(ctx, source(), &deltalog.OverwriteOptions{OverwriteSchema: true}))
		},
		"replace": func(table *deltalog.Table) error { return failure(dml.ReplacePartitions(ctx, table, source(), nil)) },
		"upsert": func(table *deltalog.Table) error {
			return failure(dml.Upsert(ctx, table, source(), []string{"UserID"}, nil))
		},
		"merge": func(table *deltalog.Table) error {
			type change struct {
				customer
				IsGone bool `json:"is_gone"`
			}
			clauses := []dml.Clause{dml.NotMatchedInsertAll().If(deltalog.SQL("NOT s.IsGone"))}
			return failure(dml.Merge(ctx, table, tt.Must(rows.Reader([]change{{someCustomer, false}}))(t), deltalog.SQL("t.UserID = s.UserID"), clauses, nil))
		},
		"task": func(table *deltalog.Table) error {
			tasks := tt.Must(table.PlanAppend(ctx, []string{"all"}, nil))(t)
			result := tt.Must(table.RunAppendTask(ctx, tasks[0], source(), nil))(t)
			return failure(table.CommitAppendTasks(ctx, []deltalog.AppendTaskResult{result}, nil))
		},
		"ingest of a slice that is then reused": func(table *deltalog.Table) error {
			reused := []customer{{}, someCustomer}
			batch := tt.Must(rows.RecordBatch(reused))(t)
			clear(reused)
			return ingested(table, batch.NewSlice(1, 2))
		},
		"a reader of the caller's": func(table *deltalog.Table) error {
			batch := tt.Must(rows.RecordBatch(items))(t)
			return failure(table.Append(ctx, tt.Must(array.NewRecordReader(batch.Schema(), []arrow.RecordBatch{batch}))(t), nil))
		},
	} {
		t.Run(name, func(t *testing.T) {
			table := tt.Create(t, logstore.Memory(), plainCustomers)
			tt.OK(t, write(table))
			tt.Holds(t, table, want)
			tt.Same(t, []string{tt.Latest(t, table).Schema().String()}, tt.Schema(t, plainCustomers).String())
			expect(t, tt.Latest(t, table), items...)
		})
	}

	batch := tt.Must(rows.RecordBatch([]one[uuid.UUID]{{someID}}))(t)
	copied := array.NewRecordBatch(batch.Schema(), batch.Columns(), 1)
	tt.Fails(t, ingested(tt.Create(t, logstore.Memory(), "value BINARY"), copied), "write the batch itself")
}

func TestNewColumnsAndOldOnesMix(t *testing.T) {
	item := someCustomer
	item.Raw = json.RawMessage("1")
	id := `"` + someID.String() + `"`
	fresh := newTable(t)
	for range 2 {
		tt.Must(rows.Append(t.Context(), fresh, []customer{item}, nil))(t)
	}
	row := id + `,"Ada","DR","high","1",[{"device_id":` + id + `}]`
	tt.Holds(t, fresh, row, row)
	expect(t, tt.Latest(t, fresh), item, item)

	mixed := tt.Create(t, logstore.Memory(), "UserID BINARY, Name STRING")
	tt.Must(rows.Append(t.Context(), mixed, []customer{item}, &deltalog.WriteOptions{MergeSchema: true}))(t)
	tt.Same(t, tt.Latest(t, mixed).Schema().Names(), "UserID", "Name", "subtitle", "tier", "payload", "gadgets")
	expect(t, tt.Latest(t, mixed), item)

	type forced struct {
		Title shout `delta:",marshal"`
	}
	declared := tt.Create(t, logstore.Memory(), "title STRING")
	tt.Must(rows.Append(t.Context(), declared, []forced{{"dr"}}, nil))(t)
	tt.Holds(t, declared, `"DR"`)

	type ticker struct {
		Kind string `json:"e"`
		Time int64  `json:"E"`
	}
	tt.Same(t, tt.Must(rows.Schema[ticker]())(t).Names(), "Kind", "Time")
}

func TestArgumentsTakeTheFormOfTheirColumn(t *testing.T) {
	table := tt.Create(t, logstore.Memory(), plainCustomers)
	tt.Must(rows.Append(t.Context(), table, []customer{someCustomer, {UserID: uuid.Max}}, nil))(t)
	latest, text := tt.Latest(t, table), someID.String()
	finds(t, latest, 1, "UserID = ? AND Level = ? AND Title = ?", someID, level(1), shout("dr"))
	for _, where := range []string{"UserID = ?", "? <=> UserID", "UserID != ?", "UserID IN (?)", "UserID NOT IN (?)", "UserID > ?", "UserID <= ?", "Devices[0].DeviceID = ?"} {
		finds(t, latest, 1, where, text)
		finds(t, latest, 1, where, someID)
	}
	finds(t, latest, 1, "UserID = 'F81D4FAE-7DEC-11D0-A765-00A0C91E6BF6'")
	finds(t, stored(t, one[[]byte]{[]byte(text)}), 1, "value = ?", text)

	set := dml.Assignments{"UserID": deltalog.SQL("CASE Level WHEN ? THEN ? END", level(1), uuid.Nil), "Title": deltalog.SQL("?", shout("mx"))}
	tt.Must(dml.Update(t.Context(), table, set, deltalog.SQL("UserID = ?", text), nil))(t)
	finds(t, tt.Latest(t, table), 1, "UserID = X'00000000000000000000000000000000' AND Title = 'mx'")
}

func TestANewerStructReadsOlderVersionsAndFollowsAFeed(t *testing.T) {
	type (
		place struct {
			City string
			Zip  *string
		}
		newer struct {
			ID     int64
			Region string
			Place  *place
			Note   *string
		}
	)
	table := tt.Create(t, logstore.Memory(), "id BIGINT, place STRUCT<city: STRING>", "delta.enableChangeDataFeed=true")
	tt.Append(t, table, `1,{"city":"Oslo"}`)
	old := tt.Latest(t, table)
	tt.Fails(t, failure(parallel.Collect(rows.Scan[newer](t.Context(), old, nil))), "newer.Region", "use a pointer")

	tt.Must(table.Append(t.Context(), tt.Rows(t, "id BIGINT, region STRING", `2,"north"`), &deltalog.WriteOptions{MergeSchema: true}))(t)
	first, second := newer{ID: 1, Place: &place{City: "Oslo"}}, newer{ID: 2, Region: "north"}
	expect(t, old, first)
	var followed []newer
	for commit, err := range changes.Follow(t.Context(), table, changes.Version(0), nil) {
		tt.OK(t, err)
		if followed = append(followed, tt.Must(parallel.Collect(rows.Decode[newer](commit.Rows)))(t)...); commit.Version == 2 {
			break
		}
	}
	if len(followed) != 2 || *followed[0].Place != *first.Place || followed[1] != second {
		t.Errorf("got %+v", followed)
	}

	type misspelt struct {
		ID    int64
		Plase *place
	}
	tt.Fails(t, failure(parallel.Collect(rows.Scan[misspelt](t.Context(), old, nil))), "did you mean place")
	tt.Fails(t, failure(parallel.Collect(rows.Scan[one[*int]](t.Context(), old, nil))), "nor any other")
}

func TestAVersionFromBeforeARenameIsRefused(t *testing.T) {
	table := tt.Create(t, logstore.Memory(), "id BIGINT, amount BIGINT", "delta.columnMapping.mode=name")
	old := tt.Latest(t, table)
	tt.Must(alter.Apply(t.Context(), table, []alter.Change{alter.RenameColumn("amount", "total")}, nil))(t)
	tt.Fails(t, failure(parallel.Collect(rows.Scan[struct{ ID, Total int64 }](t.Context(), old, nil))), "is called amount")
}
