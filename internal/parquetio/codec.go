package parquetio

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/delta/delta/internal/base/decompress"
)

type codec int32

const (
	codecNone      codec = 0
	codecSnappy    codec = 1
	codecGzip      codec = 2
	codecLZO       codec = 3
	codecBrotli    codec = 4
	codecHadoopLZ4 codec = 5
	codecZstd      codec = 6
	codecLZ4       codec = 7
)

// Parquet deprecates Hadoop's framing of LZ4, which some readers refuse, so
// both names write bare blocks.
var codecsByName = map[string]codec{
	"": codecSnappy, "snappy": codecSnappy, "uncompressed": codecNone, "none": codecNone,
	"gzip": codecGzip, "zstd": codecZstd, "lz4": codecLZ4, "lz4_raw": codecLZ4,
}

// CheckCodec says whether files can be written with the named compression.
func CheckCodec(name string) error {
	_, err := parseCodec(name)
	return err
}

func parseCodec(name string) (codec, error) {
	c, ok := codecsByName[strings.ToLower(name)]
	if !ok {
		return 0, fmt.Errorf("unknown compression codec %q; the codecs are uncompressed, snappy, gzip, zstd, lz4 and lz4_raw", name)
	}
	return c, nil
}

var (
	gzipReaders = sync.Pool{New: func() any { return new(gzip.Reader) }}
	// The decoder has a channel. Made on first use, that could belong to a caller's
	// synctest bubble, and using it from another would end the process.
	zstdDecoder, errZstdDecoder = zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true))
)

// A page that claims more than trustedSize gets memory only as its bytes
// arrive, or if its codec can expand that much.
const (
	trustedSize       = largestPooled
	maxBlockExpansion = 256
)

var errPageSize = errors.New("its size is not the stated one")

// decompress returns the size bytes that src holds.
func (c codec) decompress(src []byte, size int) (out *buffer, err error) {
	switch c {
	case codecSnappy, codecLZ4, codecHadoopLZ4:
		if size/maxBlockExpansion > len(src) {
			return nil, corrupt("a page of %d bytes claims to hold %d", len(src), size)
		}
		out = newPageBuffer(size)
		err = c.decompressBlock(out.bytes, src)
	case codecZstd:
		out, err = decompressZstd(src, size)
	case codecGzip:
		out, err = decompressGzip(src, size)
	case codecBrotli:
		out, err = readStream(brotli.NewReader(bytes.NewReader(src)), size)
	case codecLZO:
		return nil, errors.New("LZO compression is not supported")
	default:
		return nil, fmt.Errorf("compression codec number %d is not supported", c)
	}
	if err != nil {
		return nil, corrupt("a page cannot be decompressed: %v", err)
	}
	return out, nil
}

func (c codec) decompressBlock(dst, src []byte) error {
	if c == codecSnappy {
		if decompress.Snappy(dst, src) {
			return nil
		}
		if n, err := s2.DecodedLen(src); err != nil || n != len(dst) {
			return errPageSize
		}
		_, err := s2.Decode(dst, src)
		return err
	}
	// Some writers put bare blocks under the number of Hadoop's LZ4.
	if c == codecHadoopLZ4 && decompressHadoop(dst, src) {
		return nil
	}
	n, err := lz4.UncompressBlock(src, dst)
	if err == nil && n != len(dst) {
		return errPageSize
	}
	return err
}

// decompressHadoop reads frames: a raw size, then sized blocks that add up to it.
func decompressHadoop(dst, src []byte) bool {
	for len(src) >= 4 {
		left := int64(binary.BigEndian.Uint32(src))
		for src = src[4:]; left > 0; {
			if len(src) < 4 || left > int64(len(dst)) {
				return false
			}
			end := 4 + int64(binary.BigEndian.Uint32(src))
			if end > int64(len(src)) {
				return false
			}
			n, err := lz4.UncompressBlock(src[4:end], dst[:left])
			if err != nil {
				return false
			}
			src, dst, left = src[end:], dst[n:], left-int64(n)
		}
	}
	return len(src) == 0 && len(dst) == 0
}

// newPageBuffer has room after it, so that decoders can copy in whole words.
func newPageBuffer(size int) *buffer {
	out := newBuffer(size + decompress.Slack)
	out.bytes = out.bytes[:size]
	return out
}

// quickly returns nil if one of our own decoders declines.
func quickly(decode func(dst, src []byte) bool, src []byte, size int) *buffer {
	if size > trustedSize && size/maxBlockExpansion > len(src) {
		return nil
	}
	out := newPageBuffer(size)
	if decode(out.bytes, src) {
		return out
	}
	out.release()
	return nil
}

func decompressGzip(src []byte, size int) (*buffer, error) {
	if out := quickly(decompress.Gzip, src, size); out != nil {
		return out, nil
	}
	r := gzipReaders.Get().(*gzip.Reader)
	defer gzipReaders.Put(r)
	if err := r.Reset(bytes.NewReader(src)); err != nil {
		return nil, err
	}
	return readStream(r, size)
}

func decompressZstd(src []byte, size int) (_ *buffer, err error) {
	if out := quickly(decompress.Zstd, src, size); out != nil {
		return out, nil
	}
	if size > trustedSize {
		r, err := zstd.NewReader(bytes.NewReader(src), zstd.WithDecoderConcurrency(1))
		if err != nil {
			return nil, err
		}
		defer r.Close()
		return readStream(r, size)
	}
	if errZstdDecoder != nil {
		return nil, errZstdDecoder
	}
	out := newPageBuffer(size)
	if out.bytes, err = zstdDecoder.DecodeAll(src, out.bytes[:0]); err == nil && len(out.bytes) != size {
		err = errPageSize
	}
	return out, err
}

func readStream(r io.Reader, size int) (*buffer, error) {
	out := newBuffer(min(size, trustedSize) + bytes.MinRead)
	content := bytes.NewBuffer(out.bytes[:0])
	_, err := content.ReadFrom(io.LimitReader(r, int64(size)+1))
	if out.bytes = content.Bytes(); err == nil && len(out.bytes) != size {
		err = errPageSize
	}
	return out, err
}
