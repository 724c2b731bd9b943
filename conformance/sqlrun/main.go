// Sqlrun answers queries for the tests that compare our SQL with Spark's, so that they need only one process.
// It reads one request a line and prints one response a line, both as JSON.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log"
	"os"
	"time"

	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/deltalog/query"
)

// patience is far more than any query on the tests' small tables takes.
const patience = 30 * time.Second

type request struct {
	SQL         string            `json:"sql"`
	Tables      map[string]string `json:"tables"`
	MemoryBytes int64             `json:"memoryBytes"`
}

type response struct {
	Types []any `json:"types,omitempty"`
	// Rows is an Arrow stream.
	Rows  []byte `json:"rows,omitempty"`
	Error string `json:"error,omitempty"`
}

func main() {
	log.SetFlags(0)
	if err := serve(json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)); !errors.Is(err, io.EOF) {
		log.Fatal(err)
	}
}

func serve(in *json.Decoder, out *json.Encoder) error {
	for {
		var asked request
		if err := in.Decode(&asked); err != nil {
			return err
		}
		// A query that hangs may not heed its context either.
		watchdog := time.AfterFunc(patience, func() { log.Fatalf("no answer within %s", patience) })
		answered, err := answer(context.Background(), asked)
		watchdog.Stop()
		if err != nil {
			answered = response{Error: err.Error()}
		}
		if err := out.Encode(answered); err != nil {
			return err
		}
	}
}

func answer(ctx context.Context, asked request) (response, error) {
	scanner, err := query.Run(ctx, asked.SQL, &query.Options{Tables: asked.Tables, MemoryBytes: asked.MemoryBytes})
	if err != nil {
		return response{}, err
	}
	defer scanner.Release()
	var rows bytes.Buffer
	writer := ipc.NewWriter(&rows, ipc.WithSchema(scanner.Schema()))
	for scanner.Next() {
		if err := writer.Write(scanner.RecordBatch()); err != nil {
			return response{}, errors.Join(errors.New("internal error: a batch does not fit its schema"), err)
		}
	}
	err = errors.Join(scanner.Err(), writer.Close())
	answered := response{Rows: rows.Bytes()}
	for _, column := range scanner.Columns() {
		answered.Types = append(answered.Types, described(column.Type))
	}
	return answered, err
}

// described has the form of a type's own JSON. That refuses a struct with two fields of one name, which only a table cannot have.
func described(t schema.Type) any {
	switch t.Kind {
	case schema.Array:
		return map[string]any{"type": "array", "elementType": described(*t.Elem)}
	case schema.Map:
		return map[string]any{"type": "map", "keyType": described(*t.Key), "valueType": described(*t.Elem)}
	case schema.Struct:
		fields := make([]any, len(t.Fields))
		for i, f := range t.Fields {
			fields[i] = map[string]any{"name": f.Name, "type": described(f.Type)}
		}
		return map[string]any{"type": "struct", "fields": fields}
	}
	return t
}
