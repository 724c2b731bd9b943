package dv

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"strings"
)

const z85Digits = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"

var errZ85 = errors.New("malformed Z85 text")

// encodeZ85 pads data with zeros to a multiple of four bytes.
func encodeZ85(data []byte) string {
	out := make([]byte, 0, (len(data)+3)/4*5)
	for chunk := range slices.Chunk(data, 4) {
		var padded [4]byte
		copy(padded[:], chunk)
		word := binary.BigEndian.Uint32(padded[:])
		for weight := uint32(85 * 85 * 85 * 85); weight > 0; weight /= 85 {
			out = append(out, z85Digits[word/weight%85])
		}
	}
	return string(out)
}

func decodeZ85(text string) ([]byte, error) {
	if len(text)%5 != 0 {
		return nil, errZ85
	}
	out := make([]byte, 0, len(text)/5*4)
	for ; text != ""; text = text[5:] {
		var word uint64
		for i := range 5 {
			digit := strings.IndexByte(z85Digits, text[i])
			if digit < 0 {
				return nil, errZ85
			}
			word = word*85 + uint64(digit)
		}
		if word > math.MaxUint32 {
			return nil, errZ85
		}
		out = binary.BigEndian.AppendUint32(out, uint32(word))
	}
	return out, nil
}
