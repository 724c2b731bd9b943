package metastore

import (
	"slices"
	"strings"
	"unicode"
)

// copiedKey lists the checksums of the comments that came from the log. Those go when
// the log's do, and any other was written in the catalog by someone, and stays.
const copiedKey = "deltactl.copiedComments"

// comments merges those of an entry with the log's. The table's own is under the name "".
type comments struct {
	stored         map[string]string
	copied, copies []string
}

func commentsOf(record Record) *comments {
	c := &comments{stored: map[string]string{"": record.Comment}, copied: strings.Fields(record.Parameters[copiedKey])}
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
	if stored := c.stored[name]; stored != "" && !slices.Contains(c.copied, checksum(name, stored)) {
		return stored
	}
	return ""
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
