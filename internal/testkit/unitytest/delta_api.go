package unitytest

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/google/uuid"
)

func (s *Server) addDeltaAPI() {
	const schema = "/v1/catalogs/{catalog}/schemas/{schema}"
	handlers := map[string]func(*http.Request) any{
		"POST " + schema + "/staging-tables":            s.stage,
		"POST " + schema + "/tables":                    s.create,
		"GET " + schema + "/tables/{table}":             s.onTable(func(t *Table, _ *http.Request) any { return s.record(t) }),
		"POST " + schema + "/tables/{table}":            s.onTable(s.update),
		"GET " + schema + "/tables/{table}/credentials": s.onTable(s.tableCredentials),
		"GET /v1/staging-tables/{table_id}/credentials": s.stagingCredentials,
	}
	for endpoint, handle := range handlers {
		s.route(strings.Replace(endpoint, "/v1", deltaAPI, 1), handle)
	}
	s.route("GET "+deltaAPI+"/config", func(*http.Request) any {
		var endpoints []string
		for endpoint := range handlers {
			// The open-source server fills the name in, and the specification does not.
			if strings.HasPrefix(endpoint, http.MethodGet) {
				endpoint = strings.Replace(endpoint, "{catalog}", Catalog, 1)
			}
			endpoints = append(endpoints, endpoint)
		}
		return object{"endpoints": endpoints, "protocol-version": "1.0"}
	})
}

func (s *Server) onTable(handle func(*Table, *http.Request) any) func(*http.Request) any {
	return func(r *http.Request) any {
		table := s.state.Tables[r.PathValue("schema")+"."+r.PathValue("table")]
		switch refused := s.checkSchema(r.PathValue("schema")); {
		case refused != nil:
			return refused
		case table == nil:
			return noTable
		case table.Format != "DELTA" || table.Type != "MANAGED" && table.Type != "EXTERNAL":
			return &refusal{http.StatusBadRequest, "UnsupportedTableFormatException", "not for this API"}
		}
		return handle(table, r)
	}
}

func (s *Server) record(t *Table) object {
	record := object{"metadata": object{
		"etag": t.etag(), "table-type": t.Type, "table-uuid": t.ID, "location": t.Location, "columns": t.Columns,
		"partition-columns": t.PartitionColumns, "properties": t.Properties, "last-commit-version": t.definedAt,
	}}
	if t.isRatified() {
		newestFirst := slices.Clone(t.Commits[t.Published:])
		slices.Reverse(newestFirst)
		record["commits"], record["latest-table-version"], record["allowed-maintenance-operations"] = newestFirst, len(t.Commits), s.state.Allowed
	}
	return record
}

func (s *Server) credentials(location string, write bool) any {
	all, refused := s.vend(location, write)
	if refused != nil {
		return refused
	}
	list := []object{}
	for _, c := range all {
		list = append(list, object{"prefix": c.Prefix, "expiration-time-ms": max(c.Expires.UnixMilli(), 0), "config": c.Config})
	}
	return object{"storage-credentials": list}
}

func (s *Server) tableCredentials(t *Table, r *http.Request) any {
	return s.credentials(t.Location, r.URL.Query().Get("operation") == "READ_WRITE")
}

func (s *Server) stagingCredentials(r *http.Request) any {
	if staged := s.staged[r.PathValue("table_id")]; staged != nil {
		return s.credentials(staged.Location, true)
	}
	return noTable
}

func (s *Server) stage(r *http.Request) any {
	var request struct{ Name string }
	if refused := decode(r, &request); refused != nil {
		return refused
	} else if refused := s.checkFree(r.PathValue("schema"), request.Name); refused != nil {
		return refused
	}
	id := uuid.NewString()
	s.staged[id] = &Table{ID: id, Location: s.state.Root + "/" + id}
	vended := s.credentials(s.staged[id].Location, true)
	reply, isGranted := vended.(object)
	if !isGranted {
		return vended
	}
	properties := object{tableID: id, "delta.columnMapping.maxColumnId": nil}
	for key, value := range requiredProperties {
		properties[key] = value
	}
	reply["table-id"], reply["table-type"], reply["location"] = id, "MANAGED", s.staged[id].Location
	reply["required-protocol"], reply["required-properties"] = protocol{Reader: 3, Writer: 7, WriterFeatures: requiredFeatures}, properties
	return reply
}

func (s *Server) create(r *http.Request) any {
	var request struct {
		Name, Location, Comment string
		Type                    string `json:"table-type"`
		Columns                 json.RawMessage
		PartitionColumns        []string `json:"partition-columns"`
		Protocol                protocol
		Properties              map[string]string
		Domains                 map[string]json.RawMessage `json:"domain-metadata"`
		Millis                  int64                      `json:"last-commit-timestamp-ms"`
	}
	if refused := decode(r, &request); refused != nil {
		return refused
	} else if request.Millis <= 0 || request.Properties == nil || request.Columns == nil {
		return invalid("a required field is missing")
	}
	table := &Table{
		ID: uuid.NewString(), Type: request.Type, Format: "DELTA", Location: request.Location, Comment: request.Comment,
		Columns: request.Columns, PartitionColumns: request.PartitionColumns, Properties: request.Properties, Domains: request.Domains,
	}
	table.setProtocol(request.Protocol)
	if table.Type == "MANAGED" {
		if table.ID = table.Properties[tableID]; s.staged[table.ID] == nil || s.staged[table.ID].Location != table.Location {
			return invalid("no staging table is there, or it has been finalized")
		}
	}
	if refused := s.checkFree(r.PathValue("schema"), request.Name); refused != nil {
		return refused
	} else if refused := table.checkContract(); refused != nil {
		return refused
	}
	delete(s.staged, table.ID)
	s.state.Tables[r.PathValue("schema")+"."+request.Name] = table
	return s.record(table)
}

func (s *Server) update(t *Table, r *http.Request) any {
	var request struct {
		Requirements []struct{ Type, UUID, ETag string }
		Updates      []update
	}
	if refused := decode(r, &request); refused != nil {
		return refused
	} else if len(request.Requirements) == 0 || request.Requirements[0].Type != "assert-table-uuid" || len(request.Updates) == 0 {
		return invalid("assert-table-uuid and an update are required")
	}
	for _, wanted := range request.Requirements {
		if wanted.Type == "assert-table-uuid" && wanted.UUID != t.ID || wanted.Type == "assert-etag" && wanted.ETag != t.etag() {
			return &refusal{http.StatusConflict, "UpdateRequirementConflictException", wanted.Type + " failed"}
		}
	}
	next, seen := t.clone(), map[string]bool{}
	for _, u := range request.Updates {
		if slices.Contains(t.Commits[t.Published:], u.Commit) {
			return s.record(t)
		} else if seen[u.Action] {
			return invalid("At most one %s is allowed per request.", u.Action)
		} else if refused := next.apply(u, s.state.MostUnpublished); refused != nil {
			return refused
		}
		seen[u.Action] = true
	}
	if refused := next.checkContract(); refused != nil {
		return refused
	}
	*t = next
	return s.record(t)
}
