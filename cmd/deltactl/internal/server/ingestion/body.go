package ingestion

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"os"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/delta/delta/cmd/deltactl/internal/server/door"
)

const (
	// maxBodyBytes holds both as it is sent and once it is decompressed.
	maxBodyBytes = 16 << 20
	// maxZstdWindow is what HTTP's zstd coding allows.
	maxZstdWindow = 8 << 20
)

var errBodyTooLarge = tooLarge.errorf("the body is larger than the limit of %d bytes, as sent or decompressed: send fewer rows at a time", maxBodyBytes)

// readBody decompresses only a body that has all arrived, so that a slow client holds no decoder.
func (s *service) readBody(r *http.Request, compression string, held *lease) ([]byte, error) {
	content, err := readAll(r.Body, r.ContentLength, held)
	if err == nil && compression != "" {
		s.decoders <- struct{}{}
		defer func() { <-s.decoders }()
		content, err = decompress(content, compression, held)
	}
	switch {
	case err == nil, errors.As(err, new(*door.Error)), errors.Is(err, os.ErrDeadlineExceeded):
		return content, err
	case errors.As(err, new(*http.MaxBytesError)):
		return nil, errBodyTooLarge
	}
	return nil, badRequest.errorf("the body is cut short, or is not as its Content-Encoding says: %v", err)
}

func decompress(content []byte, compression string, held *lease) ([]byte, error) {
	if compression == "gzip" {
		plain, err := gzip.NewReader(bytes.NewReader(content))
		if err != nil {
			return nil, err
		}
		return readAll(plain, -1, held)
	}
	plain, err := zstd.NewReader(bytes.NewReader(content), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
	if err != nil {
		return nil, err
	}
	defer plain.Close()
	return readAll(plain, -1, held)
}

// readAll reserves its room before it takes it. An unknown length is negative.
func readAll(r io.Reader, length int64, held *lease) (content []byte, _ error) {
	room := length + 1 // to see the end in
	if length < 0 {
		room = 4 << 10
	}
	for {
		if len(content) == cap(content) {
			if err := held.reserve(room - int64(cap(content))); err != nil {
				return nil, err
			}
			content, room = append(make([]byte, 0, room), content...), min(2*room, maxBodyBytes+1)
		}
		n, err := r.Read(content[len(content):cap(content)])
		switch content = content[:len(content)+n]; {
		case len(content) > maxBodyBytes:
			return nil, errBodyTooLarge
		case errors.Is(err, io.EOF):
			return content, nil
		case err != nil:
			return nil, err
		}
	}
}
