package unity_test

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/catalog"
	"github.com/delta/delta/deltalog/catalog/catalogtest"
	"github.com/delta/delta/deltalog/catalog/unity"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/internal/testkit/unitytest"
)

func TestContract(t *testing.T) {
	for _, isOld := range []bool{false, true} {
		t.Run(fmt.Sprint("NoDeltaAPI=", isOld), func(t *testing.T) {
			catalogtest.Run(t, func(t *testing.T) catalogtest.Fixture {
				l := newLake(t)
				l.server.With(func(s *unitytest.State) { s.NoDeltaAPI = isOld })
				return catalogtest.Fixture{Catalog: l.main, Schema: unitytest.Schema, Elsewhere: filepath.Join(t.TempDir(), "a place"), OnlyRegisters: isOld}
			})
		})
	}
}

func TestListingsFollowPagesAndKeepOnlyDeltaTables(t *testing.T) {
	l := newLake(t)
	l.server.With(func(s *unitytest.State) {
		s.Schemas = []string{"a", "b", "c", "Mixed", "twin", "TWIN"}
		for _, name := range []string{"t1", "t2", "T3", "t4", "t5"} {
			s.Tables["Mixed."+name] = &unitytest.Table{ID: name, Type: "EXTERNAL", Format: "DELTA", Location: "file:///tables/" + name}
		}
		s.Tables["Mixed.csv"] = &unitytest.Table{Type: "EXTERNAL", Format: "CSV", Location: "file:///tables/csv"}
		s.Tables["Mixed.view"] = &unitytest.Table{Type: "VIEW"}
	})
	tt.Same(t, tt.Must(l.main.Schemas(t.Context()))(t), "a", "b", "c", "Mixed", "twin", "TWIN")
	tt.Same(t, tt.Must(l.main.Tables(t.Context(), "mixed"))(t), "t1", "t2", "T3", "t4", "t5")
	tt.Same(t, tt.Must(l.main.Tables(t.Context(), "a"))(t))
	l.equal(tt.Must(l.main.Find(t.Context(), catalog.Name{Schema: "MIXED", Table: "t3"}))(t).Location, "file:///tables/T3")
	_, err := l.main.Tables(t.Context(), "Twin")
	tt.Fails(t, err, "differ only in letter case")
	for _, other := range []string{"csv", "view"} {
		_, err = l.main.Find(t.Context(), catalog.Name{Schema: "Mixed", Table: other})
		l.wantError(err, deltalog.ErrUnsupported, "not a Delta table")
	}
}

func TestAWrongCatalogOrURLIsNoMissingTable(t *testing.T) {
	l := newLake(t)
	for url, name := range map[string]string{l.server.URL: "other", l.server.URL + "/wrong": unitytest.Catalog} {
		_, err := tt.Must(unity.New(url, name, nil))(t).Find(t.Context(), orders)
		if err == nil || errors.Is(err, deltalog.ErrNoTable) {
			t.Errorf("%s at %s: got %v", name, url, err)
		}
	}
	tt.Must(tt.Must(unity.New(l.server.URL+"/api/2.1/unity-catalog/", unitytest.Catalog, nil))(t).Schemas(t.Context()))(t)
}

func TestTokensAndOAuth(t *testing.T) {
	l := newLake(t)
	l.server.With(func(s *unitytest.State) { s.NeedsToken, s.Tokens = true, []string{"right-token"} })
	for _, wrong := range []unity.Options{{}, {Token: "wrong-secret"}, {ClientID: unitytest.ClientID, ClientSecret: "wrong-secret"}} {
		l.connect(wrong)
		_, err := l.main.Find(t.Context(), orders)
		l.wantError(err, fs.ErrPermission)
		l.equal(strings.Contains(err.Error(), "wrong-secret"), false)
	}
	l.connect(unity.Options{Token: "right-token"})
	l.create()

	l.connect(unity.Options{ClientID: unitytest.ClientID, ClientSecret: unitytest.ClientSecret})
	table := l.open()
	l.server.With(func(s *unitytest.State) { s.Tokens = nil })
	l.server.Requests()
	tt.OK(t, l.append(table, "1"))
	l.equal(len(l.sent(func(r unitytest.Request) bool { return r.Path == "/oidc/v1/token" })), 1)
	tt.Holds(t, l.open(), "1")
}

