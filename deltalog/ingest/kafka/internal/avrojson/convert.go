// Package avrojson spells Avro values as JSON, without loss, so that both are typed by one set of rules.
//
// It reads the binary form itself. The library's generic decoder wraps unions in maps, drops
// the order of fields, and trusts the lengths in a message.
package avrojson

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/hamba/avro/v2"
	"github.com/shopspring/decimal"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
)

// A few bytes can claim any number of nulls, or any depth.
const maxDepth, maxTextBytes, maxDecimalBytes = 100, 64 << 20, 1 << 10

var errShort = errors.New("it is cut short")

type converter struct {
	data, text []byte
	err        error
}

// Convert returns the JSON of one value in Avro's binary form.
func Convert(s avro.Schema, data []byte) ([]byte, error) {
	c := &converter{data: data, text: make([]byte, 0, 4*len(data))}
	if c.value(s, 0); len(c.data) > 0 {
		c.fail(fmt.Errorf("%d bytes are left over", len(c.data)))
	}
	if c.err != nil {
		return nil, fmt.Errorf("the message does not match its Avro schema: %w", c.err)
	}
	return c.text, nil
}

func (c *converter) fail(err error) {
	if c.err == nil {
		c.err = err
	}
}

func (c *converter) long() int64 {
	n, size := binary.Varint(c.data)
	if size <= 0 {
		c.fail(errShort)
		return 0
	}
	c.data = c.data[size:]
	return n
}

// take gives zeros after a failure, enough for any number.
func (c *converter) take(size int64) (taken []byte) {
	if size < 0 || size > int64(len(c.data)) {
		c.fail(errShort)
		return make([]byte, 8)
	}
	taken, c.data = c.data[:size], c.data[size:]
	return taken
}

func (c *converter) choice(among int) (int, bool) {
	n := c.long()
	if n < 0 || n >= int64(among) {
		c.fail(fmt.Errorf("it picks number %d of %d choices", n, among))
	}
	return int(n), c.err == nil
}

func (c *converter) put(kind schema.Kind, value any) {
	c.text = values.AppendJSON(c.text, schema.Type{Kind: kind}, value)
}

func (c *converter) string() {
	text := c.take(c.long())
	if !utf8.Valid(text) {
		c.fail(errors.New("a string is not UTF-8"))
	}
	c.put(schema.String, string(text))
}

func (c *converter) value(s avro.Schema, depth int) {
	if depth > maxDepth || len(c.text) > maxTextBytes {
		c.fail(fmt.Errorf("it is nested more than %d deep, or over %d MiB as JSON", maxDepth, maxTextBytes>>20))
	}
	if c.err != nil {
		return
	}
	switch s := s.(type) {
	case *avro.RefSchema:
		c.value(s.Schema(), depth)
	case *avro.UnionSchema:
		c.union(s.Types(), depth)
	case *avro.EnumSchema:
		if i, ok := c.choice(len(s.Symbols())); ok {
			c.put(schema.String, s.Symbols()[i])
		}
	case *avro.RecordSchema:
		c.text = append(c.text, '{')
		for i, field := range s.Fields() {
			if i > 0 {
				c.text = append(c.text, ',')
			}
			c.put(schema.String, field.Name())
			c.text = append(c.text, ':')
			c.value(field.Type(), depth+1)
		}
		c.text = append(c.text, '}')
	case *avro.ArraySchema:
		c.blocks('[', ']', func() { c.value(s.Items(), depth+1) })
	case *avro.MapSchema:
		c.blocks('{', '}', func() {
			c.string()
			c.text = append(c.text, ':')
			c.value(s.Values(), depth+1)
		})
	case *avro.FixedSchema:
		c.bytes(s, c.take(int64(s.Size())))
	default:
		c.primitive(s)
	}
}

// union puts one of several records under its name, as their fields may not tell them apart. A whole message stays a row.
func (c *converter) union(types avro.Schemas, depth int) {
	i, ok := c.choice(len(types))
	if !ok {
		return
	}
	name := recordName(types[i])
	isRival := func(s avro.Schema) bool { return recordName(s) != "" && recordName(s) != name }
	if name == "" || depth == 0 || !slices.ContainsFunc(types, isRival) {
		c.value(types[i], depth)
		return
	}
	c.text = append(c.text, '{')
	c.put(schema.String, name)
	c.text = append(c.text, ':')
	c.value(types[i], depth)
	c.text = append(c.text, '}')
}

// recordName is empty for what is no record.
func recordName(s avro.Schema) string {
	switch s := s.(type) {
	case *avro.RefSchema:
		return recordName(s.Schema())
	case *avro.RecordSchema:
		return s.FullName()
	}
	return ""
}

func (c *converter) blocks(opener, closer byte, item func()) {
	c.text = append(c.text, opener)
	start := len(c.text)
	for count := c.long(); count != 0 && c.err == nil; count = c.long() {
		if count < 0 {
			count = -count
			c.long() // the block's size
		}
		for ; count > 0 && c.err == nil; count-- {
			if len(c.text) > start {
				c.text = append(c.text, ',')
			}
			item()
		}
	}
	c.text = append(c.text, closer)
}

func (c *converter) primitive(s avro.Schema) {
	switch s.Type() {
	case avro.Null:
		c.text = append(c.text, "null"...)
	case avro.Boolean:
		c.text = strconv.AppendBool(c.text, c.take(1)[0] != 0)
	case avro.Float:
		c.put(schema.Float, float64(math.Float32frombits(binary.LittleEndian.Uint32(c.take(4)))))
	case avro.Double:
		c.put(schema.Double, math.Float64frombits(binary.LittleEndian.Uint64(c.take(8))))
	case avro.String:
		c.string()
	case avro.Bytes:
		c.bytes(s, c.take(c.long()))
	default:
		c.integer(s, c.long())
	}
}

func (c *converter) bytes(s avro.Schema, data []byte) {
	number := decimalOf(s)
	if number == nil {
		c.put(schema.Binary, string(data))
		return
	} else if len(data) > maxDecimalBytes || number.Scale() > maxDecimalBytes {
		c.fail(errors.New("a decimal is too long"))
		return
	}
	unscaled := new(big.Int).SetBytes(data)
	if len(data) > 0 && data[0] >= 0x80 {
		unscaled.Sub(unscaled, new(big.Int).Lsh(big.NewInt(1), uint(8*len(data))))
	}
	scale := int32(number.Scale())
	c.text = append(c.text, decimal.NewFromBigInt(unscaled, -scale).StringFixed(scale)...)
}

func (c *converter) integer(s avro.Schema, n int64) {
	switch t, isTime := timeOf(s); {
	case !isTime:
		c.text = strconv.AppendInt(c.text, n, 10)
	case t.kind == schema.Date && n != int64(int32(n)):
		c.fail(fmt.Errorf("no date is %d days from 1970", n))
	case t.kind == schema.Date:
		c.put(schema.Date, n)
	default:
		perSecond := int64(time.Second / t.unit)
		text := time.Unix(n/perSecond, n%perSecond*int64(t.unit)).UTC().Format("2006-01-02T15:04:05.999999999")
		if t.kind == schema.Timestamp {
			text += "Z"
		}
		c.put(schema.String, text)
	}
}
