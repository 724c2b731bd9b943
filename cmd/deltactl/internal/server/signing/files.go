package signing

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"regexp"
	"strconv"
	"time"

	"github.com/delta/delta/cmd/deltactl/internal/server/door"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/logstore"
)

//go:embed openapi.json
var openAPI []byte

// Door serves the server's own URLs.
func (s *Signer) Door() door.Door {
	return door.Door{OpenAPI: openAPI, Routes: []door.Route{{Pattern: "GET /files/{ticket}", IsPublic: true, Handle: s.serve}}}
}

func (s *Signer) serve(c *door.Call) error {
	t, isGenuine := s.open(c.R.PathValue("ticket"))
	if !isGenuine {
		return door.Errorf(http.StatusForbidden, "this server has not signed the URL, or has been restarted since: query the table again")
	}
	if c.Table = t.table; !time.Now().Before(t.expires) {
		return door.Errorf(http.StatusForbidden, "the URL has expired: query the table again")
	}
	table, err := s.lake.Use(c.R.Context(), t.table)
	if err != nil {
		return err
	}
	defer table.Release()
	log := table.Engine().Log()
	if err := t.requireItsTable(c.R.Context(), log); err != nil {
		return err
	}
	// The file may have become a link since it was signed for.
	store, name, err := log.Locate(c.R.Context(), t.logPath)
	if err == nil {
		err = send(c, store, name)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return door.Errorf(http.StatusNotFound, "the file has been deleted, as by a vacuum")
	}
	return err
}

// requireItsTable spares most of a file's ranges a look at the log, but refuses none on the word of a cache.
func (t ticket) requireItsTable(ctx context.Context, log *state.Log) error {
	if head, err := log.Recent(ctx); err != nil || head.Exists() && markOf(head.Metadata.ID) == t.mark {
		return err
	}
	latest, err := log.Latest(ctx)
	if err == nil && markOf(latest.Metadata.ID) != t.mark {
		return door.Errorf(http.StatusNotFound, "the table has been replaced: query it again")
	}
	return err
}

func send(c *door.Call, store logstore.Store, name string) error {
	file, err := store.Stat(c.R.Context(), name)
	if err != nil {
		return err
	}
	header, status := c.W.Header(), http.StatusOK
	start, end, isPart := rangeOf(c.R.Header.Get("Range"), file.Size)
	if isPart && start >= end {
		header.Set("Content-Range", fmt.Sprintf("bytes */%d", file.Size))
		return door.Errorf(http.StatusRequestedRangeNotSatisfiable, "the range holds none of the file's %d bytes", file.Size)
	}
	var content io.ReadCloser
	if c.R.Method != http.MethodHead && start < end {
		if content, err = store.Get(c.R.Context(), name, start, end-start); err != nil {
			return err
		}
		defer func() { _ = content.Close() }()
	}
	if isPart {
		status = http.StatusPartialContent
		header.Set("Content-Range", fmt.Sprintf("bytes %d-%d/%d", start, end-1, file.Size))
	}
	header.Set("Accept-Ranges", "bytes")
	header.Set("Content-Type", "application/octet-stream")
	header.Set("Content-Length", strconv.FormatInt(end-start, 10))
	if c.W.WriteHeader(status); content != nil {
		_, err = io.CopyN(c.W, content, end-start)
	}
	return err
}

var oneRange = regexp.MustCompile(`^bytes=(\d*)-(\d*)$`)

// rangeOf gives the whole file for anything but one range, as HTTP allows.
// http.ServeContent would not tell the store where a range ends, nor us that a read has failed.
func rangeOf(header string, size int64) (start, end int64, isPart bool) {
	match := oneRange.FindStringSubmatch(header)
	if match == nil || match[1]+match[2] == "" {
		return 0, size, false
	}
	// A number that is too large becomes the largest.
	first, _ := strconv.ParseInt(match[1], 10, 64)
	last, _ := strconv.ParseInt(match[2], 10, 64)
	switch {
	case match[1] == "":
		return max(size-last, 0), size, true
	case match[2] == "":
		return first, size, true
	}
	return first, min(last, size-1) + 1, true
}
