package hive_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/alter"
	"github.com/delta/delta/deltalog/catalog"
	"github.com/delta/delta/deltalog/catalog/catalogtest"
	"github.com/delta/delta/deltalog/catalog/hive"
	"github.com/delta/delta/internal/catalog/metastore/wire"
	"github.com/delta/delta/internal/testkit/hivetest"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

var orders = catalog.Name{Schema: "sales", Table: "orders"}

type lake struct {
	*testing.T
	*hivetest.Server
	catalog catalog.Catalog
}

func start(t *testing.T) lake {
	server := hivetest.New(t)
	server.AddDatabase("sales", "file:"+t.TempDir())
	return lake{t, server, tt.Must(hive.New(server.URL, nil))(t)}
}

func (l lake) equal(got, want any) {
	l.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		l.Fatalf("got  %v\nwant %v", got, want)
	}
}

func (l lake) newTable(ddl string, partitionBy ...string) *deltalog.Table {
	return tt.Create(l, tt.Must(logstore.Local(l.TempDir()))(l), ddl, append(partitionBy, "delta.columnMapping.mode=name")...)
}

func (l lake) register(ddl string, partitionBy ...string) *deltalog.Table {
	l.Helper()
	table := l.newTable(ddl, partitionBy...)
	tt.OK(l, catalog.Register(l.Context(), l.catalog, orders, table))
	return table
}

func (l lake) alter(change alter.Change) error {
	table := tt.Must(catalog.Open(l.Context(), l.catalog, orders, nil))(l)
	tt.Must(alter.Apply(l.Context(), table, []alter.Change{change}, nil))(l)
	return table.Shutdown(l.Context())
}

func (l lake) add(ddl string) alter.Change { return alter.AddColumns("", tt.Schema(l, ddl)...) }

func (l lake) entry() wire.Struct { return l.Table("sales", "orders") }

func (l lake) setParameter(key, value string) {
	parameters := l.entry().Dictionary(9)
	parameters[key] = value
	l.Put(l.entry().With(9, wire.MapOf(parameters)))
}

func (l lake) hasColumns(want string) {
	l.Helper()
	var got []string
	for _, column := range hivetest.Columns(l.entry()) {
		got = append(got, column.Text(1)+" "+column.Text(2))
	}
	l.equal(strings.Join(got, ", "), want)
}

func TestTheContract(t *testing.T) {
	catalogtest.Run(t, func(t *testing.T) catalogtest.Fixture {
		return catalogtest.Fixture{Catalog: start(t).catalog, Schema: "sales", Elsewhere: t.TempDir()}
	})
}

func TestUnregisteringLeavesTheFilesOfATableThatHiveWouldPurge(t *testing.T) {
	for _, change := range []func(lake){
		func(l lake) { l.Put(l.entry().With(12, "MANAGED_TABLE")) },
		func(l lake) { l.setParameter("external.table.purge", "TRUE") },
	} {
		l := start(t)
		table := l.register("id INT")
		tt.Append(t, table, "1")
		l.equal(l.entry().Text(12), "EXTERNAL_TABLE")
		change(l)
		location := tt.Must(catalog.Unregister(t.Context(), l.catalog, orders))(t)
		tt.Holds(t, tt.Must(deltalog.Open(t.Context(), location, nil))(t), "1")
	}
}

func TestAnAlterKeepsFieldsThatAreUnknown(t *testing.T) {
	l := start(t)
	l.register("day DATE, id INT", "day")
	l.setParameter("team", "billing")
	future := wire.Struct{1: wire.ListOf("a"), 2: int64(7)}
	l.Put(l.entry().With(99, future).With(7, l.entry().Struct(7).With(98, future)))
	tt.OK(t, l.alter(l.add("note STRING")))
	l.hasColumns("day date, id int, note string")
	l.equal([]any{l.entry()[99], l.entry().Struct(7)[98], l.entry().Dictionary(9)["team"]}, []any{future, future, "billing"})
}

