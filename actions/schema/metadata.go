package schema

import (
	"maps"

	json "github.com/goccy/go-json"
)

// Lookup decodes the metadata under key into target, and reports whether it
// was there and of target's type.
func (f Field) Lookup(key string, target any) bool {
	raw, ok := f.Metadata[key]
	return ok && string(raw) != "null" && json.Unmarshal(raw, target) == nil
}

// With returns a copy of f whose metadata holds value under key. A nil value,
// or one that has no JSON form, removes the key.
func (f Field) With(key string, value any) Field {
	metadata := make(map[string]json.RawMessage, len(f.Metadata)+1)
	maps.Copy(metadata, f.Metadata)
	delete(metadata, key)
	if raw, err := json.MarshalWithOption(value, json.DisableHTMLEscape()); err == nil && value != nil {
		metadata[key] = raw
	}
	f.Metadata = metadata
	return f
}
