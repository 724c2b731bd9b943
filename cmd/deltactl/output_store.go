package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/delta/delta/cmd/deltactl/internal/input"
	"github.com/delta/delta/internal/log/logfile"
	"github.com/delta/delta/internal/storeio"
	"github.com/delta/delta/logstore"
)

// storedFile is a file to be written in a store.
type storedFile struct {
	ctx      context.Context
	store    logstore.Store
	key, url string
}

// locateOutput is checkOutputPath for a URL.
func (a *app) locateOutput(ctx context.Context, flag, url string, inputs []string) (*storedFile, error) {
	store, key, err := a.places.Locate(url)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	if key == "" || strings.HasSuffix(url, "/") {
		return nil, usagef("%s %s names no file", flag, url)
	}
	_, err = store.Stat(ctx, key)
	// One who may only write cannot tell.
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	exists := err == nil
	for dir := key; dir != "."; {
		dir = path.Dir(dir)
		if isTablesOwn(strings.TrimPrefix(key, dir+"/"), exists) && holdsLog(ctx, store, dir) {
			return nil, usagef("%s %s would replace or add to the files of the table at %s/%s", flag, url, store.URL(), dir)
		}
	}
	id, _ := input.Identity(url)
	if exists && slices.ContainsFunc(a.expandQuietly(ctx, inputs), func(file string) bool {
		other, _ := input.Identity(file)
		return other == id
	}) {
		return nil, usagef("%s names the input itself", flag)
	}
	return &storedFile{ctx, store, key, url}, nil
}

func holdsLog(ctx context.Context, store logstore.Store, dir string) bool {
	for _, err := range store.List(ctx, logstore.ListOptions{Dir: path.Join(dir, logfile.Dir)}) {
		return !errors.Is(err, fs.ErrPermission)
	}
	return false
}

func (f *storedFile) blame(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("write %s: %w", f.url, err)
}

// append writes the file again, as a store cannot add to one.
func (f *storedFile) append(text []byte) error {
	var content io.Reader = bytes.NewReader(text)
	if old, err := f.store.Get(f.ctx, f.key, 0, -1); err == nil {
		defer func() { _ = old.Close() }()
		content = io.MultiReader(old, content)
	} else if !errors.Is(err, fs.ErrNotExist) {
		return f.blame(err)
	}
	return f.blame(f.store.Put(f.ctx, f.key, content))
}

// upload replaces a storedFile, whole or not at all.
type upload struct {
	*storeio.Upload
	file *storedFile
}

func (f *storedFile) replace() *upload { return &upload{storeio.NewUpload(f.ctx, f.store, f.key), f} }

func (u *upload) Write(p []byte) (int, error) {
	n, err := u.Upload.Write(p)
	return n, u.file.blame(err)
}

func (u *upload) Commit() error { return u.file.blame(u.Close()) }

func (u *upload) Discard() { u.Abort() }
