package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"net"
	"net/http"

	"github.com/delta/delta/logstore"
	"github.com/delta/delta/logstore/internal/storepath"
)

// realProgress is what earns a download the whole limit again. With any less, a
// store that stalls after a few bytes each time would be waited for without end.
const realProgress = 1 << 20

// Reply is the start of a download.
type Reply struct {
	Body io.ReadCloser
	// Version tells this content from any other of the same name; "" if unknown.
	Version string
	// ContentRange is the header of that name.
	ContentRange string
}

// Fetch requests count bytes from offset, or all the rest if count is 0.
type Fetch func(ctx context.Context, offset, count int64) (Reply, error)

// Range returns the Range header for the arguments of a Fetch; "" for a whole file.
func Range(offset, count int64) string {
	switch {
	case count > 0:
		return fmt.Sprintf("bytes=%d-%d", offset, offset+count-1)
	case offset > 0:
		return fmt.Sprintf("bytes=%d-", offset)
	}
	return ""
}

// Get keeps the contract of Store.Get, with a body that carries on where a
// broken or stalled connection left it.
func (l *Link) Get(ctx context.Context, store logstore.Store, name string, offset, length int64, fetch Fetch) (io.ReadCloser, error) {
	if err := storepath.Check(name); err != nil {
		return nil, err
	}
	if offset < 0 {
		return nil, fmt.Errorf("read %s at offset %d: %w", name, offset, fs.ErrInvalid)
	}
	if length != 0 { // HTTP has no empty range
		d := &download{call: l.Begin("read", store.URL()+"/"+name), fetch: fetch, start: offset, offset: offset, limitFrom: offset, wantedEnd: -1}
		if length > 0 && length <= math.MaxInt64-offset {
			d.wantedEnd = offset + length
		}
		d.ctx, d.cancel = context.WithCancel(ctx)
		err := d.call.repeat(d.ctx, d.request)
		if err == nil {
			return d, nil
		}
		d.cancel()
		if StatusOf(err) != http.StatusRequestedRangeNotSatisfiable {
			return nil, Fail("read", store, name, err)
		}
	}
	// There is nothing to read, but the name may be missing or a directory's.
	if _, err := store.Stat(ctx, name); err != nil {
		return nil, err
	}
	return http.NoBody, nil
}

type download struct {
	ctx context.Context
	// cancel keeps a closed body from passing for a broken one, and being resumed.
	cancel context.CancelFunc
	call   *Call
	fetch  Fetch

	start, offset int64 // of the first byte, and of the next
	limitFrom     int64 // the offset since which the limit counts
	wantedEnd     int64 // -1 for the end of the file
	end           int64 // wantedEnd, or less once the file's size is known
	// endIsExact says that the file is known to reach end.
	endIsExact bool
	reply      Reply
	err        error
}

var errReplaced = errors.New("the file was replaced while it was being read")

func (d *download) request(ctx context.Context) error {
	if d.offset == d.start {
		d.end = d.wantedEnd // until a byte has been read, a file of any version and size will do
	}
	count := max(d.end-d.offset, 0)
	reply, err := d.fetch(ctx, d.offset, count)
	if err != nil {
		return err
	}
	var first, last, size int64
	fields, _ := fmt.Sscanf(reply.ContentRange, "bytes %d-%d/%d", &first, &last, &size)
	switch {
	case d.offset > d.start && reply.Version != d.reply.Version:
		err = errReplaced
	case fields > 0 && first != d.offset:
		err = fmt.Errorf("the endpoint sent the range %q when asked for the bytes from %d", reply.ContentRange, d.offset)
	case fields == 0 && d.start == 0 && d.end < 0:
		// The whole file was wanted, so all of it again will do. Google sends a compressed object so.
		_, err = io.CopyN(io.Discard, reply.Body, d.offset)
		if errors.Is(err, io.EOF) {
			err = NoReply(d.call.link.Service, io.ErrUnexpectedEOF)
		}
	case fields == 0 && Range(d.offset, count) != "":
		err = requireEmpty(reply.Body)
	}
	if err != nil {
		_ = reply.Body.Close()
		return err
	}
	if d.reply, d.endIsExact = reply, fields == 3; d.endIsExact && (d.end < 0 || size < d.end) {
		d.end = size
	}
	return nil
}

// requireEmpty lets an empty file come without a range.
func requireEmpty(body io.Reader) error {
	switch _, err := io.ReadFull(body, make([]byte, 1)); err {
	case io.EOF:
		return nil
	case nil:
		return errors.New("the endpoint ignores the Range header")
	default:
		return err
	}
}

func (d *download) Read(p []byte) (int, error) {
	d.call.failures = 0 // the time until now was the caller's, and bytes have come since the last failure
	for d.err == nil {
		n, err := d.reply.Body.Read(p)
		d.offset += int64(n)
		if errors.Is(err, io.EOF) && d.endIsExact && d.offset < d.end {
			err = NoReply(d.call.link.Service, io.ErrUnexpectedEOF)
		}
		if errors.Is(err, io.EOF) || d.offset == d.end {
			d.call.link.noteRecovery(d.call.dir(), d.call.op)
		}
		if err == nil || errors.Is(err, io.EOF) {
			return n, err
		}
		if isBrokenConnection(err) {
			if d.offset == d.end {
				return n, io.EOF
			}
			err = d.resume(NoReply(d.call.link.Service, err))
		}
		if err != nil {
			d.err = &fs.PathError{Op: "read", Path: d.call.path, Err: err}
		}
		if n > 0 {
			return n, d.err
		}
	}
	return 0, d.err
}

// isBrokenConnection is false for a wrong checksum, which reading on would hide.
func isBrokenConnection(err error) bool {
	_, isWatched := errors.AsType[*Error](err)
	_, isNetwork := errors.AsType[net.Error](err) // from a caller's own client
	return isWatched || isNetwork || errors.Is(err, io.ErrUnexpectedEOF)
}

func (d *download) resume(cause error) error {
	// Without a version, the rest might come from another file of that name.
	if d.reply.Version == "" && d.offset > d.start {
		return cause
	}
	_ = d.reply.Body.Close()
	if d.offset-d.limitFrom >= realProgress {
		d.limitFrom = d.offset
		d.call.Progress()
	}
	if err := d.call.Pause(d.ctx, cause); err != nil {
		return err
	}
	return d.call.repeat(d.ctx, d.request)
}

func (d *download) Close() error {
	defer d.cancel()
	return d.reply.Body.Close()
}
