package expr

import (
	"encoding/binary"
	"math"
	"strings"
)

func (c compiler) match(n *node) kernel {
	if n.args[1].value == nil {
		return c.apply(n.args[:2], matchEachPattern(n))
	}
	m, _ := matcherOf(n, n.args[1].value.(string)) // binding has tried it
	return c.tested(n.args[0], func(b batch, v vector) bitmap {
		if n.operator == "ILIKE" {
			v = lowerCase.apply(b, v)
		}
		return m.mark(b, v)
	})
}

func matchEachPattern(n *node) routine {
	return func(b batch, args []vector) vector {
		operand := args[0]
		if n.operator == "ILIKE" {
			operand = lowerCase.apply(b, operand)
		}
		var m matcher
		var compiled string
		return eachRow(b, booleanType, b.live(args...), func(row int) (_ bool, err error) {
			if pattern := args[1].text(row); m.matches == nil || pattern != compiled {
				compiled = strings.Clone(pattern) // an error may hold on to it
				if m, err = matcherOf(n, compiled); err != nil {
					return false, err
				}
			}
			return m.matches(operand.text(row)), nil
		})
	}
}

// mark narrows the rows down by the pattern's literals, and tries the pattern
// only on those that are left in doubt.
func (m *matcher) mark(b batch, v vector) bitmap {
	rows := b.live(v)
	settled := m.onlyLiterals && bit(m.prefix != "")+bit(m.suffix != "")+bit(len(m.inner) > 0) <= 1
	if m.prefix != "" {
		rows = b.and(rows, b.markLiteral(v, m.prefix, textStart))
	}
	if m.suffix != "" {
		rows = b.and(rows, b.markLiteral(v, m.suffix, textEnd))
	}
	if len(m.inner) > 0 {
		var searched bool
		rows, searched = b.markInOrder(v, rows, m.inner)
		settled = settled && searched
	}
	if settled {
		return rows
	}
	return b.where(rows, func(row int) bool { return m.matches(v.text(row)) })
}

// anchor is where in a text a literal must be.
type anchor uint8

const (
	wholeText anchor = iota
	textStart
	textEnd
)

// markLiteral tests each row's length and one word without a branch. That is the
// literal's last word, since keys tend to share their start.
func (b batch) markLiteral(v vector, literal string, place anchor) bitmap {
	var last [wordBytes]byte
	size, skipped := len(literal), max(len(literal)-wordBytes, 0)
	copy(last[:], literal[skipped:])
	want, mask := binary.LittleEndian.Uint64(last[:]), firstBytes(size-skipped)
	mostSpare, shifts := uint(math.MaxInt32), 0
	switch place {
	case wholeText:
		mostSpare = 0
	case textEnd:
		shifts = -1
	}
	flags, data := borrow[bool](b, b.rows), v.data
	from, ends := int(v.offsets[0]), v.offsets[1:][:len(flags)]
	for i := range flags {
		to := int(ends[i])
		spare := to - from - size
		word := wordAt(data, from+skipped+spare&shifts&^(spare>>63))
		flags[i], from = (word^want)&mask|bit(uint(spare) > mostSpare) == 0, to
	}
	if skipped == 0 {
		return b.pack(flags)
	}
	for _, row := range b.rowsOf(b.and(b.pack(flags), b.active)) {
		text := v.text(int(row))
		flags[row] = text[(len(text)-size)&shifts:][:skipped] == literal[:skipped]
	}
	return b.pack(flags)
}
