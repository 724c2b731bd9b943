package wire

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/apache/thrift/lib/go/thrift"
)

// The limits of one message, far above a hundred tables of a thousand columns.
const (
	maxBytes  = 64 << 20
	maxValues = 2 << 20
	maxDepth  = 32
)

// ErrTooLarge means that a message is beyond the limits.
var ErrTooLarge = errors.New("the message is too large")

// Read may read past the end of the message.
func Read(ctx context.Context, from io.Reader) (message Message, err error) {
	limited := &io.LimitedReader{R: from, N: maxBytes}
	settings := &thrift.TConfiguration{MaxMessageSize: maxBytes, TBinaryStrictRead: new(true)}
	r := reader{protocol: thrift.NewTBinaryProtocolConf(thrift.NewStreamTransportR(limited), settings)}
	if message.Method, message.Type, message.Sequence, err = r.protocol.ReadMessageBegin(ctx); err == nil {
		message.Body, err = r.fields(ctx, 0)
	}
	// A transport's exception has the same methods, and its time-out the same number.
	refusal, ok := errors.AsType[thrift.TProtocolException](err)
	if ok && refusal.TExceptionType() == thrift.TExceptionTypeProtocol && refusal.TypeId() == thrift.SIZE_LIMIT || err != nil && limited.N == 0 {
		err = ErrTooLarge
	}
	return message, err
}

type reader struct {
	protocol *thrift.TBinaryProtocol
	values   int
}

func (r *reader) value(ctx context.Context, kind thrift.TType, depth int) (any, error) {
	if r.values++; r.values > maxValues || depth > maxDepth {
		return nil, ErrTooLarge
	}
	switch kind {
	case thrift.BOOL:
		return r.protocol.ReadBool(ctx)
	case thrift.BYTE:
		return r.protocol.ReadByte(ctx)
	case thrift.I16:
		return r.protocol.ReadI16(ctx)
	case thrift.I32:
		return r.protocol.ReadI32(ctx)
	case thrift.I64:
		return r.protocol.ReadI64(ctx)
	case thrift.DOUBLE:
		return r.protocol.ReadDouble(ctx)
	case thrift.STRING:
		return r.protocol.ReadString(ctx)
	case thrift.STRUCT:
		return r.fields(ctx, depth)
	case thrift.LIST, thrift.SET:
		return r.list(ctx, kind == thrift.SET, depth)
	case thrift.MAP:
		return r.pairs(ctx, depth)
	}
	return nil, fmt.Errorf("the message has a value of the unknown type %d", kind)
}

func (r *reader) fields(ctx context.Context, depth int) (Struct, error) {
	fields := Struct{}
	for {
		_, kind, id, err := r.protocol.ReadFieldBegin(ctx)
		if err != nil || kind == thrift.STOP {
			return fields, err
		}
		if fields[id], err = r.value(ctx, kind, depth+1); err != nil {
			return nil, err
		}
	}
}

// list also reads a set, which starts in the same way.
func (r *reader) list(ctx context.Context, isSet bool, depth int) (List, error) {
	kind, size, err := r.protocol.ReadListBegin(ctx)
	list := List{IsSet: isSet, Type: kind}
	for err == nil && len(list.Items) < size {
		var item any
		item, err = r.value(ctx, kind, depth+1)
		list.Items = append(list.Items, item)
	}
	return list, err
}

func (r *reader) pairs(ctx context.Context, depth int) (Map, error) {
	keyType, valueType, size, err := r.protocol.ReadMapBegin(ctx)
	pairs := Map{KeyType: keyType, ValueType: valueType}
	for err == nil && len(pairs.Keys) < size {
		var key, value any
		if key, err = r.value(ctx, keyType, depth+1); err == nil {
			value, err = r.value(ctx, valueType, depth+1)
		}
		pairs.Keys, pairs.Values = append(pairs.Keys, key), append(pairs.Values, value)
	}
	return pairs, err
}
