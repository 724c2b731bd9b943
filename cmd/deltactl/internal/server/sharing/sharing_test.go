package sharing_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/delta/delta/cmd/deltactl/internal/server/signing"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/alter"
	"github.com/delta/delta/deltalog/dml"
	tt "github.com/delta/delta/internal/testkit/tabletest"
)

const secondCommit = "_delta_log/00000000000000000001.json"

func addOf(path, more string) string {
	return fmt.Sprintf(`{"add":{"path":%q,"partitionValues":{},"size":1,"modificationTime":1,"dataChange":true%s}}`, path, more)
}

func TestEachTableHasOneNameAndListingsShowWhatMayBeRead(t *testing.T) {
	f := start(t, "", signing.Options{})
	for _, name := range []string{"orders", "default.orders", "eu.sales.orders", "eu.returns"} {
		f.Create(name, "id BIGINT")
	}
	var schemas []string
	for token := []string{""}; len(token) > 0; {
		page := f.get(share + "/all-tables?maxResults=3&pageToken=" + token[0])
		schemas, token = append(schemas, f.pick(page, "items.#.schema")...), f.pick(page, "nextPageToken")
	}
	tt.Same(t, schemas, "_default", "default", "eu", "eu:sales")

	for name, own := range map[string]string{"orders": "default", "default.orders": "_default", "eu.sales.orders": "eu:sales"} {
		token := f.Token("of"+strings.ReplaceAll(name, ".", ""), "read:"+name)
		tt.Same(t, f.pick(f.Do(token, "GET", share+"/schemas", ""), "items.#.name"), own)
		for _, schema := range schemas {
			listing, reading := http.StatusNotFound, http.StatusForbidden
			if schema == own {
				listing, reading = http.StatusOK, http.StatusOK
			}
			f.want(f.Do(token, "GET", share+"/schemas/"+schema+"/tables", ""), listing, "")
			f.want(f.Do(token, "GET", share+"/schemas/"+schema+"/tables/orders/metadata", ""), reading, "")
		}
	}
	f.want(f.get(share+"/schemas/default/tables/eu.returns/version"), 400, "INVALID_PARAMETER_VALUE")
	f.want(f.get(share+"/schemas/default/tables/none/version"), 404, "RESOURCE_DOES_NOT_EXIST")
	f.want(f.get("/delta-sharing/shares/other/schemas"), 404, "only share")
	f.want(f.get(share+"/schemas?maxResults=-1"), 400, "maxResults")
}

func TestAClientThatWouldMisreadATableIsRefused(t *testing.T) {
	for setting, feature := range map[string]string{"delta.enableDeletionVectors=true": "deletionVectors", "delta.columnMapping.mode=name": "columnMapping"} {
		f := start(t, "", signing.Options{})
		tt.Append(t, f.Create("orders", "id BIGINT", setting, withFeed), "1")
		for _, capabilities := range []string{"", "responseformat=parquet;readerfeatures=" + feature, "responseformat=delta", "responseformat=delta,parquet;readerfeatures=other"} {
			f.want(f.query("{}", capabilities), 400, feature)
			f.want(f.query(`{"startingVersion":0}`, capabilities), 400, feature)
		}
		f.want(f.get(orders+"/changes?startingVersion=0"), 400, feature)
		f.want(f.query("{}", everything), 200, "deltaSingleAction")
	}
}

func TestAVectorThatTheProtocolLacksIsNotPassedOver(t *testing.T) {
	f := start(t, "", signing.Options{})
	f.Create("orders", "id BIGINT")
	tt.Put(t, f.store(), secondCommit, addOf("a.parquet", `,"deletionVector":{"storageType":"p","pathOrInlineDv":"v.bin","offset":1,"sizeInBytes":34,"cardinality":1}`))
	f.want(f.query("{}", ""), 500, "")
}

func TestAPlainTableComesAsParquetWithoutItsPrivateSettings(t *testing.T) {
	f := start(t, "", signing.Options{})
	tt.Append(t, f.Create("orders", "id BIGINT", "copy.to="+f.Location, "delta.checkpointPolicy=v2"), "1")
	reply := f.query("{}", everything+";includeEndStreamAction=true")
	tt.Same(t, []string{reply.Header.Get("Delta-Sharing-Capabilities"), reply.Header.Get("Delta-Table-Version")}, "responseformat=parquet;includeendstreamaction=true", "1")
	tt.Same(t, f.pick(reply, "endStreamAction.minUrlExpirationTimestamp"), f.pick(reply, "file.expirationTimestamp")...)
	tt.Same(t, f.pick(f.query("{}", "responseformat=delta"), "protocol.deltaProtocol.readerFeatures"))
}

