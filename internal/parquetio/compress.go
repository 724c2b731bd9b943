package parquetio

import (
	"bytes"
	"errors"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

var (
	gzipWriters    = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}
	lz4Compressors = sync.Pool{New: func() any { return new(lz4.Compressor) }}
	zstdWriters    sync.Pool
)

// compressZstd uses the stream interface, which needs no channel.
func compressZstd(scratch, src []byte) (_ []byte, err error) {
	w, pooled := zstdWriters.Get().(*zstd.Encoder)
	if !pooled {
		w, err = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1),
			zstd.WithEncoderCRC(false), zstd.WithZeroFrames(true), zstd.WithWindowSize(1<<20), zstd.WithLowerEncoderMem(true),
			zstd.WithAllLitEntropyCompression(true)) // numbers seldom repeat, yet their bytes are skewed
		if err != nil {
			return nil, err
		}
	}
	defer zstdWriters.Put(w)
	out := bytes.NewBuffer(scratch[:0])
	w.ResetContentSize(out, int64(len(src)))
	_, err = w.Write(src)
	err = errors.Join(err, w.Close())
	return out.Bytes(), err
}

// compress returns src compressed, in the memory of scratch if that suffices.
func (c codec) compress(scratch, src []byte) ([]byte, error) {
	switch c {
	case codecSnappy:
		return s2.EncodeSnappy(resize(scratch, s2.MaxEncodedLen(len(src))), src), nil
	case codecZstd:
		return compressZstd(scratch, src)
	case codecGzip:
		out, w := bytes.NewBuffer(scratch[:0]), gzipWriters.Get().(*gzip.Writer)
		defer gzipWriters.Put(w)
		w.Reset(out)
		_, err := w.Write(src)
		err = errors.Join(err, w.Close())
		return out.Bytes(), err
	case codecLZ4:
		compressor := lz4Compressors.Get().(*lz4.Compressor)
		defer lz4Compressors.Put(compressor)
		out := resize(scratch, lz4.CompressBlockBound(len(src)))
		n, err := compressor.CompressBlock(src, out)
		return out[:n], err
	}
	return append(scratch[:0], src...), nil
}

// isWorthwhile says whether compressing so many bytes to so few pays for the time, here and in every reader.
func (c codec) isWorthwhile(raw, compressed int) bool {
	switch c {
	case codecSnappy:
		return raw-compressed > raw/20
	case codecZstd: // whoever asks for this cares more for size
		return raw-compressed > raw/50
	}
	return true
}

// longestLiteral is the size of the largest page that may bypass the codec's library.
const longestLiteral = 1 << 20

// appendRawZstd appends a Zstandard frame of blocks that are not compressed. Src is not empty.
func appendRawZstd(out, src []byte) []byte {
	const (
		frameMagic                    = 0xfd2fb528
		singleSegmentWithFourByteSize = 0b1010_0000
		largestBlock                  = 128 << 10
	)
	out = le.AppendUint32(append(le.AppendUint32(out, frameMagic), singleSegmentWithFourByteSize), uint32(len(src)))
	for len(src) > 0 {
		size := min(len(src), largestBlock)
		header := uint32(size)<<3 | uint32(oneIf(size == len(src)))
		out, src = append(le.AppendUint32(out, header)[:len(out)+3], src[:size]...), src[size:]
	}
	return out
}
