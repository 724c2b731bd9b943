// Package cases loads conformance cases and judges answers to them. It shares
// no code with the engine, so that one fault cannot be on both sides.
package cases

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// The kinds of refusal that a case may expect.
const (
	NoTable            = "no-table"
	MissingVersion     = "missing-version"
	CorruptLog         = "corrupt-log"
	UnsupportedFeature = "unsupported-feature"
	MissingData        = "missing-data"
)

// Case is one question to a table, and its answer.
type Case struct {
	Name string `json:"-"`
	// Table and Expect.Data are paths that can be opened.
	Table string
	// Version is nil for the latest.
	Version  *int64
	Changes  *struct{ From, To int64 }
	Features []string
	Expect   Expect
}

// Expect is an answer. Its parts that are not set are not checked.
type Expect struct {
	Error                string
	Version, Files, Rows *int64
	PathsSHA256          string `json:"paths_sha256"`
	MinReaderVersion     int    `json:"min_reader_version"`
	MinWriterVersion     int    `json:"min_writer_version"`
	Properties           map[string]string
	// Data is a Parquet file, or a directory of them.
	Data string
}

// Load returns the cases that a directory's cases.jsonl lists, or else those in
// the layout of Delta Acceptance Testing beneath it.
func Load(dir string) (cases []Case, err error) {
	list, err := os.ReadFile(filepath.Join(dir, "cases.jsonl"))
	if errors.Is(err, fs.ErrNotExist) {
		cases, err = loadDAT(dir)
	} else if err == nil {
		cases, err = parseList(dir, list)
	}
	if err == nil && len(cases) == 0 {
		err = fmt.Errorf("%s holds no case: neither lines in cases.jsonl nor a %s", dir, datMarker)
	}
	return cases, err
}

func parseList(dir string, list []byte) (cases []Case, err error) {
	for i, line := range bytes.Split(list, []byte{'\n'}) {
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		var c Case
		if err = json.Unmarshal(line, &c); err == nil {
			err = c.validate()
		}
		if err != nil {
			return nil, fmt.Errorf("cases.jsonl, line %d: %w", i+1, err)
		}
		c.Name, c.Table = c.Table+" "+c.question(), filepath.Join(dir, c.Table)
		if c.Expect.Data != "" {
			c.Expect.Data = filepath.Join(dir, c.Expect.Data)
		}
		cases = append(cases, c)
	}
	return cases, nil
}

// validate refuses a case that any answer would pass.
func (c Case) validate() error {
	switch e := c.Expect; {
	case c.Table == "":
		return errors.New("the case names no table")
	case e.Error == "" && e.Data == "" && (e.Rows != nil || c.Changes != nil):
		return errors.New("the case expects rows, and names no data")
	case e.Error == "" && e.Data == "" && e.PathsSHA256 == "":
		return errors.New("the case expects none of error, data and paths_sha256")
	}
	return nil
}

func (c Case) question() string {
	switch {
	case c.Changes != nil:
		return fmt.Sprintf("changes %d-%d", c.Changes.From, c.Changes.To)
	case c.Version != nil:
		return fmt.Sprintf("v%d", *c.Version)
	}
	return "latest"
}

// CheckFiles judges a snapshot's version, count of files and their paths.
func (e Expect) CheckFiles(version, files int64, paths []string) error {
	digest := fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(slices.Sorted(slices.Values(paths)), "\n"))))
	switch {
	case e.Version != nil && version != *e.Version:
		return fmt.Errorf("the version is %d, want %d", version, *e.Version)
	case files != int64(len(paths)):
		return fmt.Errorf("%d files are counted, and %d are listed", files, len(paths))
	case e.Files != nil && files != *e.Files:
		return fmt.Errorf("there are %d files, want %d", files, *e.Files)
	case e.PathsSHA256 != "" && digest != e.PathsSHA256:
		return fmt.Errorf("the paths have SHA-256 %s, want %s", digest, e.PathsSHA256)
	}
	return nil
}
