package icebergrest_test

import (
	"errors"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/catalog"
	"github.com/delta/delta/deltalog/catalog/catalogtest"
	"github.com/delta/delta/deltalog/catalog/icebergrest"
	"github.com/delta/delta/internal/table/property"
	fake "github.com/delta/delta/internal/testkit/icebergresttest"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

var (
	orders = catalog.Name{Schema: "sales", Table: "orders"}
	shared = []string{property.IcebergCompatV2 + "=true", property.UniversalFormats + "=iceberg"}
)

func connect(t *testing.T, server *fake.Server) catalog.Catalog {
	return tt.Must(icebergrest.New(server.URL+"/", &icebergrest.Options{Warehouse: fake.Warehouse, Token: fake.Token}))(t)
}

// newTable returns a closed handle, on a folder whose name a URL would escape.
func newTable(t *testing.T, settings ...string) (*deltalog.Table, logstore.Store) {
	store := tt.Must(logstore.Local(filepath.Join(t.TempDir(), "my orders")))(t)
	table := tt.Create(t, store, "id INT, region STRING, price DECIMAL(9,2)", settings...)
	tt.OK(t, table.Close())
	return table, store
}

func wantKind(t *testing.T, err, kind error, words ...string) {
	t.Helper()
	if !errors.Is(err, kind) {
		t.Fatalf("got %v, want %v", err, kind)
	}
	tt.Fails(t, err, words...)
}

// refusing answers the requests that have a method and end in a path.
func refusing(status int, method, suffix string) fake.Interceptor {
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == method && strings.HasSuffix(r.URL.Path, suffix) {
			fake.Refuse(w, status, "SomeException", "no")
		} else {
			next.ServeHTTP(w, r)
		}
	}
}

// losingReply carries out the first request with a method, and then fails.
func losingReply(method string) fake.Interceptor {
	var lost atomic.Bool
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method != method || lost.Swap(true) {
			next.ServeHTTP(w, r)
			return
		}
		next.ServeHTTP(httptest.NewRecorder(), r)
		fake.Refuse(w, http.StatusGatewayTimeout, "CommitStateUnknownException", "no reply")
	}
}

func TestContract(t *testing.T) {
	catalogtest.Run(t, func(t *testing.T) catalogtest.Fixture {
		return catalogtest.Fixture{
			Catalog: connect(t, fake.Start(t, "sales")), Schema: "sales", Elsewhere: t.TempDir(), OnlyRegisters: true,
			Properties: map[string]string{property.IcebergCompatV2: "true", property.UniversalFormats: "iceberg"},
		}
	})
}

func TestListingsGoThroughAllPagesAndLeaveOutNativeTables(t *testing.T) {
	server := fake.Start(t, "sales", "a+b c", "empty", "has.dot", "z")
	lake := connect(t, server)
	tt.Same(t, tt.Must(lake.Schemas(t.Context()))(t), "sales", "a+b c", "empty", "z")
	table, _ := newTable(t, shared...)
	for _, name := range []string{"a", "b?", "c#", "d", "é"} {
		tt.OK(t, catalog.Register(t.Context(), lake, catalog.Name{Schema: "a+b c", Table: name}, table))
	}
	server.SetTable("a+b c", "native", &fake.Table{FormatVersion: 2, Location: "file:///native"})
	tt.Same(t, tt.Must(lake.Tables(t.Context(), "A+B C"))(t), "a", "b?", "c#", "d", "é")
	tt.Same(t, tt.Must(lake.Tables(t.Context(), "empty"))(t))

	server.Intercept(refusing(http.StatusForbidden, http.MethodGet, "/d"))
	tt.Same(t, tt.Must(lake.Tables(t.Context(), "a+b c"))(t), "a", "b?", "c#", "é")
	server.Intercept(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		_, _ = io.WriteString(w, `{"next-page-token": "again"}`)
	})
	_, err := lake.Schemas(t.Context())
	tt.Fails(t, err, "never ends")
}

