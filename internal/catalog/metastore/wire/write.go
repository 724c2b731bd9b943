package wire

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/apache/thrift/lib/go/thrift"
)

// Write sends a message in one piece.
func Write(ctx context.Context, to io.Writer, message Message) error {
	buffer := thrift.NewTMemoryBuffer()
	protocol := thrift.NewTBinaryProtocolConf(buffer, &thrift.TConfiguration{TBinaryStrictWrite: new(true)})
	if err := errors.Join(protocol.WriteMessageBegin(ctx, message.Method, message.Type, message.Sequence), write(ctx, protocol, message.Body)); err != nil {
		return err
	}
	_, err := to.Write(buffer.Bytes())
	return err
}

func write(ctx context.Context, p *thrift.TBinaryProtocol, value any) (err error) {
	switch v := value.(type) {
	case bool:
		return p.WriteBool(ctx, v)
	case int8:
		return p.WriteByte(ctx, v)
	case int16:
		return p.WriteI16(ctx, v)
	case int32:
		return p.WriteI32(ctx, v)
	case int64:
		return p.WriteI64(ctx, v)
	case float64:
		return p.WriteDouble(ctx, v)
	case string:
		return p.WriteString(ctx, v)
	case Struct:
		for _, id := range slices.Sorted(maps.Keys(v)) {
			err = errors.Join(err, p.WriteFieldBegin(ctx, "", typeOf(v[id]), id), write(ctx, p, v[id]))
		}
		return errors.Join(err, p.WriteFieldStop(ctx))
	case List:
		err = p.WriteListBegin(ctx, v.Type, len(v.Items))
		for _, item := range v.Items {
			err = errors.Join(err, write(ctx, p, item))
		}
		return err
	case Map:
		err = p.WriteMapBegin(ctx, v.KeyType, v.ValueType, len(v.Keys))
		for i, key := range v.Keys {
			err = errors.Join(err, write(ctx, p, key), write(ctx, p, v.Values[i]))
		}
		return err
	}
	return fmt.Errorf("a %T has no form in Thrift", value)
}

func typeOf(value any) thrift.TType {
	switch v := value.(type) {
	case bool:
		return thrift.BOOL
	case int8:
		return thrift.BYTE
	case int16:
		return thrift.I16
	case int32:
		return thrift.I32
	case int64:
		return thrift.I64
	case float64:
		return thrift.DOUBLE
	case string:
		return thrift.STRING
	case Struct:
		return thrift.STRUCT
	case Map:
		return thrift.MAP
	case List:
		if v.IsSet {
			return thrift.SET
		}
		return thrift.LIST
	}
	return thrift.VOID
}
