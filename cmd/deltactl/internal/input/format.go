package input

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
)

// Format is a kind of input file. The zero Format means that it is detected.
type Format string

// The formats. JSON covers JSON Lines too, which says that a lone object is a row. Arrow covers both IPC forms.
const (
	CSV       Format = "csv"
	TSV       Format = "tsv"
	JSON      Format = "json"
	JSONLines Format = "jsonl"
	Parquet   Format = "parquet"
	Arrow     Format = "arrow"
	// XLSX becomes CSV once its sheet has been read.
	XLSX Format = "xlsx"

	deltaTable Format = "delta"
)

// formats is keyed by the names that flags and file extensions use.
var formats = map[string]Format{
	"csv": CSV, "tsv": TSV, "tab": TSV,
	"json": JSON, "jsonl": JSONLines, "ndjson": JSONLines,
	"parquet": Parquet, "pq": Parquet,
	"arrow": Arrow, "arrows": Arrow, "feather": Arrow, "ipc": Arrow,
	"xlsx": XLSX, "xlsm": XLSX,
}

const (
	parquetMagic     = "PAR1\x15"
	arrowFileMagic   = "ARROW1\x00\x00"
	arrowStreamMagic = "\xff\xff\xff\xff"
)

// ParseFormat reads the name of a format. The empty name means detection.
func ParseFormat(name string) (Format, error) {
	format, ok := formats[strings.ToLower(name)]
	if !ok && name != "" {
		return "", fmt.Errorf("unknown input format %q: use csv, tsv, json, jsonl, parquet, arrow or xlsx", name)
	}
	return format, nil
}

func (f Format) isJSON() bool { return f == JSON || f == JSONLines }
func (f Format) isText() bool { return f != Parquet && f != Arrow && f != deltaTable }

// startsWith waits for no byte after the first that differs, as a stream may
// pause after a short record.
func startsWith(r *bufio.Reader, magic string) bool {
	for n := 1; n <= len(magic); n++ {
		if head, _ := r.Peek(n); string(head) != magic[:n] {
			return false
		}
	}
	return true
}

// extension returns that of a file's name, less any for compression.
func extension(name string) string {
	name = strings.ToLower(name)
	for _, suffix := range compressedSuffixes {
		name = strings.TrimSuffix(name, suffix)
	}
	return strings.TrimPrefix(filepath.Ext(name), ".")
}

// isDataName reports whether a file in a directory is taken for input.
func isDataName(name string) bool {
	return formats[extension(name)] != "" || strings.HasPrefix(name, "part-") || strings.EqualFold(filepath.Ext(name), ".zip")
}

// detect sets the format, if it is not given: by magic bytes, then the
// extension, then the look of the text.
func (s *source) detect() error {
	if s.format == deltaTable || s.body != nil {
		return nil
	}
	r, err := s.stream()
	switch {
	case err != nil:
		return err
	case s.format != "":
	case startsWith(r, parquetMagic):
		s.format = Parquet
	case startsWith(r, arrowFileMagic), startsWith(r, arrowStreamMagic):
		s.format = Arrow
	default:
		s.format = formats[extension(s.name)]
	}
	if s.format == XLSX {
		return errors.New("it is no .xlsx workbook: rename it, or give its --input-format")
	} else if s.format != "" {
		return nil
	}
	switch line := firstLine(bufio.NewReader(decodeText(r, s.dialect.encoding))); {
	case bytes.IndexByte(line, 0) >= 0:
		return errors.New("it is not CSV, TSV, JSON, Parquet, Arrow or .xlsx, plain or compressed; if it is UTF-16, give --encoding utf-16le or utf-16be")
	case bytes.HasPrefix(line, []byte("{")), bytes.HasPrefix(line, []byte("[")):
		s.format = JSON
	default:
		s.format = CSV
	}
	return nil
}

// firstLine returns the start of the first line that is not blank.
func firstLine(r *bufio.Reader) []byte {
	for {
		line, err := r.ReadSlice('\n')
		if line = bytes.TrimSpace(line); len(line) > 0 || err != nil {
			return line
		}
	}
}
