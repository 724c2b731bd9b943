package input

import (
	"archive/zip"
	"bufio"
	"compress/bzip2"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

var compressedSuffixes = []string{".gz", ".gzip", ".zst", ".zstd", ".bz2", ".lz4", ".zip"}

var errWorkbook = errors.New("it is an office document, but no .xlsx workbook without a password: save the sheet as .xlsx or CSV")

// decompress goes by the content, whatever the file is called.
func (s *source) decompress(r *bufio.Reader) (*bufio.Reader, error) {
	var plain io.Reader
	var err error
	switch {
	case startsWith(r, "\x1f\x8b"):
		plain, err = gzip.NewReader(r)
	case startsWith(r, "\x28\xb5\x2f\xfd"):
		// Without concurrency the decoder has no goroutine, and needs no Close.
		plain, err = zstd.NewReader(r, zstd.WithDecoderConcurrency(1))
	case startsWith(r, "\x04\x22\x4d\x18"):
		plain = lz4.NewReader(r)
	case isBzip2(r):
		plain = bzip2.NewReader(r)
	case startsWith(r, "PK\x03\x04"):
		plain, err = s.unzip(r)
	case startsWith(r, "\xd0\xcf\x11\xe0"):
		err = errWorkbook
	case startsWith(r, "\xfd7zXZ"):
		err = errors.New("it is compressed with xz: pipe it through xz -d")
	default:
		return r, nil
	}
	return bufio.NewReader(plain), err
}

func isBzip2(r *bufio.Reader) bool {
	if !startsWith(r, "BZh") {
		return false
	}
	head, _ := r.Peek(len("BZh91AY&SY"))
	return strings.HasSuffix(string(head), "1AY&SY")
}

func (s *source) unzip(raw io.Reader) (io.Reader, error) {
	content, err := s.archive(raw)
	if err != nil {
		return nil, err
	}
	archive, err := zip.NewReader(content, content.Size())
	if err != nil {
		return nil, err
	}
	if isWorkbook(archive) {
		if err := s.readSheet(archive, content); err != nil {
			return nil, err
		}
		return s.sheet.csv.reader(), nil
	}
	var files []*zip.File
	for _, file := range archive.File {
		if file.Name == "[Content_Types].xml" || file.Name == "mimetype" {
			return nil, errWorkbook
		}
		if !file.FileInfo().IsDir() && !slices.ContainsFunc(strings.Split(file.Name, "/"), isHidden) {
			files = append(files, file)
		}
	}
	if len(files) != 1 {
		return nil, fmt.Errorf("the ZIP archive holds %d files, not one: unpack it, and name the directory", len(files))
	}
	return files[0].Open()
}