func TestColumnsCanBeDroppedAndMovedThoughHiveComparesTypesByPosition(t *testing.T) {
	l := start(t)
	l.register("id INT, tags ARRAY<INT>, note STRING")
	tt.OK(t, l.alter(alter.DropColumns("tags")))
	l.hasColumns("id int, note string")

	// A writer that stops half-way leaves fewer columns, until the next commit.
	var alters atomic.Int32
	l.Intercept(func(method string) *hivetest.Fault {
		if strings.HasPrefix(method, "alter") {
			if alters.Add(1) >= 3 {
				return &hivetest.Fault{LoseCall: true}
			}
		}
		return nil
	})
	tt.Fails(t, l.alter(alter.MoveColumn("note", "")), "it is unknown whether")
	l.hasColumns("")
	l.Intercept(nil)
	tt.OK(t, l.alter(alter.SetProperties(map[string]string{"x": "y"})))
	l.hasColumns("note string, id int")
}

func TestAFailedAlterIsSettledByLooking(t *testing.T) {
	l := start(t)
	l.register("id INT")
	l.Once("alter", func() *hivetest.Fault { return &hivetest.Fault{LoseReply: true} })
	l.Methods()
	tt.OK(t, l.alter(l.add("a INT")))
	l.equal(strings.Count(l.Methods(), "alter"), 1)

	l.Once("alter", func() *hivetest.Fault {
		l.setParameter("transient_lastDdlTime", "1")
		return &hivetest.Fault{Message: "could not serialize access due to concurrent update"}
	})
	tt.OK(t, l.alter(l.add("b INT")))
	l.hasColumns("id int, a int, b int")

	l.Once("alter", func() *hivetest.Fault {
		if err := l.catalog.Remove(t.Context(), orders); err != nil {
			t.Error(err)
		}
		return nil
	})
	tt.OK(t, l.alter(l.add("c INT")))
	l.equal(l.entry() == nil, true)
}

func TestPartitionKeysOfAnEntryStay(t *testing.T) {
	l := start(t)
	l.register("id INT, day DATE", "day")
	l.Put(l.entry().With(8, wire.ListOf(wire.Struct{1: "day", 2: "date"})))
	tt.OK(t, l.alter(l.add("note STRING")))
	l.hasColumns("id int, note string")
}

func TestATypeThatTheServerRefusesGivesWayToThePlaceholder(t *testing.T) {
	l := start(t)
	l.register("id INT")
	tt.OK(t, l.alter(l.add("wide STRUCT<"+strings.Repeat("x", 2500)+": INT>")))
	l.hasColumns("col array<string>")
	l.Methods()
	tt.OK(t, l.alter(alter.SetProperties(map[string]string{"x": "y"})))
	l.equal(l.Methods(), "get_table_req")
}

func TestTheNewestColumnsWinARaceWithOrWithoutConditions(t *testing.T) {
	const get, write = "get_table_req ", "alter_table "
	for ignoresConditions, want := range map[bool]string{false: get + get + write + get + get + write + get, true: get + get + write + get + get + write + get + write} {
		l := start(t)
		if l.register("id INT"); ignoresConditions {
			l.IgnoreConditions()
		}
		l.Once("alter", func() *hivetest.Fault {
			if err := l.alter(l.add("b INT")); err != nil {
				t.Error(err)
			}
			return nil
		})
		l.Methods()
		tt.OK(t, l.alter(l.add("a INT")))
		l.hasColumns("id int, a int, b int")
		l.equal(l.Methods()+" ", want)
	}
}

func TestTablesAreListedInBatches(t *testing.T) {
	l := start(t)
	for i := range 250 {
		provider := []string{"delta", "parquet"}[i%2]
		l.Put(wire.Struct{1: fmt.Sprint("t", i), 2: "sales", 9: wire.MapOf(map[string]string{"spark.sql.sources.provider": provider})})
	}
	l.equal(len(tt.Must(l.catalog.Tables(t.Context(), "sales"))(t)), 125)
	l.equal(l.Methods(), "get_database get_all_tables"+strings.Repeat(" get_table_objects_by_name_req", 3))
}

func TestAMissingDatabaseIsSaidToBe(t *testing.T) {
	l := start(t)
	err := catalog.Register(t.Context(), l.catalog, catalog.Name{Schema: "nowhere", Table: "orders"}, l.newTable("id INT"))
	l.equal(errors.Is(err, catalog.ErrNoSchema), true)
	l.Methods()
	_, err = l.catalog.Tables(t.Context(), "@other#sales")
	l.equal([]any{errors.Is(err, catalog.ErrNoSchema), l.Methods()}, []any{true, ""})
}