func TestANativeTableIsRefusedAndItsFolderLeftAlone(t *testing.T) {
	server := fake.Start(t, "sales")
	lake := connect(t, server)
	table, _ := newTable(t, shared...)
	tt.OK(t, catalog.Register(t.Context(), lake, catalog.Name{Schema: "sales", Table: "model"}, table))
	// Made like a registered table, it has that one's properties, and even its snapshot.
	native, folder := server.Table("sales", "model"), tt.Must(logstore.Local(t.TempDir()))(t)
	native.Location = folder.URL()
	server.SetTable("sales", "orders", native)

	definition := deltalog.Definition{Schema: tt.Schema(t, "id INT")}
	_, err := catalog.Open(t.Context(), lake, orders, &deltalog.Options{CreateOnWrite: &definition})
	wantKind(t, err, deltalog.ErrUnsupported, "sales.orders is an Iceberg table of its own")
	_, err = catalog.Drop(t.Context(), lake, orders, &catalog.DropOptions{Purge: true})
	wantKind(t, err, deltalog.ErrUnsupported)
	wantKind(t, lake.Remove(t.Context(), orders), deltalog.ErrUnsupported)
	wantKind(t, catalog.Register(t.Context(), lake, orders, table), deltalog.ErrTableExists, "an Iceberg table of its own")
	tt.Same(t, tt.Must(lake.Tables(t.Context(), "sales"))(t), "model")
	tt.Same(t, tt.Names(t, folder, ""))
}

func TestRefusalsSayWhatToDo(t *testing.T) {
	server := fake.Start(t, "sales")
	lake := connect(t, server)
	plain, _ := newTable(t)
	wantKind(t, catalog.Register(t.Context(), lake, orders, plain), deltalog.ErrUnsupported, "set-property "+strings.Join(shared, " "))
	_, err := lake.Place(t.Context(), orders)
	wantKind(t, err, deltalog.ErrUnsupported, "deltactl create", "deltactl catalog register")
	table, _ := newTable(t, shared...)
	wantKind(t, catalog.Register(t.Context(), lake, catalog.Name{Schema: "nowhere", Table: "orders"}, table), catalog.ErrNoSchema, "nowhere")

	elsewhere := tt.Must(icebergrest.New(server.URL, &icebergrest.Options{Warehouse: "other", Token: fake.Token}))(t)
	_, err = elsewhere.Find(t.Context(), orders)
	if tt.Fails(t, err, "check the warehouse"); errors.Is(err, deltalog.ErrNoTable) {
		t.Errorf("a missing warehouse passes for a missing table: %v", err)
	}
	_, err = icebergrest.New(server.URL, &icebergrest.Options{Warehouse: "s3://key:secret@lake/a"})
	tt.Fails(t, err, "cannot hold credentials")
}

func TestADenialSaysWhatIsNeededOnWhat(t *testing.T) {
	server := fake.Start(t, "sales")
	lake := connect(t, server)
	table, store := newTable(t, shared...)
	server.Intercept(refusing(http.StatusForbidden, http.MethodPost, "/register"))
	wantKind(t, catalog.Register(t.Context(), lake, orders, table), fs.ErrPermission, "(TABLE_CREATE) on the namespace sales")
	tt.Same(t, append(tt.Names(t, store, "metadata/00000-"), tt.Names(t, store, "entries")...))
	server.Intercept(nil)
	tt.OK(t, catalog.Register(t.Context(), lake, orders, table))
	writer := tt.Open(t, store)
	tt.Append(t, writer, `1,"a",null`)

	schemas := func() error { _, err := connect(t, server).Schemas(t.Context()); return err }
	tables := func() error { _, err := lake.Tables(t.Context(), "sales"); return err }
	register := func() error { return catalog.Register(t.Context(), lake, orders, writer) }
	for _, denied := range []struct {
		method, suffix, words string
		call                  func() error
	}{
		{http.MethodGet, "/config", "access to the warehouse my lake", schemas},
		{http.MethodGet, "/namespaces", "(NAMESPACE_LIST) on the catalog", schemas},
		{http.MethodGet, "/tables", "(TABLE_LIST) on the namespace sales", tables},
		{http.MethodGet, "/orders", "(TABLE_READ_PROPERTIES) on sales.orders", tables},
		{http.MethodGet, "/orders", "(TABLE_READ_PROPERTIES) on sales.orders", register},
		{http.MethodPost, "/orders", "(TABLE_WRITE_PROPERTIES) on sales.orders", register},
		{http.MethodDelete, "/orders", "(TABLE_DROP) on sales.orders", func() error { return lake.Remove(t.Context(), orders) }},
	} {
		server.Intercept(refusing(http.StatusForbidden, denied.method, denied.suffix))
		wantKind(t, denied.call(), fs.ErrPermission, denied.words)
	}
}

