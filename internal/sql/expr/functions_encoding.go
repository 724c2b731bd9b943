package expr

import (
	"encoding/hex"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/sql/sparkhash"
	"github.com/delta/delta/internal/sql/texts"
)

var urlDecode = simple(partial("url_decode", ofOne(texts.URLDecode)), stringType, stringType)

var encodingFunctions = map[string]function{
	"hex":        {1, 1, hexadecimal},
	"unhex":      simple(total("unhex", ofOne(unhex)), binaryType, stringType),
	"bin":        simple(digitsInBase("bin", 2), stringType, longType),
	"base64":     simple(total("base64", ofOne(func(s string) (string, error) { return texts.Base64(s), nil })), stringType, binaryType),
	"unbase64":   simple(partial("unbase64", ofOne(texts.FromBase64)), binaryType, stringType),
	"url_encode": mapText("url_encode", texts.URLEncode),
	"url_decode": urlDecode,
	"encode":     {2, 2, func(c invocation) (*node, error) { return recode(c, stringType, binaryType) }},
	"decode":     {2, many, decode},
	"hash":       rowHash("hash", sparkhash.Murmur3, intType),
	"xxhash64":   rowHash("xxhash64", sparkhash.XXHash64, longType),
	"crc32": simple(total("crc32", ofOne(func(s string) (int64, error) {
		return int64(crc32.ChecksumIEEE([]byte(s))), nil
	})), longType, binaryType),
}

func digitsInBase(name string, base int) *definition {
	return total(name, ofOne(func(n int64) (string, error) { return strings.ToUpper(strconv.FormatUint(uint64(n), base)), nil }))
}

var (
	hexOfNumber = digitsInBase("hex", 16)
	hexOfBytes  = partial("hex", ofOne(func(s string) (string, error) { return fmt.Sprintf("%X", s), nil }))
)

func hexadecimal(c invocation) (*node, error) {
	if !isNumeric(c.args[0].typ) {
		return simple(hexOfBytes, stringType, textTypeOf(c.args)).bind(c)
	}
	return simple(hexOfNumber, stringType, longType).bind(c)
}

func unhex(digits string) (string, error) {
	data, err := hex.DecodeString(strings.Repeat("0", len(digits)%2) + digits)
	if err != nil {
		return "", errNull
	}
	return string(data), nil
}

var validText = partial("decode", ofOne(func(s string) (string, error) {
	if !utf8.ValidString(s) {
		return "", fmt.Errorf("%.64q is not valid UTF-8", s)
	}
	return s, nil
}))

func recode(c invocation, from, to schema.Type) (*node, error) {
	if charset, _ := c.args[1].value.(string); !strings.EqualFold(charset, "UTF-8") {
		return nil, errors.New("the character set must be the constant 'UTF-8'")
	}
	return simple(validText, to, from).bind(invocation{args: c.args[:1]})
}

// decode with more than two arguments is a simple CASE in which null matches null.
func decode(c invocation) (_ *node, err error) {
	if len(c.args) == 2 {
		return recode(c, binaryType, stringType)
	}
	branches := slices.Clone(c.args[1:])
	for i := 0; i+1 < len(branches); i += 2 {
		if branches[i], err = nullSafeEqual(c.args[0], branches[i]); err != nil {
			return nil, err
		}
	}
	return caseWhen(branches)
}

func rowHash(name string, algorithm sparkhash.Algorithm, result schema.Type) function {
	d := total(name, withCall(func(b batch, call *node, args []vector) vector {
		hashes := borrow[int64](b, b.rows)
		for i := range hashes {
			hashes[i] = sparkhash.Seed
		}
		for i, arg := range args {
			for _, row := range b.rowsOf(b.live(arg)) {
				if arg.offsets != nil {
					from, to := arg.span(int(row))
					hashes[row] = algorithm.Bytes(hashes[row], arg.data[from:to])
				} else {
					hashes[row] = algorithm.Add(hashes[row], call.args[i].typ, arg.at(call.args[i].typ, int(row)))
				}
			}
		}
		v, _ := b.integersAs(result, hashes, nil)
		return v
	}))
	return function{1, many, func(c invocation) (*node, error) {
		for _, arg := range c.args {
			if !isOrdered(arg.typ) {
				return nil, fmt.Errorf("values of %s cannot be hashed", arg.typ)
			}
		}
		return d.call(result, c.args...), nil
	}}
}
