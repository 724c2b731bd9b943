package metastore

import (
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/delta/delta/actions/schema"
)

const (
	// copiedKey lists the checksums of the comments that came from the log. Those go when
	// the log's do, and any other was written in the catalog by someone, and stays.
	copiedKey = "deltactl.copiedComments"
	// asidePrefix, with the checksum of a column's name, holds such a comment while its column is not listed.
	asidePrefix = "deltactl.comment."
)

// comments merges those of an entry with the log's. The table's own is under the name "".
type comments struct {
	stored, parameters map[string]string
	copied, copies     []string
}

func commentsOf(record Record) *comments {
	c := &comments{stored: map[string]string{"": record.Comment}, parameters: record.Parameters, copied: strings.Fields(record.Parameters[copiedKey])}
	if !isPlaceholder(record.Columns) {
		for _, column := range slices.Concat(record.Columns, record.PartitionKeys) {
			c.stored[strings.ToLower(column.Name)] = column.Comment
		}
	}
	return c
}

func (c *comments) choose(name, inLog string) string {
	if inLog != "" {
		c.copies = append(c.copies, checksum(name, inLog))
		return inLog
	}
	return c.byOther(name)
}

func (c *comments) byOther(name string) string {
	stored, isListed := c.stored[name]
	if !isListed {
		return c.parameters[asideKey(name)]
	} else if slices.Contains(c.copied, checksum(name, stored)) {
		return ""
	}
	return stored
}

// byOthers returns the fields as columns that have only a name and the comment that someone else wrote.
func (c *comments) byOthers(fields schema.Schema) (columns []Column) {
	for _, field := range fields {
		name := strings.ToLower(field.Name)
		columns = append(columns, Column{Name: name, Comment: c.byOther(name)})
	}
	return columns
}

func asideKey(name string) string { return asidePrefix + checksum(name) }

// setAside makes the parameters hold the comments of these columns, and of no others.
func setAside(parameters map[string]string, columns []Column) {
	maps.DeleteFunc(parameters, func(key, _ string) bool { return strings.HasPrefix(key, asidePrefix) })
	for _, column := range columns {
		if column.Comment != "" {
			parameters[asideKey(column.Name)] = column.Comment
		}
	}
}

// Shortened returns a record with only its first columns. What others wrote on the rest comes back with them.
func (r Record) Shortened(count int) Record {
	comments := commentsOf(r)
	r.Parameters = maps.Clone(r.Parameters)
	for _, column := range r.Columns[count:] {
		if comment := comments.byOther(column.Name); comment != "" {
			r.Parameters[asideKey(column.Name)] = comment
		}
	}
	r.Columns = r.Columns[:count]
	return r
}

func (c *comments) noteIn(parameters map[string]string) {
	delete(parameters, copiedKey)
	if len(c.copies) > 0 {
		parameters[copiedKey] = oneLine(strings.Join(c.copies, " "), maxParameterBytes)
	}
}

// oneLine fits a text to Glue's pattern for one, and to a length in bytes.
func oneLine(text string, limit int) string {
	text = strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || r == 0xFFFE || r == 0xFFFF {
			return ' '
		}
		return r
	}, text)
	return strings.TrimSpace(strings.ToValidUTF8(text[:min(len(text), limit)], ""))
}
