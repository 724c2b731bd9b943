package query_test

import (
	"context"
	"database/sql"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"net/url"
	"testing"
	"time"

	"github.com/delta/delta/deltalog/query"
	tt "github.com/delta/delta/internal/testkit/tabletest"
)

func TestTheDriverCarriesEachType(t *testing.T) {
	db := sql.OpenDB(query.NewConnector(&newLake(t, "CREATE TABLE a (id INT, price DECIMAL(30,2), at TIMESTAMP, day DATE, raw BINARY, tags ARRAY<STRING>, f FLOAT)").options))
	defer func() { tt.OK(t, db.Close()) }()
	ctx, at := t.Context(), time.Date(2024, 1, 2, 3, 4, 5, 6000, time.UTC)
	huge, _ := new(big.Rat).SetString("12345678901234567890.25")
	insert := tt.Must(db.PrepareContext(ctx, "INSERT INTO a VALUES (?, ?, ?, ?, ?, array(?), ?), (2, NULL, NULL, NULL, NULL, NULL, NULL)"))(t)
	defer func() { tt.OK(t, insert.Close()) }()
	if n := tt.Must(tt.Must(insert.ExecContext(ctx, 1, huge, at, at, []byte{0, 255}, sql.NullString{String: "x", Valid: true}, 0.1))(t).RowsAffected())(t); n != 2 {
		t.Errorf("%d rows were affected", n)
	}
	rows := tt.Must(db.QueryContext(ctx, "SELECT * FROM a WHERE id IN (?) AND at = ? AND day = ? AND f = ?", []int{1, 3}, at, at, 0.1))(t)
	defer func() { tt.OK(t, rows.Close()) }()
	var got []string
	for _, column := range tt.Must(rows.ColumnTypes())(t) {
		precision, _, _ := column.DecimalSize()
		got = append(got, fmt.Sprint(column.DatabaseTypeName(), precision, column.ScanType()))
	}
	tt.Same(t, got, "INT0 sql.NullInt64", "DECIMAL30 sql.NullString", "TIMESTAMP0 sql.NullTime", "DATE0 sql.NullTime", "BINARY0 []uint8", "ARRAY0 []uint8", "FLOAT0 sql.NullFloat64")
	for got = nil; rows.Next(); {
		var (
			id        int
			price     string
			when, day time.Time
			raw       []byte
			tags      json.RawMessage
			f         float32
		)
		tt.OK(t, rows.Scan(&id, &price, &when, &day, &raw, &tags, &f))
		got = append(got, fmt.Sprintln(id, price, when.Equal(at), day.Format(time.DateTime), hex.EncodeToString(raw), string(tags), f))
	}
	tt.OK(t, rows.Err())
	tt.Same(t, got, "1 12345678901234567890.25 true 2024-01-02 00:00:00 00ff [\"x\"] 0.1\n")
}

func TestTheDriverRefusesWhatItLacks(t *testing.T) {
	db := tt.Must(sql.Open("delta", "table.a="+url.PathEscape(t.TempDir())+"&only_named_tables=true&memory=64mb"))(t)
	defer func() { tt.OK(t, db.Close()) }()
	ctx := t.Context()
	tt.Must(db.ExecContext(ctx, "CREATE TABLE a (id INT)"))(t)
	if _, err := db.BeginTx(ctx, nil); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("got %v", err)
	}
	for text, want := range map[string]string{"BEGIN": "no transactions", "SELECT * FROM './x'": "only be given by its name", "SELECT 1 / id FROM range(2)": "zero"} {
		_, err := db.ExecContext(ctx, text)
		tt.Fails(t, err, want)
	}
	_, err := db.ExecContext(ctx, "SELECT ?", sql.Named("n", 1))
	tt.Fails(t, err, "only ?")
	_, err = sql.Open("delta", "./orders")
	tt.Fails(t, err, "table.NAME=LOCATION")
}

func TestAContextEndsTheDriversRows(t *testing.T) {
	db := sql.OpenDB(query.NewConnector(nil))
	defer func() { tt.OK(t, db.Close()) }()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	rows := tt.Must(db.QueryContext(ctx, "SELECT id FROM range(1000000000000000)"))(t)
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		cancel()
	}
	if !errors.Is(rows.Err(), context.Canceled) {
		t.Errorf("got %v", rows.Err())
	}
}
