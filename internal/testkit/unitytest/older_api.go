package unitytest

import (
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"
)

const pageSize = 2

func (s *Server) addOlderAPI() {
	s.route("GET "+apiRoot+"/schemas", s.listSchemas)
	s.route("GET "+apiRoot+"/tables", s.listTables)
	s.route("POST "+apiRoot+"/tables", s.createByOlderAPI)
	s.route("GET "+apiRoot+"/tables/{name}", s.onFullName(s.info))
	s.route("DELETE "+apiRoot+"/tables/{name}", s.onFullName(func(key string) object {
		delete(s.state.Tables, key)
		return object{}
	}))
	s.route("POST "+apiRoot+"/temporary-table-credentials", s.olderCredentials)
}

func (s *Server) onFullName(handle func(key string) object) func(*http.Request) any {
	return func(r *http.Request) any {
		if key, isOurs := strings.CutPrefix(r.PathValue("name"), Catalog+"."); isOurs && s.state.Tables[key] != nil {
			return handle(key)
		}
		return noTable
	}
}

func (s *Server) info(key string) object {
	t := s.state.Tables[key]
	_, name, _ := strings.Cut(key, ".")
	return object{"name": name, "table_id": t.ID, "table_type": t.Type, "data_source_format": t.Format, "storage_location": t.Location, "properties": t.Properties}
}

// page starts with one that is empty, as a server may send when it leaves out what the caller cannot see.
func page(r *http.Request, field string, all []object) object {
	start, err := strconv.Atoi(r.URL.Query().Get("page_token"))
	if err != nil {
		return object{"next_page_token": "0"}
	}
	end := min(start+pageSize, len(all))
	reply := object{field: all[min(start, end):end], "next_page_token": nil}
	if end < len(all) {
		reply["next_page_token"] = strconv.Itoa(end)
	}
	return reply
}

func (s *Server) listSchemas(r *http.Request) any {
	var all []object
	for _, name := range s.state.Schemas {
		all = append(all, object{"name": name})
	}
	return page(r, "schemas", all)
}

func (s *Server) listTables(r *http.Request) any {
	schema := r.URL.Query().Get("schema_name")
	if refused := s.checkSchema(schema); refused != nil {
		return refused
	}
	var all []object
	for _, key := range slices.Sorted(maps.Keys(s.state.Tables)) {
		if strings.HasPrefix(key, schema+".") {
			all = append(all, s.info(key))
		}
	}
	return page(r, "tables", all)
}

func (s *Server) createByOlderAPI(r *http.Request) any {
	var request struct {
		Name, Comment string
		Catalog       string `json:"catalog_name"`
		Schema        string `json:"schema_name"`
		Type          string `json:"table_type"`
		Format        string `json:"data_source_format"`
		Location      string `json:"storage_location"`
		Columns       json.RawMessage
		Properties    map[string]string
	}
	if refused := decode(r, &request); refused != nil {
		return refused
	} else if refused := s.checkFree(request.Schema, request.Name); refused != nil {
		return refused
	}
	key := request.Schema + "." + request.Name
	s.state.Tables[key] = &Table{
		ID: uuid.NewString(), Type: request.Type, Format: request.Format, Location: request.Location,
		Comment: request.Comment, Columns: request.Columns, Properties: request.Properties,
	}
	return s.info(key)
}

func (s *Server) olderCredentials(r *http.Request) any {
	var request struct {
		ID        string `json:"table_id"`
		Operation string
	}
	if refused := decode(r, &request); refused != nil {
		return refused
	} else if s.withID(request.ID) == nil {
		return noTable
	}
	all, refused := s.vend(s.withID(request.ID).Location, request.Operation == "READ_WRITE")
	if refused != nil {
		return refused
	} else if len(all) == 0 {
		return object{}
	}
	config := all[0].Config
	return object{
		"expiration_time":           max(all[0].Expires.UnixMilli(), 0),
		"aws_temp_credentials":      object{"access_key_id": config["s3.access-key-id"], "secret_access_key": config["s3.secret-access-key"], "session_token": config["s3.session-token"]},
		"azure_user_delegation_sas": object{"sas_token": config["azure.sas-token"]},
		"gcp_oauth_token":           object{"oauth_token": config["gcs.oauth-token"]},
	}
}