func TestHintsLeaveOutOnlyFilesThatCannotBeNeeded(t *testing.T) {
	f := start(t, "", signing.Options{})
	tt.Append(t, f.Create("orders", "id BIGINT, k STRING", "k"), `1,"1"`, `2,"01"`, `3,"it's ?"`)
	equal := func(column, kind, value string) string {
		return fmt.Sprintf(`{"op":"equal","children":[{"op":"column","name":%q,"valueType":%[2]q},{"op":"literal","value":%[3]q,"valueType":%[2]q}]}`, column, kind, value)
	}
	join := func(op string, children ...string) string {
		return fmt.Sprintf(`{"op":%q,"children":[%s]}`, op, strings.Join(children, ","))
	}
	all, cast := []string{"1", "01", "it's ?"}, equal("k", "int", "1")
	for hint, want := range map[string][]string{
		equal("k", "string", "it's ?"):              {"it's ?"},
		join("not", equal("k", "string", "1")):      {"01", "it's ?"},
		join("and", cast, equal("id", "long", "2")): {"01"},
		join("or", cast, equal("id", "long", "2")):  all,
		join("not", equal("none", "long", "2")):     all,
		"{":                                         all,
	} {
		tt.Same(t, f.pick(f.query(fmt.Sprintf(`{"jsonPredicateHints":%q,"limitHint":1}`, hint), ""), "file.partitionValues.k"), want...)
	}
	tt.Same(t, f.pick(f.query(`{"predicateHints":["id = 3"],"limitHint":1}`, ""), "file.partitionValues.k"), all...)
	if files := f.pick(f.query(`{"limitHint":2}`, ""), "file.id"); len(files) != 2 {
		t.Errorf("a limit of 2 gave %d files of one row", len(files))
	}
}

func TestALimitDoesNotCountDeletedRows(t *testing.T) {
	f := start(t, "", signing.Options{})
	table := f.Create("orders", "id BIGINT", "delta.enableDeletionVectors=true")
	tt.Append(t, table, tt.Numbers(0, 100)...)
	tt.Append(t, table, tt.Numbers(100, 200)...)
	tt.Must(dml.Delete(t.Context(), table, deltalog.SQL("id IN (5, 105)"), nil))(t)
	tt.Same(t, f.pick(f.query(`{"limitHint":100}`, everything), "file.deltaSingleAction.add.deletionVector.storageType"), "p", "p")
}

func TestRangesOfCommits(t *testing.T) {
	f := start(t, "", signing.Options{})
	table := f.Create("orders", "id BIGINT")
	tt.Append(t, table, "1", "2")
	tt.Must(alter.Apply(t.Context(), table, []alter.Change{alter.SetProperties(map[string]string{"delta.enableChangeDataFeed": "true"})}, nil))(t)
	tt.Must(dml.Delete(t.Context(), table, deltalog.SQL("id = 1"), nil))(t)

	all := f.query(`{"startingVersion":0}`, "")
	tt.Same(t, f.pick(all, "metaData.version"), "0", "2")
	tt.Same(t, f.pick(all, "add.version"), "1", "3")
	tt.Same(t, f.pick(all, "remove.id"), f.pick(f.query(`{"version":1}`, ""), "file.id")...)
	tt.Same(t, f.pick(f.query(`{"startingVersion":1,"endingVersion":2}`, ""), "add.version"), "1")
	feed := f.get(orders + "/changes?startingVersion=2&endingVersion=99")
	tt.Same(t, f.pick(feed, "cdf.version"), "3")
	tt.Same(t, f.pick(feed, "add.version"))
	tt.Same(t, []string{f.get(orders + "/version?startingTimestamp=2001-01-01T00:00:00Z").Header.Get("Delta-Table-Version")}, "0")

	for path, words := range map[string]string{
		"/changes":                                        "give startingVersion",
		"/changes?startingVersion=1":                      "off at version 1",
		"/changes?startingVersion=9":                      "the latest is 3",
		"/changes?startingVersion=3&endingVersion=2":      "after its end",
		"/version?startingTimestamp=2999-01-01T00:00:00Z": "no version has been committed",
		"/metadata?timestamp=noon":                        "is written as",
	} {
		f.want(f.get(orders+path), 400, words)
	}
	f.want(f.query(`{"version":1,"startingVersion":1}`, ""), 400, "only one")
}

func TestNoLogEntryLeadsToAnotherTable(t *testing.T) {
	for _, more := range []bool{false, true} {
		f := start(t, "", signing.Options{})
		f.Create("orders", "id BIGINT", "delta.enableDeletionVectors=true")
		f.Create("pay", "id BIGINT")
		entry := addOf("../pay"+"/_delta_log/00000000000000000000.json", "")
		if more {
			entry = addOf("a.parquet", fmt.Sprintf(`,"deletionVector":{"storageType":"p","pathOrInlineDv":%q,"offset":1,"sizeInBytes":34,"cardinality":1}`, f.Lake.Label+"/pay/v.bin"))
		}
		tt.Put(t, f.store(), secondCommit, entry)
		f.want(f.query("{}", everything), 500, "the server's log says why")
	}
}

func TestAFailureInMidReplyIsNotItsEnd(t *testing.T) {
	f := start(t, "", signing.Options{})
	f.Create("orders", "id BIGINT")
	var entries []string
	for i := range 1000 {
		entries = append(entries, addOf(fmt.Sprintf("%d.parquet", i), ""))
	}
	tt.Put(t, f.store(), secondCommit, append(entries, addOf("../outside.parquet", ""))...)
	request := tt.Must(http.NewRequestWithContext(t.Context(), "POST", f.URL+orders+"/query", strings.NewReader(`{"startingVersion":0}`)))(t)
	request.Header.Set("Authorization", "Bearer "+f.Admin)
	reply, err := http.DefaultClient.Do(request)
	tt.OK(t, err)
	defer func() { _ = reply.Body.Close() }()
	body, err := io.ReadAll(reply.Body)
	if reply.StatusCode != 200 || err == nil || !strings.HasSuffix(string(body), "is incomplete\n") {
		t.Errorf("got %d and %v after %d bytes", reply.StatusCode, err, len(body))
	}
}