func TestOnlyReadsAreRepeated(t *testing.T) {
	l := start(t)
	table := l.newTable("id INT")
	add := func() error { return l.catalog.Add(t.Context(), orders, table.URL(), tt.Latest(t, table)) }
	remove := func() error { return l.catalog.Remove(t.Context(), orders) }
	for _, step := range []struct {
		method string
		call   func() error
		want   string
	}{{"create", add, "create_table get_table_req"}, {"drop", remove, "get_table_req drop_table get_table_req"}} {
		l.Once(step.method, func() *hivetest.Fault { return &hivetest.Fault{LoseCall: true} })
		tt.Fails(t, step.call(), "it is unknown whether")
		l.equal(l.Methods(), step.want)
		l.Once(step.method, func() *hivetest.Fault { return &hivetest.Fault{LoseReply: true} })
		tt.OK(t, step.call())
		l.equal(l.Methods(), step.want)
	}
	l.Once("get", func() *hivetest.Fault { return &hivetest.Fault{LoseReply: true} })
	l.equal(tt.Must(l.catalog.Schemas(t.Context()))(t), "[sales]")
}

func TestCallsFailOverAndThenStay(t *testing.T) {
	l, broken := start(t), hivetest.New(t)
	broken.Intercept(func(string) *hivetest.Fault { return &hivetest.Fault{LoseCall: true} })
	listener := tt.Must(net.Listen("tcp", "127.0.0.1:0"))(t)
	tt.OK(t, listener.Close())
	down := "thrift://" + listener.Addr().String()

	several := tt.Must(hive.New(down+", "+broken.URL+","+l.URL, nil))(t)
	for range 2 {
		l.equal(tt.Must(several.Schemas(t.Context()))(t), "[sales]")
	}
	l.equal(broken.Methods(), "get_all_databases")
	// A write that has not been sent may go to the next server too.
	tt.OK(t, catalog.Register(t.Context(), tt.Must(hive.New(down+","+l.URL, nil))(t), orders, l.newTable("id INT")))
	_, err := tt.Must(hive.New(down, nil))(t).Schemas(t.Context())
	tt.Fails(t, err, "cannot be reached", listener.Addr().String())
}

func TestASilentServerIsLeft(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
	defer cancel()
	silent := hivetest.Listen(t, func(connection net.Conn) { _, _ = io.Copy(io.Discard, connection) })
	_, err := tt.Must(hive.New(silent, &hive.Options{Timeout: 20 * time.Millisecond}))(t).Schemas(ctx)
	if !errors.Is(err, os.ErrDeadlineExceeded) || strings.Contains(err.Error(), "Kerberos") {
		t.Fatal(err)
	}

	cancelling := hivetest.Listen(t, func(connection net.Conn) {
		cancel()
		_, _ = io.Copy(io.Discard, connection)
	})
	if _, err := tt.Must(hive.New(cancelling, &hive.Options{Timeout: time.Hour}))(t).Schemas(ctx); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
}

func TestAnotherProtocolGetsAClearError(t *testing.T) {
	for reply, want := range map[string]string{
		"\x04\x00\x00\x00\x13Invalid status -128": "Kerberos, SASL", "": "Kerberos, SASL", "\x80\x01\x00\x02\x7f\xff\xff\xff": "too large",
	} {
		url := hivetest.Listen(t, func(connection net.Conn) {
			_, _ = wire.Read(context.Background(), connection)
			_, _ = io.WriteString(connection, reply)
		})
		_, err := tt.Must(hive.New(url, nil))(t).Schemas(t.Context())
		tt.Fails(t, err, want)
	}
	for _, url := range []string{"", "host:9083", "http://host", "thrift://ann:hunter2@host", "thrift://host,", "thrift://host/path"} {
		_, err := hive.New(url, nil)
		tt.Fails(t, err, "thrift://host:port")
	}
}

