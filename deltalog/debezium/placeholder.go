package debezium

import (
	"crypto/md5"
	"encoding/base64"
	"slices"

	"github.com/google/uuid"
	"github.com/tidwall/gjson"
)

// placeholder is what a connector sends for a value that has not changed, and that the
// database's log leaves out. It has a form for each type that may be so large.
type placeholder struct{ text, base64, uuid string }

func newPlaceholder(text string) placeholder {
	// This is a UUID of version 3 without a namespace, as Java makes them.
	id := uuid.UUID(md5.Sum([]byte(text)))
	id[6], id[8] = id[6]&0x0f|0x30, id[8]&0x3f|0x80
	return placeholder{text, base64.StdEncoding.EncodeToString([]byte(text)), id.String()}
}

func (p placeholder) is(value gjson.Result) bool {
	// Spaces may stand around each number of an array.
	const longestElement = 64
	switch {
	case value.Type == gjson.String:
		return value.Str == p.text || value.Str == p.base64 || len(value.Str) > 2*len(p.text) && value.Str[0] == '{' && p.is(gjson.Parse(value.Str))
	case value.Type != gjson.JSON || len(value.Raw) > longestElement*(len(p.text)+1):
		return false
	case value.IsObject():
		members := value.Map()
		return len(members) == 1 && members[p.text].Str == p.text
	}
	elements := value.Array()
	if len(elements) == 1 && elements[0].Type == gjson.String {
		return elements[0].Str == p.text || elements[0].Str == p.base64 || elements[0].Str == p.uuid
	}
	return slices.EqualFunc(elements, []byte(p.text), func(element gjson.Result, b byte) bool {
		return element.Type == gjson.Number && element.Num == float64(int8(b))
	})
}
