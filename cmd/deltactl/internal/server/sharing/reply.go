package sharing

import (
	"bufio"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"strconv"
	"time"

	"github.com/delta/delta/cmd/deltactl/internal/server/signing"
	"github.com/delta/delta/internal/table/meta"
)

const (
	versionHeader = "Delta-Table-Version"
	// bufferBytes is also how much of a reply may be ready when a failure still gets a status of its own.
	bufferBytes = 64 << 10
)

// reply streams lines of JSON.
type reply struct {
	*request
	format format
	lines  *json.Encoder
	// definition is that of the version whose files are being sent.
	definition *meta.Table
	// links, if not nil, gives a file the same URL each time.
	links       map[string]signing.Link
	firstExpiry time.Time
	hasBegun    bool
}

// stream sends the protocol of a table, and then whatever body does.
func (r *request) stream(table *meta.Table, version int64, body func(*reply) error) (err error) {
	client, out := capabilitiesOf(r.R), &reply{request: r}
	if out.format, err = client.formatFor(table); err != nil {
		return err
	}
	granted, marksEnd := "responseformat="+string(out.format), client.has("includeendstreamaction", "true")
	if marksEnd {
		granted += ";includeendstreamaction=true"
	}
	r.W.Header().Set(capabilitiesHeader, granted)
	r.W.Header().Set("Content-Type", "application/x-ndjson; charset=utf-8")
	r.setVersion(version)
	buffer := bufio.NewWriterSize(out, bufferBytes)
	out.lines = json.NewEncoder(buffer)
	out.lines.SetEscapeHTML(false)
	if err = out.sendProtocol(table); err == nil {
		err = body(out)
	}
	if err == nil && marksEnd {
		err = out.sendEnd()
	}
	if err != nil {
		out.spoil()
		return err
	}
	return buffer.Flush()
}

func (r *request) setVersion(version int64) {
	r.W.Header().Set(versionHeader, strconv.FormatInt(version, 10))
	r.Audit = append(r.Audit, slog.Int64("version", version))
}

func (out *reply) Write(p []byte) (int, error) {
	out.hasBegun = true
	return out.W.Write(p)
}

// spoil adds a line that no client can parse. The server also breaks the connection, but a proxy may hide that.
func (out *reply) spoil() {
	if out.hasBegun {
		_, _ = io.WriteString(out.W, "\nthe reply has failed, and is incomplete\n")
		_ = http.NewResponseController(out.W).Flush()
	}
}

// object is one in JSON.
type object = map[string]any

func (out *reply) sendProtocol(table *meta.Table) error {
	if out.format == parquetFormat {
		return out.lines.Encode(object{"protocol": object{"minReaderVersion": 1}})
	}
	return out.lines.Encode(object{"protocol": object{"deltaProtocol": sharedProtocol(table)}})
}

func (out *reply) sendMetadata(table *meta.Table, version int64) error {
	out.definition = table
	m := sharedMetadata(table, out.format)
	if out.format == deltaFormat {
		return out.lines.Encode(object{"metaData": object{"version": version, "deltaMetadata": m}})
	}
	fields := object{
		"version": version, "id": m.ID, "format": object{"provider": m.Format.Provider}, "schemaString": m.SchemaString,
		"partitionColumns": append([]string{}, m.PartitionColumns...), "configuration": m.Configuration,
	}
	if m.Name != "" {
		fields["name"] = m.Name
	}
	if m.Description != "" {
		fields["description"] = m.Description
	}
	return out.lines.Encode(object{"metaData": fields})
}

func (out *reply) sendEnd() error {
	end := object{}
	if !out.firstExpiry.IsZero() {
		end["minUrlExpirationTimestamp"] = out.firstExpiry.UnixMilli()
	}
	return out.lines.Encode(object{"endStreamAction": end})
}
