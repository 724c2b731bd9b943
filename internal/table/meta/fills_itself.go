package meta

import (
	"strings"

	"github.com/delta/delta/actions/schema"
)

// FillsItself reports whether leaving a column out differs from giving nulls.
func FillsItself(column schema.Field) bool {
	for key := range column.Metadata {
		if key == DefaultKey || key == GenerationKey || strings.HasPrefix(key, "delta.identity.") {
			return true
		}
	}
	return false
}
