package expr

import (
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

// markLiteral tests each row's length, then one word, and only then the rest.
// The word is the literal's last, since keys tend to share their start.
func (b batch) markLiteral(v vector, literal string, place anchor) bitmap {
	size, skipped := len(literal), max(len(literal)-wordBytes, 0)
	word, mask := firstWord(literal[skipped:])
	longest, anchors, start := int32(math.MaxInt32), v.offsets[:b.rows], 0
	switch place {
	case wholeText:
		longest = int32(size)
	case textEnd:
		anchors, start = v.offsets[1:], -size
	}
	fitting := b.and(markIntegers(b, view[int32](b.spanSizes(v).data), int32(size), longest), b.active)
	flags := borrow[bool](b, b.rows)
	if fitting.count() > b.rows/sparseForOthers {
		flagWords(flags, v.data, anchors, start+skipped, word, mask)
		if fitting = b.and(fitting, b.pack(flags)); skipped == 0 {
			return fitting
		}
	}
	for _, row := range b.rowsOf(fitting) {
		at := int(anchors[row]) + start
		flags[row] = wordAt(v.data, at+skipped)&mask == word && (skipped == 0 || string(v.data[at:at+skipped]) == literal[:skipped])
	}
	return b.and(fitting, b.pack(flags))
}

// flagWords says whether data has a word at a distance from each anchor.
// Inlined, its loop would run out of registers.
//
//go:noinline
func flagWords(flags []bool, data []byte, anchors []int32, distance int, word, mask uint64) {
	flags = flags[:len(anchors)]
	for i, anchor := range anchors {
		flags[i] = wordAt(data, max(int(anchor)+distance, 0))&mask == word
	}
}
