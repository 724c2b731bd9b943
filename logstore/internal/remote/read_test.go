package remote

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/delta/delta/logstore"
)

func (f fixture) fetch(ctx context.Context, offset, count int64) (Reply, error) {
	reply, err := f.request(ctx, http.MethodGet, Range(offset, count), "") //nolint:bodyclose // The download closes it.
	if err != nil {
		return Reply{}, err
	}
	return Reply{Body: reply.Body, Version: reply.Header.Get("ETag"), ContentRange: reply.Header.Get("Content-Range")}, nil
}

func (f fixture) get() io.ReadCloser { return f.getFrom(0) }

func (f fixture) getFrom(offset int64) io.ReadCloser {
	body, err := f.link.Get(f.Context(), logstore.Memory(), "file", offset, -1, f.fetch)
	if err != nil {
		f.Fatal(err)
	}
	f.Cleanup(func() { _ = body.Close() })
	return body
}

// servePart sends up to limit bytes of a file of that size, and stalls if there are more.
func servePart(size, limit int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		offset := 0
		_, _ = fmt.Sscanf(r.Header.Get("Range"), "bytes=%d-", &offset)
		w.Header().Set("ETag", "1")
		w.Header().Set("Content-Range", fmt.Sprintf("bytes %d-%d/%d", offset, size-1, size))
		w.Header().Set("Content-Length", fmt.Sprint(size-offset))
		_, _ = w.Write(make([]byte, min(limit, size-offset)))
		if _ = http.NewResponseController(w).Flush(); size-offset > limit {
			<-r.Context().Done()
		}
	}
}

func TestAStalledBodyIsResumedAfter20Seconds(t *testing.T) {
	withServer(t, servePart(15, 10), func(f fixture) {
		if data, err := io.ReadAll(f.get()); len(data) != 15 || err != nil || f.records() != 1 {
			f.Errorf("read %d bytes, %v, and logged %s", len(data), err, f.log)
		}
		f.wantElapsed(20*time.Second, 21*time.Second)
	})
}

func TestABodyThatAlwaysStallsEndsAtTheLimit(t *testing.T) {
	withServer(t, servePart(1<<20, 10), func(f fixture) {
		if _, err := io.ReadAll(f.get()); !strings.Contains(fmt.Sprint(err), "stalled") || !strings.Contains(err.Error(), "gave up after 4m0s") {
			f.Errorf("got %v", err)
		}
		f.wantElapsed(4*time.Minute, 4*time.Minute+20*time.Second)
	})
}

func TestALongDownloadOutlastsAnyNumberOfStalls(t *testing.T) {
	withServer(t, servePart(20<<20, 1<<20), func(f fixture) {
		if n, err := io.Copy(io.Discard, f.get()); n != 20<<20 || err != nil {
			f.Errorf("read %d bytes, %v", n, err)
		}
	})
}

func TestAWholeFileResumesThoughItsRangeIsIgnored(t *testing.T) {
	const content = "the whole of the file"
	length := len(content) / 2
	withServer(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("ETag", "1")
		w.Header().Set("Content-Length", fmt.Sprint(len(content)))
		sent := content[:length]
		length = len(content)
		_, _ = io.WriteString(w, sent)
	}, func(f fixture) {
		if data, err := io.ReadAll(f.get()); string(data) != content || err != nil {
			f.Errorf("read %q, %v", data, err)
		}
	})
}

func TestAFileReplacedBeforeTheFirstByteIsNotCutToTheOldSize(t *testing.T) {
	const replacement = "a file that is longer than the first"
	var requests atomic.Int64
	withServer(t, func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1) == 1 {
			servePart(10, 0)(w, r)
			return
		}
		w.Header().Set("ETag", "2")
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(replacement))
	}, func(f fixture) {
		if data, err := io.ReadAll(f.getFrom(2)); string(data) != replacement[2:] || err != nil {
			f.Errorf("read %q, %v", data, err)
		}
	})
}

func TestAClosedDownloadSendsNoMoreRequests(t *testing.T) {
	var requests atomic.Int64
	withServer(t, func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		servePart(100, 0)(w, r)
	}, func(f fixture) {
		body := f.get()
		time.AfterFunc(time.Second, func() { _ = body.Close() })
		for _, when := range []string{"during", "after"} {
			if _, err := body.Read(make([]byte, 10)); err == nil || requests.Load() != 1 {
				f.Errorf("a read %s Close gave %v, and there were %d requests", when, err, requests.Load())
			}
		}
	})
}
