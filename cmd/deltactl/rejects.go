package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"unicode/utf8"

	"github.com/delta/delta/cmd/deltactl/internal/input"
	"github.com/delta/delta/cmd/deltactl/internal/output"
	"github.com/delta/delta/internal/base/fileperm"
)

// rejectsFile keeps bad rows as JSON Lines. It is only ever added to.
type rejectsFile struct {
	file    *os.File
	regular bool
	// stored takes the place of file in a store.
	stored *storedFile
}

type rejectLine struct {
	Record int64  `json:"record"`
	Line   int    `json:"line,omitempty"`
	Reason string `json:"reason"`
	Raw    string `json:"raw"`
	File   string `json:"file"`
	// RawBase64 is for bytes that a JSON string cannot hold.
	RawBase64 []byte `json:"rawBase64,omitempty"`
}

// openRejects keeps the file as private as the inputs and the table.
func (a *app) openRejects(ctx context.Context, path string, inputs []string, ofTable fileperm.Limit) (*rejectsFile, error) {
	path, err := a.places.LocalPath(path)
	if err != nil {
		return nil, err
	}
	if input.IsURL(path) {
		stored, err := a.locateOutput(ctx, "--rejects", path, inputs)
		return &rejectsFile{stored: stored}, err
	}
	if err := a.checkOutputPath(ctx, "--rejects", path, inputs); err != nil {
		return nil, err
	}
	ofInput, err := a.limitOfInput(ctx, inputs)
	if err != nil {
		return nil, err
	}
	old, err := os.Stat(path)
	r := &rejectsFile{regular: err != nil || old.Mode().IsRegular()}
	mode := os.O_WRONLY
	if r.regular {
		mode = os.O_RDWR
	}
	if r.file, err = ofInput.And(ofTable).OpenFile(path, mode|os.O_CREATE|os.O_APPEND); err != nil {
		return nil, fmt.Errorf("--rejects: %w", err)
	}
	// The new name must outlast a crash too. Not every system can sync a directory.
	if dir, err := os.Open(filepath.Dir(path)); err == nil {
		_, _ = dir.Sync(), dir.Close()
	}
	return r, nil
}

// keep returns once the rejects are on disk, so that a commit may count them.
func (r *rejectsFile) keep(rejects []input.Reject) error {
	var text bytes.Buffer
	if r.regular && r.endsInMidLine() {
		text.WriteByte('\n')
	}
	for _, reject := range rejects {
		line := rejectLine{File: reject.File, Record: reject.Record, Line: reject.Line, Reason: reject.Reason.Error(), Raw: reject.Text}
		if !utf8.ValidString(reject.Text) {
			line.RawBase64 = []byte(reject.Text)
		}
		if err := output.Object(&text, output.JSONL, line); err != nil {
			return err
		}
	}
	if r.stored != nil {
		return r.stored.append(text.Bytes())
	}
	_, err := r.file.Write(text.Bytes())
	if err == nil && r.regular {
		err = r.file.Sync()
	}
	return err
}

// endsInMidLine is true after a writer was killed at its work.
func (r *rejectsFile) endsInMidLine() bool {
	info, err := r.file.Stat()
	if err != nil || info.Size() == 0 {
		return false
	}
	var last [1]byte
	_, err = r.file.ReadAt(last[:], info.Size()-1)
	return err == nil && last[0] != '\n'
}

func (r *rejectsFile) close() {
	if r.file != nil {
		_ = r.file.Close()
	}
}
