package rows_test

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/shopspring/decimal"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/dml"
	"github.com/delta/delta/deltalog/ingest"
	"github.com/delta/delta/deltalog/rows"
	"github.com/delta/delta/internal/base/parallel"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

// level is an enumeration that is spelt out.
type level int

var levels = []string{"low", "high"}

func (l level) MarshalText() ([]byte, error) { return []byte(levels[l]), nil }

func (l *level) UnmarshalText(text []byte) error {
	*l = level(slices.Index(levels, string(text)))
	return nil
}

// shout is a string whose stored form is another.
type shout string

func (s shout) Value() (driver.Value, error) { return strings.ToUpper(string(s)), nil }

func (s *shout) Scan(src any) error {
	text, _ := src.(string)
	*s = shout(strings.ToLower(text))
	return nil
}

// settings is stored as database drivers store JSON.
type settings struct{ Theme string }

func (s settings) Value() (driver.Value, error) { return json.Marshal(s) }
func (s *settings) Scan(src any) error          { return json.Unmarshal(src.([]byte), s) }

// reference is null when it is 0.
type reference struct{ id int64 }

func (r reference) Value() (driver.Value, error) {
	if r.id == 0 {
		return nil, nil
	}
	return r.id, nil
}

func (r *reference) Scan(src any) (err error) {
	if src != nil {
		_, err = fmt.Sscan(fmt.Sprint(src), &r.id)
	}
	return err
}

var someID = uuid.MustParse("f81d4fae-7dec-11d0-a765-00a0c91e6bf6")

func newTable(t *testing.T) *deltalog.Table {
	table := tt.Must(deltalog.Open(t.Context(), "", &deltalog.Options{Store: logstore.Memory(), CreateOnWrite: &deltalog.Definition{}}))(t)
	t.Cleanup(func() { _ = table.Close() })
	return table
}

func finds(t *testing.T, snapshot *deltalog.Snapshot, want int, text string, args ...any) {
	t.Helper()
	where := deltalog.SQL(text, args...)
	found := 0
	for _, task := range tt.Must(snapshot.PlanScan(t.Context(), &deltalog.ScanOptions{Where: where}))(t) {
		found = len(tt.Read(t, snapshot, task.Where))
	}
	if count := tt.Must(snapshot.Count(t.Context(), where))(t); int(count) != want || found != want {
		t.Errorf("%s finds %d rows, and %d as a task, want %d", where, count, found, want)
	}
}

func TestTypesWithMethodsAreStoredFoundAndReadBack(t *testing.T) {
	type account struct {
		ID       uuid.UUID           `json:"account_id"`
		Parent   uuid.NullUUID       `json:"parent,omitempty"`
		Friends  []uuid.UUID         `json:",omitempty"`
		Balance  decimal.Decimal     `json:"money" delta:",decimal(30,2)"`
		Rate     decimal.NullDecimal `delta:"rate" json:"other"`
		Address  netip.Addr
		Name     sql.NullString
		Born     sql.Null[time.Time] `delta:",date"`
		Spot     sql.Null[point]
		Level    level
		Motto    shout
		Settings settings
		Manager  reference
		Count    *big.Int
		Raw      json.RawMessage
		Extra    map[string]any
		Open     map[string]any `delta:",variant"`
		Path     []point        `delta:",json"`
		Vector   [2]float32
	}
	full := account{
		ID: someID, Parent: uuid.NullUUID{UUID: someID, Valid: true}, Friends: []uuid.UUID{someID},
		Balance: decimal.RequireFromString("1234567890123456789012345678.91"), Rate: decimal.NewNullDecimal(decimal.New(1, -18)),
		Address: netip.MustParseAddr("2001:db8::1"), Name: sql.NullString{Valid: true},
		Born: sql.Null[time.Time]{V: time.Date(1990, 2, 3, 0, 0, 0, 0, time.UTC), Valid: true}, Spot: sql.Null[point]{V: point{X: 1}, Valid: true},
		Level: 1, Motto: "go", Settings: settings{"dark"}, Manager: reference{7}, Count: big.NewInt(5), Raw: json.RawMessage(`{"a": 1}`),
		Extra: map[string]any{"<": []any{0.1, nil, json.Number("9007199254740993")}}, Open: map[string]any{"n": 2.0},
		Path: []point{{X: 2}}, Vector: [2]float32{0.5, 1},
	}
	empty := account{Balance: decimal.New(1, -2)}
	snapshot := stored(t, &full, &empty)
	tt.Same(t, []string{snapshot.Schema().String()}, tt.Schema(t, "account_id STRING NOT NULL, parent STRING, Friends ARRAY<STRING>, money DECIMAL(30,2) NOT NULL, "+
		"rate DECIMAL(38,18), Address STRING NOT NULL, Name STRING, Born DATE, Spot STRUCT<X: INT NOT NULL, `full name`: STRING>, Level STRING NOT NULL, Motto STRING, "+
		"Settings STRING, Manager STRING, Count STRING, Raw STRING, Extra STRING, Open VARIANT, Path STRING, Vector ARRAY<FLOAT> NOT NULL").String())
	expect(t, snapshot, &full, &empty)

	for column, value := range map[string]any{
		"account_id": full.ID, "parent": full.Parent, "friends[0]": &full.ID, "money": full.Balance, "rate": full.Rate, "address": full.Address,
		"name": full.Name, "born": full.Born, "level": full.Level, "motto": full.Motto, "settings": full.Settings, "manager": full.Manager,
		"count": full.Count, "raw": full.Raw, "extra": full.Extra,
	} {
		finds(t, snapshot, 1, column+" = ?", value)
	}
	finds(t, snapshot, 1, "name <=> ? AND level = 'low'", sql.NullString{})
	finds(t, snapshot, 1, "motto = 'GO' AND account_id IN (?)", []uuid.UUID{someID, uuid.Max})
	finds(t, snapshot, 0, "money = ?", full.Balance.Add(decimal.New(1, -2)))
}