func TestSpellingsAreToldApartAndLowerCaseNeedsNoListing(t *testing.T) {
	server := fake.Start(t, "sales", "Stock")
	lake := connect(t, server)
	table, _ := newTable(t, shared...)
	tt.OK(t, catalog.Register(t.Context(), lake, catalog.Name{Schema: "stock", Table: "Items"}, table))
	for _, name := range []string{"Ab", "aB"} {
		server.SetTable("Stock", name, server.Table("Stock", "items"))
	}
	tt.Must(lake.Find(t.Context(), catalog.Name{Schema: "STOCK", Table: "aB"}))(t)
	_, err := lake.Find(t.Context(), catalog.Name{Schema: "Stock", Table: "ab"})
	tt.Fails(t, err, "Ab and aB", "letter case")

	server.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.URL.Query().Has("pageToken") {
			fake.Refuse(w, http.StatusForbidden, "ForbiddenException", "no")
		} else {
			next.ServeHTTP(w, r)
		}
	})
	tt.OK(t, catalog.Register(t.Context(), lake, orders, table))
	tt.Must(lake.Find(t.Context(), catalog.Name{Schema: "Sales", Table: "ORDERS"}))(t)
}

func TestOAuthHasDefaultsAndOutlastsItsTokens(t *testing.T) {
	server := fake.Start(t, "sales")
	options := icebergrest.Options{Warehouse: fake.Warehouse, ClientID: fake.ClientID, ClientSecret: fake.ClientSecret}
	lake := tt.Must(icebergrest.New(server.URL, &options))(t)
	for range 2 {
		tt.Same(t, tt.Must(lake.Schemas(t.Context()))(t), "sales")
		server.ExpireTokens()
	}
	options.Scope = "PRINCIPAL_ROLE:ALL"
	_, err := tt.Must(icebergrest.New(server.URL, &options))(t).Schemas(t.Context())
	wantKind(t, err, fs.ErrPermission, "invalid_scope")
}

func TestTheServerMayMoveItsPathButNotItsHost(t *testing.T) {
	other := fake.Start(t)
	for _, isOwnHost := range []bool{true, false} {
		server := fake.Start(t, "sales")
		uri, prefix, url := other.URL, "catalogs/main%7Clake", server.URL
		if isOwnHost {
			uri, prefix, url = server.URL+"/", "catalogs/main|lake", server.URL+"/main"
		}
		server.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if strings.HasSuffix(r.URL.Path, "/config") {
				_, _ = io.WriteString(w, `{"defaults": {"prefix": "`+prefix+`"}, "overrides": {"uri": "`+uri+`"}, "endpoints": ["GET /v1/{prefix}/namespaces"]}`)
			} else {
				next.ServeHTTP(w, r)
			}
		})
		lake := tt.Must(icebergrest.New(url, &icebergrest.Options{Token: fake.Token}))(t)
		tt.Same(t, tt.Must(lake.Schemas(t.Context()))(t), "sales")
		table, _ := newTable(t, shared...)
		wantKind(t, catalog.Register(t.Context(), lake, orders, table), deltalog.ErrUnsupported, "does not offer", "register")
	}
	tt.Same(t, other.TakeRequests())
}

func TestLostRepliesOfRegisterAndDropAreSettled(t *testing.T) {
	server := fake.Start(t, "sales")
	lake := connect(t, server)
	table, store := newTable(t, shared...)
	server.Intercept(losingReply(http.MethodPost))
	tt.OK(t, catalog.Register(t.Context(), lake, orders, table))
	if notes := tt.Names(t, store, "metadata/entries/"); len(notes) != 1 {
		t.Errorf("the notes are %q", notes)
	}
	server.Intercept(losingReply(http.MethodDelete))
	tt.OK(t, lake.Remove(t.Context(), orders))
	tt.Same(t, tt.Names(t, store, "metadata/entries/"))
}

func TestAnEntryWithoutItsFileIsNotTakenForMissing(t *testing.T) {
	server := fake.Start(t, "sales")
	lake := connect(t, server)
	table, store := newTable(t, shared...)
	tt.OK(t, catalog.Register(t.Context(), lake, orders, table))
	tt.OK(t, store.Delete(t.Context(), tt.Names(t, store, "metadata/")...))
	tt.Fails(t, catalog.Register(t.Context(), lake, orders, table), "the metadata file of sales.orders is gone")
}
