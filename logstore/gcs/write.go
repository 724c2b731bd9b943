package gcs

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"math"
	"net/http"
	"time"

	"github.com/googleapis/gax-go/v2"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/storage/v1"

	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/logstore/internal/remote"
	"github.com/delta/delta/logstore/internal/storepath"
)

// insert uploads in one request if r is shorter than chunkSize, and otherwise
// through a session that publishes only with its last chunk.
func (s *store) insert(ctx context.Context, name string, r io.Reader, chunkSize int) *storage.ObjectsInsertCall {
	const never = time.Duration(math.MaxInt64) // the link decides when to give up
	return s.objects.Insert(s.bucket, &storage.Object{Name: s.key(name)}).Context(ctx).Fields("name").
		Media(r, googleapi.ChunkSize(chunkSize), googleapi.ContentType("application/octet-stream"), googleapi.EnableAutoChecksum(),
			googleapi.ChunkRetryDeadline(never))
}

func (s *store) Create(ctx context.Context, name string, data []byte) error {
	return s.link.Create(ctx, s, name, func(ctx context.Context) error {
		_, err := s.insert(ctx, name, bytes.NewReader(data), len(data)+1).IfGenerationMatch(0).Do()
		if isTaken(err) {
			return fs.ErrExist
		}
		return s.explainBucket(err)
	})
}

// isTaken leaves out the 412 with which an organisation's policy refuses a write.
func isTaken(err error) bool {
	reply, ok := errors.AsType[*googleapi.Error](err)
	if !ok || reply.Code != http.StatusPreconditionFailed {
		return false
	}
	return len(reply.Errors) == 0 || reply.Errors[0].Reason != "orgPolicyConstraintFailed"
}

func (s *store) Put(ctx context.Context, name string, r io.Reader) error {
	if err := storepath.Check(name); err != nil {
		return errs.Rejected(err)
	}
	first, err := remote.NextPart(r, 0)
	if err != nil {
		return remote.Fail("write", s, name, err)
	}
	if len(first) == remote.PartSize {
		return remote.Fail("write", s, name, s.putInChunks(ctx, name, io.MultiReader(bytes.NewReader(first), r)))
	}
	return s.link.Retry(ctx, "write", s, name, func(ctx context.Context) error {
		_, err := s.insert(ctx, name, bytes.NewReader(first), len(first)+1).Do()
		return s.explainBucket(err)
	})
}

// putInChunks has the SDK repeat each request, as only it holds the chunk. The
// link says when.
func (s *store) putInChunks(ctx context.Context, name string, r io.Reader) error {
	call, source := s.link.Begin("write", s.URL()+"/"+name), &watchedReader{r: r}
	ctx = call.Bind(ctx)
	var gaveUp error
	noPause := &gax.Backoff{Initial: time.Nanosecond, Max: time.Nanosecond}
	_, err := s.insert(ctx, name, source, remote.PartSize).WithRetry(noPause, func(err error) bool {
		if err == nil {
			call.Progress()
			return false
		}
		// This error has only the status, so a refusal is left for the SDK to report in full.
		failure, ok := errors.AsType[*remote.Error](s.explain(err))
		if !ok || failure.Retry == remote.Never {
			return false
		}
		gaveUp = call.Pause(ctx, failure)
		return gaveUp == nil
	}).Do()
	return cmp.Or(source.err, gaveUp, s.explainBucket(err))
}

// watchedReader tells the source's failures from the upload's.
type watchedReader struct {
	r   io.Reader
	err error
}

func (w *watchedReader) Read(p []byte) (int, error) {
	if w.err != nil {
		return 0, w.err
	}
	n, err := w.r.Read(p)
	if err != io.EOF {
		w.err = err
	}
	return n, err
}

func (s *store) Delete(ctx context.Context, names ...string) error {
	return s.link.Delete(ctx, s, names, func(ctx context.Context, name string) error {
		return s.explain(s.objects.Delete(s.bucket, s.key(name)).Context(ctx).Do())
	})
}
