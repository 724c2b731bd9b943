package kafka

import (
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/hamba/avro/v2"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/deltalog/ingest/kafka/internal/avrojson"
)

const (
	maxSchemaBytes, maxReferences = 16 << 20, 1000
	registryAttempts              = 5
	// schemaNotFound is the registry's code for an unknown id. A bare 404 may be a wrong URL.
	schemaNotFound = 40403
)

// errNoSchema is the fault of a message. Any other failure of the registry stops the run.
var errNoSchema = errors.New("the message has no schema in the registry")

// schemas holds what has been fetched from a registry.
type schemas struct {
	Registry
	byID map[uint32]*registered
	// unknown holds the ids that it has denied during this flush.
	unknown map[uint32]error
}

// registered is the schema that a message was written with. Its fields are nil for JSON Schema.
type registered struct {
	avro    avro.Schema
	columns schema.Schema
}

func (r *registered) json(body []byte) ([]byte, error) {
	if r.avro == nil {
		return body, nil
	}
	return avrojson.Convert(r.avro, body)
}

// registryEntry is the registry's reply.
type registryEntry struct {
	Schema     string `json:"schema"`
	SchemaType string `json:"schemaType"`
	References []struct {
		Subject string `json:"subject"`
		Version int    `json:"version"`
	} `json:"references"`
	ErrorCode int `json:"error_code"`
}

func newSchemas(registry Registry) (*schemas, error) {
	address, err := url.Parse(registry.URL)
	if err != nil || address.Scheme != "http" && address.Scheme != "https" || address.Host == "" || address.User != nil || address.RawQuery != "" {
		return nil, errors.New("the schema registry's URL must be http:// or https://, without credentials or a query")
	}
	isLoopback := strings.EqualFold(address.Hostname(), "localhost") || net.ParseIP(address.Hostname()).IsLoopback()
	if address.Scheme == "http" && !isLoopback && !registry.AllowHTTP && registry.User != "" {
		return nil, fmt.Errorf("the schema registry's password would go to %s unencrypted: use https://, or give --allow-http (AllowHTTP in Go)", address.Host)
	}
	client := *cmp.Or(registry.Client, &http.Client{})
	client.Timeout = cmp.Or(client.Timeout, 30*time.Second)
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	registry.URL, registry.Client = strings.TrimSuffix(registry.URL, "/"), &client
	return &schemas{registry, map[uint32]*registered{}, map[uint32]error{}}, nil
}

// of splits a message into its schema and its body.
func (s *schemas) of(ctx context.Context, message []byte) (*registered, []byte, error) {
	if len(message) < 5 || message[0] != 0 {
		return nil, nil, fmt.Errorf("%w: it does not start with a zero byte and an id", errNoSchema)
	}
	id := binary.BigEndian.Uint32(message[1:])
	if err := s.unknown[id]; err != nil {
		return nil, nil, err
	} else if s.byID[id] == nil {
		found, err := s.load(ctx, id)
		if err != nil {
			if err = fmt.Errorf("schema %d: %w", id, err); errors.Is(err, errNoSchema) {
				s.unknown[id] = err
			}
			return nil, nil, err
		}
		s.byID[id] = found
	}
	return s.byID[id], message[5:], nil
}

func (s *schemas) load(ctx context.Context, id uint32) (*registered, error) {
	entry, err := s.get(ctx, fmt.Sprintf("/schemas/ids/%d", id))
	switch kind := cmp.Or(entry.SchemaType, "AVRO"); {
	case entry.ErrorCode == schemaNotFound:
		return nil, errNoSchema
	case err != nil:
		return nil, err
	case kind == "JSON":
		return &registered{}, nil
	case kind != "AVRO":
		return nil, fmt.Errorf("it is of the type %.20q, and only Avro and JSON are read", kind)
	}
	parsed, err := s.parse(ctx, entry, &avro.SchemaCache{}, map[string]bool{})
	if err != nil {
		return nil, err
	}
	return &registered{parsed, avrojson.Columns(parsed)}, nil
}

// parse first puts the types that a schema refers to among the names.
func (s *schemas) parse(ctx context.Context, entry registryEntry, names *avro.SchemaCache, fetched map[string]bool) (avro.Schema, error) {
	for _, reference := range entry.References {
		path := fmt.Sprintf("/subjects/%s/versions/%d", url.PathEscape(reference.Subject), reference.Version)
		if fetched[path] {
			continue
		}
		if fetched[path] = true; len(fetched) > maxReferences {
			return nil, fmt.Errorf("it refers to more than %d others", maxReferences)
		}
		other, err := s.get(ctx, path)
		if err == nil {
			_, err = s.parse(ctx, other, names, fetched)
		}
		if err != nil {
			return nil, err
		}
	}
	return avro.ParseWithCache(entry.Schema, "", names)
}

func (s *schemas) get(ctx context.Context, path string) (registryEntry, error) {
	for attempt := 1; ; attempt++ {
		entry, mayPass, err := s.getOnce(ctx, path)
		if !mayPass || attempt == registryAttempts {
			return entry, err
		}
		time.Sleep(50 * time.Millisecond << attempt)
	}
}

func (s *schemas) getOnce(ctx context.Context, path string) (entry registryEntry, mayPass bool, _ error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.URL+path, nil)
	if err != nil {
		return entry, false, err
	}
	if request.Header.Set("Accept", "application/vnd.schemaregistry.v1+json, application/json"); s.User != "" {
		request.SetBasicAuth(s.User, s.Password)
	}
	reply, err := s.Client.Do(request)
	if err != nil {
		return entry, true, fmt.Errorf("the schema registry: %w", err)
	}
	defer func() { _ = reply.Body.Close() }()
	err = json.NewDecoder(io.LimitReader(reply.Body, maxSchemaBytes)).Decode(&entry)
	if status := reply.StatusCode; status != http.StatusOK {
		return entry, status >= 500 || status == http.StatusTooManyRequests, fmt.Errorf("the schema registry answers %d %s to %s", status, http.StatusText(status), path)
	} else if err != nil {
		return entry, true, fmt.Errorf("the schema registry's answer to %s: %w", path, err)
	}
	return entry, false, nil
}
