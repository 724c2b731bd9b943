package input

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
)

// Format is a kind of input file. The zero Format means that it is detected.
type Format string

// The formats. JSON covers JSON Lines and arrays, and Arrow both IPC forms.
const (
	CSV     Format = "csv"
	TSV     Format = "tsv"
	JSON    Format = "json"
	Parquet Format = "parquet"
	Arrow   Format = "arrow"
)

// formats is keyed by the names that flags and file extensions use.
var formats = map[string]Format{
	"csv": CSV, "tsv": TSV, "tab": TSV,
	"json": JSON, "jsonl": JSON, "ndjson": JSON,
	"parquet": Parquet, "pq": Parquet,
	"arrow": Arrow, "arrows": Arrow, "feather": Arrow, "ipc": Arrow,
}

const (
	gzipMagic        = "\x1f\x8b"
	zstdMagic        = "\x28\xb5\x2f\xfd"
	parquetMagic     = "PAR1\x15"
	arrowFileMagic   = "ARROW1\x00\x00"
	arrowStreamMagic = "\xff\xff\xff\xff"
	utf8Mark         = "\xef\xbb\xbf"
)

// ParseFormat reads the name of a format. The empty name means detection.
func ParseFormat(name string) (Format, error) {
	format, ok := formats[strings.ToLower(name)]
	if !ok && name != "" {
		return "", fmt.Errorf("unknown input format %q: use csv, tsv, json, jsonl, parquet or arrow", name)
	}
	return format, nil
}

func (f Format) isText() bool { return f != Parquet && f != Arrow }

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

// decompress goes by the content, whatever the file is called.
func decompress(r *bufio.Reader) (*bufio.Reader, error) {
	var plain io.Reader
	var err error
	switch {
	case startsWith(r, gzipMagic):
		plain, err = gzip.NewReader(r)
	case startsWith(r, zstdMagic):
		// Without concurrency the decoder has no goroutine, and needs no Close.
		plain, err = zstd.NewReader(r, zstd.WithDecoderConcurrency(1))
	default:
		return r, nil
	}
	return bufio.NewReader(plain), err
}

// decodeText returns UTF-8 without a byte order mark.
func decodeText(r *bufio.Reader) *bufio.Reader {
	switch {
	case startsWith(r, utf8Mark):
		_, _ = r.Discard(len(utf8Mark))
	case startsWith(r, "\xff\xfe"), startsWith(r, "\xfe\xff"):
		return bufio.NewReader(unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM).NewDecoder().Reader(r))
	}
	return r
}

// detect goes by magic bytes, then the extension, then the look of the text.
func detect(name string, r *bufio.Reader) (Format, error) {
	switch {
	case startsWith(r, parquetMagic):
		return Parquet, nil
	case startsWith(r, arrowFileMagic), startsWith(r, arrowStreamMagic):
		return Arrow, nil
	}
	name = strings.ToLower(name)
	for _, suffix := range []string{".gz", ".gzip", ".zst", ".zstd"} {
		name = strings.TrimSuffix(name, suffix)
	}
	if format, ok := formats[strings.TrimPrefix(filepath.Ext(name), ".")]; ok {
		return format, nil
	}
	line := firstLine(decodeText(r))
	switch {
	case bytes.IndexByte(line, 0) >= 0:
		return "", errors.New("it is not CSV, TSV, JSON, Parquet or Arrow, plain or compressed with gzip or zstd")
	case bytes.HasPrefix(line, []byte("{")), bytes.HasPrefix(line, []byte("[")):
		return JSON, nil
	case bytes.Count(line, []byte("\t")) > bytes.Count(line, []byte(",")):
		return TSV, nil
	}
	return CSV, nil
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