func TestNanosecondsAreDroppedFromRowsAndArguments(t *testing.T) {
	now, before := time.Unix(1_700_000_000, 123_456_789), time.Unix(0, -1)
	snapshot := stored(t, one[time.Time]{now}, one[time.Time]{before})
	expect(t, snapshot, one[time.Time]{time.Unix(1_700_000_000, 123_456_000).UTC()}, one[time.Time]{time.Unix(0, -1000).UTC()})
	finds(t, snapshot, 2, "value IN (?, ?)", now, before)
}

func TestAStructIsNotLostToTheMethodsThatItEmbeds(t *testing.T) {
	type zoned struct {
		time.Time
		Zone string
	}
	type day struct{ time.Time }
	at := time.Unix(5, 0).UTC()
	expect(t, stored(t, one[zoned]{zoned{at, "CET"}}), one[zoned]{zoned{at, "CET"}})
	expect(t, stored(t, one[day]{day{at}}), one[time.Time]{at})
}

func TestADecimalReachesItsColumnExactlyOrNamesItsRow(t *testing.T) {
	type row = one[decimal.Decimal]
	fine := "0." + strings.Repeat("1", 30)
	table := tt.Create(t, logstore.Memory(), "value DECIMAL(38,30)")
	tt.Must(rows.Append(t.Context(), table, []row{{decimal.RequireFromString(fine)}}, nil))(t)
	tt.Holds(t, table, fine)

	table = tt.Create(t, logstore.Memory(), "value DECIMAL(4,2)")
	for _, misfit := range []string{"1.005", "100"} {
		items := make([]row, 9000)
		items[8500].Value = decimal.RequireFromString(misfit)
		appender := ingest.New(table, nil)
		for _, err := range []error{
			failure(rows.Append(t.Context(), table, items, nil)),
			failure(rows.AppendSeq(t.Context(), table, slices.Values(items), nil)),
			failure(dml.Upsert(t.Context(), table, tt.Must(rows.Reader(items))(t), []string{"value"}, nil)),
			failure(appender.Append(t.Context(), tt.Must(rows.RecordBatch(items))(t), nil)),
		} {
			if tt.Fails(t, err, "row 8501 (index 8500)", ".Value", misfit, "DECIMAL(4,2)"); !errors.Is(err, deltalog.ErrSchemaMismatch) {
				t.Errorf("%v is of another kind", err)
			}
		}
		tt.OK(t, appender.Close(t.Context()))
		set := dml.Assignments{"value": deltalog.SQL("?", items[8500].Value)}
		tt.Fails(t, failure(dml.Update(t.Context(), table, set, deltalog.SQL("true"), nil)), misfit, "does not fit")
	}
	tt.Holds(t, table)
}