func TestThrottlingIsWaitedOut(t *testing.T) {
	l := newLake(t)
	l.connect(unity.Options{})
	table := l.create()
	l.fault(1, isCommit, func(w http.ResponseWriter, _ pass) {
		unitytest.Refuse(w, http.StatusTooManyRequests, "TooManyRequestsException", "slow down")
	})
	tt.OK(t, l.append(table, "1"))
	l.equal(len(l.sent(isCommit)), 2)
}

func TestADenialSaysWhatIsMissing(t *testing.T) {
	l := newLake(t)
	table := l.create()
	elsewhere := l.closing(deltalog.Create(t.Context(), t.TempDir(), *l.definition(), nil))
	has := func(method, suffix string) func(unitytest.Request) bool {
		return func(r unitytest.Request) bool { return r.Method == method && strings.HasSuffix(r.Path, suffix) }
	}
	sql := func(text string) func() error { return func() error { _, err := l.try(text); return err } }
	for _, test := range []struct {
		picks func(unitytest.Request) bool
		do    func() error
		want  string
	}{
		{has("GET", "/schemas"), sql("SELECT * FROM main.sales.other"), "USE CATALOG on main"},
		{has("GET", "/tables"), sql("SELECT * FROM main.sales.other"), "USE SCHEMA on main.sales"},
		{has("GET", "/orders"), sql("SELECT * FROM main.sales.orders"), "SELECT on main.sales.orders"},
		{has("POST", "/staging-tables"), sql("CREATE TABLE main.sales.other (id INT)"), "CREATE TABLE on main.sales"},
		{isCreation, sql("CREATE TABLE main.sales.other (id INT)"), "CREATE TABLE on main.sales"},
		{isCreation, func() error { return catalog.Register(t.Context(), l.main, named("other"), elsewhere) }, "CREATE EXTERNAL TABLE"},
		{isCommit, func() error { return l.append(table, "1") }, "MODIFY on main.sales.orders"},
		{has("DELETE", "orders"), func() error { return l.main.Remove(t.Context(), orders) }, "ownership or MANAGE on main.sales.orders"},
	} {
		l.fault(always, test.picks, denied)
		l.wantError(test.do(), fs.ErrPermission, test.want)
	}
	tt.Holds(t, table)
}

func TestAManagedTableIsNeverTakenForAPlainOne(t *testing.T) {
	l := newLake(t)
	l.create()
	_, err := l.closing(deltalog.Open(t.Context(), l.server.Table("orders").Location, nil)).Latest(t.Context())
	l.wantError(err, deltalog.ErrUnsupported, "open it by its name")

	l.server.With(func(s *unitytest.State) { s.NoDeltaAPI = true })
	l.connect(unity.Options{})
	_, err = catalog.Open(t.Context(), l.main, orders, nil)
	l.wantError(err, deltalog.ErrUnsupported, "does not give its commits")

	l.server.With(func(s *unitytest.State) { s.Tables["sales.orders"].Properties = nil })
	_, err = l.open().Latest(t.Context())
	l.wantError(err, deltalog.ErrUnsupported, "only its catalog knows its commits")
}

func TestWhatAnotherEngineManagesIsOnlyRead(t *testing.T) {
	l := newLake(t)
	l.register(t.TempDir())
	for _, tableType := range []string{"MANAGED", "STREAMING_TABLE"} {
		l.server.With(func(s *unitytest.State) { s.Tables["sales.orders"].Type = tableType })
		l.wantError(l.append(l.open(), "2"), deltalog.ErrUnsupported, "lacks the feature catalogManaged")
		_, err := l.try("DELETE FROM main.sales.orders WHERE true")
		l.wantError(err, deltalog.ErrUnsupported)
		tt.Holds(t, l.open(), "1")
	}
}

