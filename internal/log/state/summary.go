package state

import (
	"bytes"
	"slices"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/log/logfile"
)

// decodeSummary is actions.Decode without the add, remove and cdc actions, which it
// passes over unparsed.
func decodeSummary(data []byte) ([]actions.Action, error) {
	var rest []byte
	for line := range bytes.Lines(data) {
		if len(line) <= logfile.MaxLineBytes && looksLikeFileAction(bytes.TrimSpace(line)) {
			// A blank line keeps the numbers in errors right.
			rest = append(rest, '\n')
		} else {
			rest = append(rest, line...)
		}
	}
	list, err := actions.Decode(rest)
	return slices.DeleteFunc(list, func(a actions.Action) bool { return a.Add != nil || a.Remove != nil || a.CDC != nil }), err
}

func looksLikeFileAction(line []byte) bool {
	return bytes.HasSuffix(line, []byte("}}")) && (bytes.HasPrefix(line, []byte(`{"add":{`)) ||
		bytes.HasPrefix(line, []byte(`{"remove":{`)) || bytes.HasPrefix(line, []byte(`{"cdc":{`)))
}
