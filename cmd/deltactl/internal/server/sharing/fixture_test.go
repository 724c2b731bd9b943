package sharing_test

import (
	"cmp"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/delta/delta/cmd/deltactl/internal/server/door"
	"github.com/delta/delta/cmd/deltactl/internal/server/servertest"
	"github.com/delta/delta/cmd/deltactl/internal/server/sharing"
	"github.com/delta/delta/cmd/deltactl/internal/server/signing"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

const (
	share      = "/delta-sharing/shares/lake"
	orders     = share + "/schemas/default/tables/orders"
	everything = "responseFormat=delta,parquet; readerFeatures=deletionVectors,columnMapping"
	withFeed   = "delta.enableChangeDataFeed=true"
)

type fixture struct {
	*servertest.Server
	t *testing.T
}

func start(t *testing.T, location string, options signing.Options) fixture {
	options.Lifetime = cmp.Or(options.Lifetime, time.Hour)
	return fixture{servertest.Start(t, location, func(services door.Services) []door.Door {
		signer := tt.Must(signing.New(services.Lake, options))(t)
		return []door.Door{sharing.New(services, signer), signer.Door()}
	}), t}
}

func (f fixture) store() logstore.Store { return tt.Must(logstore.Local(f.Location + "/orders"))(f.t) }

func (f fixture) query(body, capabilities string) servertest.Reply {
	return f.Do(f.Admin, http.MethodPost, orders+"/query", body, "Delta-Sharing-Capabilities", capabilities)
}

func (f fixture) get(path string) servertest.Reply { return f.Do(f.Admin, http.MethodGet, path, "") }

// pick returns what a path finds in the lines of a good reply.
func (f fixture) pick(reply servertest.Reply, path string) (found []string) {
	f.t.Helper()
	f.want(reply, http.StatusOK, "")
	for line := range strings.Lines(reply.Body) {
		for _, value := range gjson.Get(line, path).Array() {
			found = append(found, value.String())
		}
	}
	return found
}

func (f fixture) want(reply servertest.Reply, status int, words string) {
	f.t.Helper()
	if reply.Status != status || !strings.Contains(reply.Body, words) || strings.Contains(reply.Body, f.Location) {
		f.t.Fatalf("want %d with %q and no path, got %d: %.500s", status, words, reply.Status, reply.Body)
	}
}