func TestLostRepliesToRegisteringAndUnregistering(t *testing.T) {
	l := newLake(t)
	l.fault(always, func(r unitytest.Request) bool { return r.Method != http.MethodGet }, loseReply)
	l.register(t.TempDir())
	tt.Holds(t, l.open(), "1")
	tt.Must(catalog.Unregister(t.Context(), l.main, orders))(t)
	l.equal(l.server.Table("orders").ID, "")
}

func columnNames(table unitytest.Table) string {
	return gjson.GetBytes(table.Columns, "fields.#.name").Raw
}

func TestAnExternalEntryFollowsItsTable(t *testing.T) {
	l := newLake(t)
	l.register(t.TempDir())
	l.server.With(func(s *unitytest.State) { s.Tables["sales.orders"].Properties["steward"] = "ann" })
	isChange := func(r unitytest.Request) bool { return r.Method != http.MethodGet }
	l.equal(len(l.sent(isChange)), 1)
	l.sql("INSERT INTO main.sales.orders VALUES (2)")
	l.equal(len(l.sent(isChange)), 0)

	l.sql("ALTER TABLE main.sales.orders ADD COLUMN tags MAP<STRING, ARRAY<INT>>")
	l.sql("ALTER TABLE main.sales.orders SET TBLPROPERTIES ('delta.appendOnly' = 'true', 'delta.feature.deletionVectors' = 'supported')")
	entry := l.server.Table("orders")
	l.equal(gjson.GetBytes(entry.Columns, "fields.1.type").Raw,
		`{"key-type":"string","type":"map","value-contains-null":true,"value-type":{"contains-null":true,"element-type":"integer","type":"array"}}`)
	l.equal(entry.Properties["delta.appendOnly"]+" "+entry.Properties["delta.feature.deletionVectors"], "true supported")
	l.sql("ALTER TABLE main.sales.orders UNSET TBLPROPERTIES ('delta.appendOnly')")
	entry = l.server.Table("orders")
	l.equal(entry.Properties["delta.appendOnly"]+entry.Properties["steward"], "ann")
}

func TestASlowWriterDoesNotUndoAnEntry(t *testing.T) {
	l := newLake(t)
	l.register(t.TempDir())
	slow := tt.Must(l.main.Find(t.Context(), orders))(t)
	l.sql("ALTER TABLE main.sales.orders ADD COLUMN a INT")
	earlier := tt.Latest(t, l.open())
	l.sql("ALTER TABLE main.sales.orders ADD COLUMN b INT")
	tt.OK(t, slow.Update(t.Context(), earlier))
	l.equal(columnNames(l.server.Table("orders")), `["id","a","b"]`)
}

func TestTheOlderAPIGetsColumnsAsSparkSpellsThem(t *testing.T) {
	l := newLake(t)
	l.server.With(func(s *unitytest.State) { s.NoDeltaAPI = true })
	definition := deltalog.Definition{Schema: tt.Schema(t, "n DECIMAL(9,2) NOT NULL COMMENT 'net', s STRUCT<Xs: ARRAY<BIGINT>>, day DATE"), PartitionBy: []string{"day"}}
	tt.OK(t, catalog.Register(t.Context(), l.main, orders, l.closing(deltalog.Create(t.Context(), t.TempDir(), definition, nil))))
	columns := gjson.ParseBytes(l.server.Table("orders").Columns)
	var got []string
	for _, c := range columns.Array() {
		got = append(got, fmt.Sprint(c.Get("position"), c.Get("type_name"), c.Get("type_text"), c.Get("nullable"), c.Get("type_scale"), c.Get("partition_index"), c.Get("comment")))
	}
	tt.Same(t, got, "0 DECIMAL decimal(9,2) false 2  net", "1 STRUCT struct<Xs:array<bigint>> true   ", "2 DATE date true  0 ")
	l.equal(columns.Get("2.type_json").Str, `{"name":"day","type":"date","nullable":true,"metadata":{}}`)
}