func TestAnErrorNamesItsRow(t *testing.T) {
	table := tt.Create(t, logstore.Memory(), "value INT NOT NULL")
	tt.Fails(t, failure(rows.Append(t.Context(), table, []one[int64]{{1}, {2}, {1 << 40}, {1 << 41}}, nil)), "row 3 (index 2)", "1099511627776")
	tt.Fails(t, failure(rows.Append(t.Context(), table, []one[*int32]{{new(int32)}, {}}, nil)), "row 2 (index 1)", "NOT NULL")
	tt.Fails(t, failure(rows.Append(t.Context(), table, []*one[int32]{{}, nil}, nil)), "row 2 (index 1)", "nil pointer")
	tt.Fails(t, failure(rows.Reader([]one[[]uint64]{{[]uint64{1, 2}}, {}, {[]uint64{1 << 63}}, {}})), "row 3 (index 2)")
	tt.Fails(t, failure(rows.Append(t.Context(), newTable(t), []one[level]{{0}, {9}}, nil)), "row 2 (index 1)", "panicked")
	tt.Fails(t, failure(rows.Append(t.Context(), newTable(t), []one[json.RawMessage]{{}, {[]byte("{")}}, nil)), "row 2 (index 1)", "not JSON")
	texts := stored(t, one[string]{someID.String()}, one[string]{"x"})
	tt.Fails(t, failure(parallel.Collect(rows.Scan[one[uuid.UUID]](t.Context(), texts, nil))), "row 2 (index 1)", ".Value")
}

func TestASequenceIsOneCommit(t *testing.T) {
	table := newTable(t)
	count := func(to int, atEnd func()) func(func(*base) bool) {
		return func(yield func(*base) bool) {
			for reused := new(base); reused.ID < to && yield(reused); {
				reused.ID++
			}
			atEnd()
		}
	}
	tt.Must(rows.AppendSeq(t.Context(), table, count(20_000, func() {}), nil))(t)
	for _, length := range []int{1, 8192} {
		ctx, giveUp := context.WithCancel(t.Context())
		if _, err := rows.AppendSeq(ctx, table, count(length, giveUp), nil); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
	}
	tt.Holds(t, table, tt.Numbers(0, 20_000)...)

	source := tt.Must(rows.ReaderSeq(count(2, func() {})))(t)
	defer source.Release()
	tt.Must(table.Overwrite(t.Context(), source, nil))(t)
	tt.Fails(t, failure(table.Overwrite(t.Context(), source, nil)), "earlier write")
	tt.Holds(t, table, "0", "1")
}

func TestEveryWriterKeepsAnArraysLength(t *testing.T) {
	type inner struct{ Triples [][3]int16 }
	type embedded struct {
		ID     int64
		Vector *[2]float32
		Inner  *inner
	}
	table, ctx := newTable(t), t.Context()
	items := []embedded{{1, &[2]float32{1, 2}, &inner{[][3]int16{{1, 2, 3}}}}, {ID: 2}}
	tt.Must(rows.Append(ctx, table, items, nil))(t)
	const ddl, short = "id BIGINT, vector ARRAY<FLOAT>", "1,[1]"
	appender := ingest.New(table, nil)
	for i, err := range []error{
		failure(table.Append(ctx, tt.Rows(t, ddl, short), nil)),
		failure(table.Append(ctx, tt.Rows(t, "id BIGINT, inner STRUCT<triples: ARRAY<ARRAY<INT>>>", `3,{"triples":[[1,2,3],[1]]}`), nil)),
		failure(table.Overwrite(ctx, tt.Rows(t, ddl, short), nil)),
		failure(dml.Upsert(ctx, table, tt.Rows(t, ddl, short), []string{"id"}, nil)),
		failure(dml.Update(ctx, table, dml.Assignments{"vector": deltalog.SQL("array(1F)")}, deltalog.SQL("id = 2"), nil)),
		failure(appender.Append(ctx, tt.Must(rows.RecordBatch([]struct {
			ID     int64
			Vector [1]float32
		}{{}}))(t), nil)),
	} {
		if tt.Fails(t, err, "takes arrays of", "has one of 1"); !errors.Is(err, deltalog.ErrConstraint) {
			t.Errorf("writer %d: %v is of another kind", i, err)
		}
	}
	tt.OK(t, appender.Close(ctx))
	latest := tt.Latest(t, table)
	if expect(t, latest, items...); latest.Protocol().MinWriterVersion > 2 {
		t.Errorf("the protocol is %+v", latest.Protocol())
	}
	tt.Fails(t, reading[one[[3]float32]](t, []float32{1}), "1 elements do not fit")
}
