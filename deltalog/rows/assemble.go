package rows

import (
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/data/write"
)

// assemble makes a column of the forms that the layout has chosen. It shares their memory.
func (l *layout) assemble(e *encoded) (arrow.ArrayData, error) {
	if l.isPlain {
		e = e.plain
	}
	switch {
	case e.err != nil:
		return nil, e.err
	case l.inner != nil:
		return l.children[0].assemble(&e.children[0])
	case l.text:
		return l.convertText(e)
	}
	children, err := l.assembleChildren(e)
	if err != nil {
		return nil, err
	}
	buffers := e.buffers[:2]
	switch l.typ.Kind {
	case schema.String, schema.Binary:
		buffers = e.buffers[:3]
	case schema.DayTimeInterval:
		buffers = inMicroseconds(e)
	case schema.Struct:
		buffers = e.buffers[:1]
	case schema.Map:
		entry := l.arrow.(*arrow.MapType).Elem()
		children = []arrow.ArrayData{array.NewData(entry, children[0].Len(), []*memory.Buffer{nil}, []arrow.ArrayData{children[1], children[0]}, 0, 0)}
	}
	return array.NewData(l.arrow, e.length, buffers, children, e.nulls, 0), nil
}

func (l *layout) assembleChildren(e *encoded) (children []arrow.ArrayData, err error) {
	children = make([]arrow.ArrayData, len(l.children))
	for i, child := range l.children {
		if children[i], err = child.assemble(&e.children[i]); err == nil {
			continue
		}
		if element, isOfOne := errors.AsType[*errs.RowError](err); isOfOne && l.elem != nil {
			after, _ := slices.BinarySearch(arrow.GetData[int32](e.buffers[1].Bytes()), int32(element.Row)+1)
			err = errs.AtRow(after-1, err)
		}
		return nil, err
	}
	return children, nil
}

func (l *layout) convertText(e *encoded) (_ arrow.ArrayData, err error) {
	from := schema.Type{Kind: schema.Binary}
	column := array.MakeFromData(array.NewData(from.Arrow(), e.length, e.buffers[:], nil, e.nulls, 0))
	if l.typ.Kind == schema.Binary {
		return column.Data(), nil
	}
	for _, to := range []schema.Type{{Kind: schema.String}, l.typ} {
		if column, err = write.Convert(column, from, to); err != nil {
			return nil, l.mismatchf("%w", err)
		}
		from = to
	}
	return column.Data(), nil
}
