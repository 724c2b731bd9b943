package wire

import (
	"bytes"
	"encoding/hex"
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/apache/thrift/lib/go/thrift"
)

// header is that of a reply to the method "m", with the number 7.
const header = "80010002" + "000000016d" + "00000007"

func TestEveryTypeComesBackAsItWasSent(t *testing.T) {
	content, _ := hex.DecodeString(header + "02000101" + "030002ff" + "0600030002" + "08000400000003" + "0a00050000000000000004" + "0400063ff8000000000000" +
		"0b000700000001ff" + "0e00080b000000010000000161" + "0d00090f0b00000001" + "0800000000" + "0000000162" + "0c000a00" + "00")
	want := Message{"m", thrift.REPLY, 7, Struct{
		1: true, 2: int8(-1), 3: int16(2), 4: int32(3), 5: int64(4), 6: 1.5, 7: "\xff", 8: List{true, thrift.STRING, []any{"a"}},
		9: Map{thrift.LIST, thrift.STRING, []any{ListOf[int32]()}, []any{"b"}}, 10: Struct{},
	}}
	got, err := Read(t.Context(), bytes.NewReader(content))
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("got %v, %v", got, err)
	}
	var written bytes.Buffer
	if err := Write(t.Context(), &written, got); err != nil || !bytes.Equal(written.Bytes(), content) {
		t.Fatalf("wrote %x, %v", written.Bytes(), err)
	}
	for length := range content {
		if _, err := Read(t.Context(), bytes.NewReader(content[:length])); err == nil {
			t.Errorf("the first %d bytes pass for a message", length)
		}
	}
}

func TestAMessageIsBounded(t *testing.T) {
	for name, body := range map[string]string{
		"a long string": "0b00017fffffff",
		"a long list":   "0f00010b7fffffff",
		"many values":   "0f00010200300000" + strings.Repeat("00", 3<<20),
		"deep nesting":  strings.Repeat("0c0001", 100),
	} {
		content, _ := hex.DecodeString(header + body)
		if _, err := Read(t.Context(), bytes.NewReader(content)); !errors.Is(err, ErrTooLarge) {
			t.Errorf("%s: %v", name, err)
		}
	}
}
