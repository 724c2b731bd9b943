// Package output prints rows and results in the formats of the command line.
// Numbers keep every digit, and no value can drive a terminal.
package output

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"strings"
)

// Format is a way of printing.
type Format string

// The formats. Arrow is an IPC stream.
const (
	Table   Format = "table"
	JSON    Format = "json"
	JSONL   Format = "jsonl"
	CSV     Format = "csv"
	Parquet Format = "parquet"
	Arrow   Format = "arrow"
	XLSX    Format = "xlsx"
)

var formatsByExtension = map[string]Format{
	".txt": Table, ".json": JSON, ".jsonl": JSONL, ".ndjson": JSONL,
	".csv": CSV, ".parquet": Parquet, ".arrow": Arrow, ".arrows": Arrow, ".xlsx": XLSX,
}

// ParseFormat reads the name of a format.
func ParseFormat(name string) (Format, error) {
	switch format := Format(strings.ToLower(name)); format {
	case Table, JSON, JSONL, CSV, Parquet, Arrow, XLSX:
		return format, nil
	}
	return "", fmt.Errorf("unknown format %q: use table, json, jsonl, csv, parquet, arrow or xlsx", name)
}

// FormatOf returns the format that a file's name implies.
func FormatOf(path string) (Format, bool) {
	format, ok := formatsByExtension[strings.ToLower(filepath.Ext(path))]
	return format, ok
}

// IsJSON reports whether f is JSON or JSON Lines.
func (f Format) IsJSON() bool { return f == JSON || f == JSONL }

// IsBinary reports whether f is unfit for a terminal.
func (f Format) IsBinary() bool { return f == Parquet || f == Arrow || f == XLSX }

// Object prints one value: indented as JSON, on one line as JSON Lines.
func Object(w io.Writer, format Format, v any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	if format == JSON {
		encoder.SetIndent("", "  ")
	}
	return encoder.Encode(v)
}

func marshal(v any) ([]byte, error) {
	var line bytes.Buffer
	err := Object(&line, JSONL, v)
	return bytes.TrimSuffix(line.Bytes(), []byte("\n")), err
}

// Size returns a number of bytes as people read it, such as "1.5 MiB".
func Size(bytes int64) string {
	if bytes < 1024 {
		return fmt.Sprintf("%d B", bytes)
	}
	size, units := float64(bytes)/1024, "KMGTPE"
	for size >= 1023.95 {
		size, units = size/1024, units[1:]
	}
	return fmt.Sprintf("%.1f %ciB", size, units[0])
}

// Count returns a number with its noun, such as "1 row" or "2 rows".
func Count(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
