package commit

import json "github.com/goccy/go-json"

// Parameter spells strings, or lists or maps of them, as one of a transaction's Parameters.
func Parameter(value any) string {
	text, _ := json.MarshalWithOption(value, json.DisableHTMLEscape()) // strings always encode
	return string(text)
}
