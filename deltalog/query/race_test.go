package query_test

import (
	"context"
	"errors"
	"io"
	"maps"
	"strings"
	"sync"
	"testing"

	"github.com/delta/delta/conflict"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/query"
	tt "github.com/delta/delta/internal/testkit/tabletest"
)

// withRival runs a statement, and another writer's just before each of its first commits.
func (l *lake) withRival(sql, rival string, races int) error {
	tries := 0
	store, stores, options := l.stores["a"], maps.Clone(l.stores), l.options
	stores["a"] = &tt.Hooked{Store: store, OnCreate: func(ctx context.Context, name string, data []byte) error {
		if strings.HasSuffix(name, ".json") {
			if tries++; tries <= races {
				l.run(rival)
			}
		}
		return store.Create(ctx, name, data)
	}}
	options.TableOptions = func(_ context.Context, location string) (*deltalog.Options, error) {
		return &deltalog.Options{Store: stores[strings.TrimPrefix(location, "place/")]}, nil
	}
	_, err := query.Run(l.Context(), sql, &options)
	return err
}

func raceable(t *testing.T) *lake {
	return newLake(t, "CREATE TABLE a (id INT, p INT) PARTITIONED BY (p)", "INSERT INTO a VALUES (1, 1), (2, 1), (1, 2)", "CREATE TABLE b AS SELECT 2 k")
}

func TestAStatementThatReadsItsTargetNeverCommitsOnStaleRows(t *testing.T) {
	const add, remove = "INSERT INTO a VALUES (2, 2)", "DELETE FROM a WHERE p = 2"
	for _, c := range [][3]string{
		{"INSERT INTO a SELECT max(id) + 1, 3 FROM a WHERE p = 2", add, "1,1 2,1 1,2 2,2 3,3"},
		{"INSERT INTO a VALUES ((SELECT count(*) FROM 'place/a'), 3)", remove, "1,1 2,1 2,3"},
		{"INSERT INTO a SELECT sum(numRecords), 3 FROM files(a)", add, "1,1 2,1 1,2 2,2 4,3"},
		{"INSERT OVERWRITE a SELECT id + 10, p FROM a", add, "11,1 12,1 11,2 12,2"},
		{"INSERT OVERWRITE a PARTITION (p = 1) SELECT id + 10 FROM a WHERE p = 2", add, "11,1 12,1 1,2 2,2"},
		{"CREATE OR REPLACE TABLE a AS SELECT count(*) n FROM a", add, "4"},
		{"DELETE FROM a WHERE p = 1 AND id IN (SELECT id FROM a WHERE p = 2)", add, "1,2 2,2"},
		{"DELETE FROM a WHERE p = 1 AND id IN (SELECT id FROM a WHERE p = 2)", remove, "1,1 2,1"},
		{"DELETE FROM a x WHERE p = 1 AND NOT EXISTS (SELECT 1 FROM a y WHERE y.p = 2 AND y.id = x.id)", add, "1,1 2,1 1,2 2,2"},
		{"DELETE FROM a WHERE id IN (SELECT k FROM b)", add, "1,1 1,2"},
		{"DELETE FROM a WHERE id IN (SELECT k FROM b)", "OPTIMIZE a ZORDER BY (id)", "1,1 1,2"},
		{"UPDATE a SET id = (SELECT sum(id) FROM a WHERE p = 2) WHERE p = 1", add, "3,1 3,1 1,2 2,2"},
		{"MERGE INTO a USING (SELECT id FROM a WHERE p = 2) s ON a.p = 1 AND a.id = s.id WHEN MATCHED THEN DELETE", add, "1,2 2,2"},
	} {
		t.Run(c[0], func(t *testing.T) {
			l := raceable(t)
			tt.OK(t, l.withRival(c[0], c[1], 1))
			l.gives("SELECT * FROM a", c[2])
		})
	}
}

func TestARivalThatChangesOtherRowsCostsNoRedo(t *testing.T) {
	for _, sql := range []string{"INSERT INTO a SELECT id, 3 FROM a WHERE p = 1", "DELETE FROM a WHERE p = 1 AND id IN (SELECT k FROM b)", "INSERT INTO a VALUES (5, 5)"} {
		l := raceable(t)
		tt.OK(t, l.withRival(sql, "INSERT INTO a VALUES (7, 7)", 1))
		l.gives("SELECT coalesce(readVersion, 1) FROM history(a) WHERE version = 3", "1")
	}
}

func TestALostRaceIsReported(t *testing.T) {
	for sql, races := range map[string]int{"INSERT OVERWRITE a VALUES (9, 9)": 1, "CREATE OR REPLACE TABLE a (id INT)": 1, "INSERT INTO a SELECT 9, count(*) FROM a": 100} {
		l := raceable(t)
		if err := l.withRival(sql, "INSERT INTO a VALUES (7, 7)", races); !errors.As(err, new(*conflict.Error)) {
			t.Errorf("%s: got %v", sql, err)
		}
		l.gives("SELECT DISTINCT id FROM a", "1 2 7")
	}
}

func TestOfTwoCreatorsOneWins(t *testing.T) {
	l := newLake(t)
	if err := l.withRival("CREATE TABLE a (id INT)", "CREATE TABLE a AS SELECT 2 id", 1); !errors.Is(err, deltalog.ErrTableExists) {
		t.Errorf("got %v", err)
	}
	l = newLake(t)
	tt.OK(t, l.withRival("CREATE TABLE IF NOT EXISTS a (id INT)", "CREATE TABLE a AS SELECT 2 id", 1))
	l.gives("SELECT * FROM a", "2")
}

func TestATableIsReadAtOneVersionHoweverItIsNamed(t *testing.T) {
	l := newLake(t, "CREATE TABLE a TBLPROPERTIES (delta.enableChangeDataFeed = true) AS SELECT 1 id", "CREATE TABLE b AS SELECT 1 k")
	rival, store := newLake(t), l.stores["b"]
	rival.stores["a"] = l.stores["a"]
	var once sync.Once
	l.stores["b"] = &tt.Hooked{Store: store, OnGet: func(ctx context.Context, name string, offset, length int64) (io.ReadCloser, error) {
		once.Do(func() { rival.run("INSERT INTO a VALUES (2)") })
		return store.Get(ctx, name, offset, length)
	}}
	l.gives("SELECT count(*) FROM a, b, 'other/a', delta.`place/a`, history('a'), files(a), table_changes('place/a', 0), a TIMESTAMP AS OF '2999-01-01'", "1")
	l.gives("SELECT count(*) FROM a", "2")
}