func TestADenialSaysWhatIsMissing(t *testing.T) {
	l := start(t)
	l.register("id INT")
	l.Once("drop", func() *hivetest.Fault {
		return &hivetest.Fault{Message: "java.security.AccessControlException: Permission denied: user=hive"}
	})
	err := l.catalog.Remove(t.Context(), orders)
	tt.Fails(t, err, "the right to drop the table sales.orders", "user=hive")
	l.equal(errors.Is(err, fs.ErrPermission), true)
}

func TestADenialByTheStoreOrAnAuthorizerIsOneToo(t *testing.T) {
	l := start(t)
	for _, message := range []string{"java.nio.file.AccessDeniedException: s3a://lake/orders: Forbidden", "User ann does not have privileges for CREATETABLE"} {
		l.Once("create", func() *hivetest.Fault { return &hivetest.Fault{Message: message} })
		err := catalog.Register(t.Context(), l.catalog, orders, l.newTable("id INT"))
		tt.Fails(t, err, "the right to create tables in sales", message)
		l.equal(errors.Is(err, fs.ErrPermission), true)
	}
}

func TestACreateThatLosesARaceDoesNotTakeTheWinnersFiles(t *testing.T) {
	l := start(t)
	definition := deltalog.Definition{Schema: tt.Schema(t, "id INT")}
	l.Once("create", func() *hivetest.Fault {
		winner, err := catalog.Open(t.Context(), l.catalog, orders, &deltalog.Options{CreateOnWrite: &definition})
		if err == nil {
			_, err = winner.Append(t.Context(), tt.Rows(t, "id INT", "1"), nil)
			err = errors.Join(err, winner.Shutdown(t.Context()))
		}
		if err != nil {
			t.Error(err)
		}
		return nil
	})
	_, err := catalog.Create(t.Context(), l.catalog, orders, definition, nil)
	tt.Holds(t, tt.Must(catalog.Open(t.Context(), l.catalog, orders, nil))(t), "1")
	l.equal(errors.Is(err, deltalog.ErrTableExists), true)
	l.equal(tt.Names(t, tt.Must(catalog.Store(t.Context(), l.catalog, orders, nil))(t), ".naming"), "[]")
}

func TestAnEmptyReplyIsNoResult(t *testing.T) {
	l := start(t)
	housed := tt.Must(hive.New(l.URL, &hive.Options{Warehouse: t.TempDir()}))(t)
	l.register("id INT")
	for method, call := range map[string]func() (any, error){
		"get_all_databases":             func() (any, error) { return housed.Schemas(t.Context()) },
		"get_database":                  func() (any, error) { return housed.Place(t.Context(), orders) },
		"get_all_tables":                func() (any, error) { return housed.Tables(t.Context(), "sales") },
		"get_table_objects_by_name_req": func() (any, error) { return housed.Tables(t.Context(), "sales") },
		"get_table_req":                 func() (any, error) { return housed.Find(t.Context(), orders) },
	} {
		l.Once(method, func() *hivetest.Fault { return &hivetest.Fault{Empty: true} })
		_, err := call()
		tt.Fails(t, err, method, "neither")
	}
}

func TestOthersCommentsOutlastAnAlterThatStopsHalfWay(t *testing.T) {
	l := start(t)
	l.register("id INT, note STRING")
	columns := wire.ListOf(wire.Struct{1: "id", 2: "int", 3: "by a steward"}, wire.Struct{1: "note", 2: "string"})
	l.Put(l.entry().With(7, l.entry().Struct(7).With(1, columns)))
	// The second change leads to the placeholder.
	for _, changes := range [][2]alter.Change{
		{alter.MoveColumn("note", ""), alter.SetProperties(map[string]string{"x": "y"})}, {l.add("`x,y` INT"), alter.DropColumns("`x,y`")},
	} {
		l.Intercept(func(method string) *hivetest.Fault {
			if strings.HasPrefix(method, "alter") && len(hivetest.Columns(l.entry())) == 0 {
				return &hivetest.Fault{LoseCall: true}
			}
			return nil
		})
		tt.Fails(t, l.alter(changes[0]), "it is unknown whether")
		l.Intercept(nil)
		tt.OK(t, l.alter(changes[1]))
		l.equal(hivetest.Columns(l.entry()), "[map[1:note 2:string] map[1:id 2:int 3:by a steward]]")
	}
}
