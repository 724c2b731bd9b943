package ingestion

import (
	"mime"
	"net/http"
	"net/url"
	"reflect"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/delta/delta/cmd/deltactl/internal/input"
)

const (
	// appPrefix keeps clients from the ids of the engine, of Kafka's offsets and of other writers.
	appPrefix      = "http:"
	maxAppBytes    = 200
	maxFooterLines = 1000
)

var formats = map[string]input.Format{
	"application/x-ndjson":                input.JSONLines,
	"application/jsonl":                   input.JSONLines,
	"application/json":                    input.JSON,
	"text/csv":                            input.CSV,
	"text/tab-separated-values":           input.TSV,
	"application/vnd.apache.arrow.stream": input.Arrow,
}

// request is some rows, and what their sender says of them.
type request struct {
	format  input.Format
	dialect input.Dialect
	// hasDialect says that it is not the default one.
	hasDialect  bool
	compression string
	allowEmpty  bool
	// app is as the table stores it. It is empty for rows without a batch id.
	app          string
	batch, after int64
	body         []byte
}

func parseRequest(from *http.Request) (*request, error) {
	r := &request{}
	if err := r.parseHeaders(from.Header); err != nil {
		return nil, err
	}
	query, err := url.ParseQuery(from.URL.RawQuery)
	if err != nil {
		return nil, badRequest.errorf("the query cannot be read: %v", err)
	}
	for name, values := range query {
		if err := r.parseParameter(name, values); err != nil {
			return nil, err
		}
	}
	r.hasDialect = !reflect.ValueOf(&r.dialect).Elem().IsZero()
	if err := r.dialect.Check(); err != nil {
		return nil, badRequest.errorf("%v", err)
	}
	if query.Has("app-id") || query.Has("batch-id") || query.Has("after") {
		return r, r.parseID(query)
	}
	return r, nil
}

func (r *request) parseHeaders(header http.Header) error {
	mediaType, parameters, err := mime.ParseMediaType(header.Get("Content-Type"))
	if r.format = formats[mediaType]; err != nil || r.format == "" {
		return badMediaType.errorf("the Content-Type must be application/x-ndjson, application/json, text/csv, text/tab-separated-values or application/vnd.apache.arrow.stream")
	}
	if charset := parameters["charset"]; !strings.EqualFold(charset, "utf-8") {
		r.dialect.Encoding = charset
	}
	switch coding := strings.ToLower(strings.Join(header.Values("Content-Encoding"), ",")); coding {
	case "", "identity":
	case "gzip", "zstd":
		r.compression = coding
	default:
		return badMediaType.errorf("the Content-Encoding %.64q is not gzip or zstd", coding)
	}
	return nil
}

// parseParameter takes flags of deltactl append by their names. It refuses others, as a misspelt id would make a retry double the rows.
func (r *request) parseParameter(name string, values []string) (err error) {
	if len(values) > 1 && name != "null" {
		return badRequest.errorf("the parameter %.64q is given twice", name)
	}
	switch d, value := &r.dialect, values[0]; name {
	case "app-id", "batch-id", "after":
	case "allow-empty":
		r.allowEmpty, err = strconv.ParseBool(value)
	case "null":
		d.Nulls = values
	case "delimiter":
		d.Delimiter = value
	case "escape":
		d.Escape = value
	case "header":
		d.Header = strings.Split(value, ",")
	case "decimal-mark":
		d.DecimalMark = value
	case "date-order":
		d.DateOrder = value
	case "epoch":
		d.Epoch = value
	case "time-as":
		d.TimeAs = value
	case "duration-as":
		d.DurationAs = value
	case "century-from":
		d.CenturyFrom, err = strconv.Atoi(value)
	case "skip-lines":
		d.SkipLines = new(0)
		*d.SkipLines, err = strconv.Atoi(value)
	case "skip-footer":
		d.SkipFooter = new(0)
		if *d.SkipFooter, err = strconv.Atoi(value); *d.SkipFooter > maxFooterLines {
			err = strconv.ErrRange
		}
	case "truncate-times":
		d.TruncateTimes, err = strconv.ParseBool(value)
	case "quoted-newlines":
		d.QuotedNewlines, err = strconv.ParseBool(value)
	case "no-quotes":
		d.NoQuotes, err = strconv.ParseBool(value)
	case "keep-blank-rows":
		d.KeepBlankRows, err = strconv.ParseBool(value)
	default:
		return badRequest.errorf("there is no parameter %.64q", name)
	}
	if err != nil {
		return badRequest.errorf("%.64q is no value for %s", values[0], name)
	}
	return nil
}

func (r *request) parseID(query url.Values) (err error) {
	if r.app, err = storedApp(query.Get("app-id")); err != nil {
		return err
	}
	if r.batch, err = strconv.ParseInt(query.Get("batch-id"), 10, 64); err != nil || r.batch < 1 {
		return badRequest.errorf("app-id needs a batch-id, which is a whole number from 1")
	}
	if r.after = r.batch - 1; query.Has("after") {
		if r.after, err = strconv.ParseInt(query.Get("after"), 10, 64); err != nil || r.after < 0 || r.after >= r.batch {
			return badRequest.errorf("after must be a whole number from 0, and less than batch-id")
		}
	}
	return nil
}

func storedApp(id string) (string, error) {
	if id == "" || len(id) > maxAppBytes || !utf8.ValidString(id) || strings.ContainsFunc(id, unicode.IsControl) {
		return "", badRequest.errorf("an app-id is needed, of 1 to %d bytes of UTF-8 without control characters", maxAppBytes)
	}
	return appPrefix + id, nil
}
