package actions

import (
	"bytes"
	"errors"
	"fmt"

	json "github.com/goccy/go-json"
)

// MaxLineBytes is the length of the longest line that Decode reads.
const MaxLineBytes = 256 << 20

// Encode returns the content of a commit file that holds the actions.
func Encode(list []Action) ([]byte, error) {
	var out []byte
	for i := range list {
		line, err := marshal(&list[i])
		if err != nil {
			return nil, fmt.Errorf("encode action %d: %w", i+1, err)
		}
		out = append(append(out, line...), '\n')
	}
	return out, nil
}

// Decode reads the content of a commit file. Unknown actions and fields are
// ignored. An error names the line.
func Decode(data []byte) ([]Action, error) {
	return decodeLines(data, func([]byte) bool { return true })
}

// DecodeSummary is Decode without the add, remove and cdc actions, which it
// passes over unparsed.
func DecodeSummary(data []byte) ([]Action, error) {
	list, err := decodeLines(data, func(line []byte) bool { return !looksLikeFileAction(line) })
	kept := list[:0]
	for _, action := range list {
		if action.Add == nil && action.Remove == nil && action.CDC == nil {
			kept = append(kept, action)
		}
	}
	return kept, err
}

func looksLikeFileAction(line []byte) bool {
	return bytes.HasSuffix(line, []byte("}}")) && (bytes.HasPrefix(line, []byte(`{"add":{`)) ||
		bytes.HasPrefix(line, []byte(`{"remove":{`)) || bytes.HasPrefix(line, []byte(`{"cdc":{`)))
}

func decodeLines(data []byte, wanted func(line []byte) bool) ([]Action, error) {
	var list []Action
	number := 0
	for line := range bytes.Lines(data) {
		number++
		if len(line) > MaxLineBytes {
			return nil, fmt.Errorf("line %d is longer than the limit of %d bytes", number, MaxLineBytes)
		}
		if line = bytes.TrimSpace(line); len(line) == 0 || !wanted(line) {
			continue
		}
		list = append(list, Action{})
		if err := decodeLine(line, &list[len(list)-1]); err != nil {
			return nil, fmt.Errorf("line %d: %w", number, err)
		}
	}
	return list, nil
}

func decodeLine(line []byte, action *Action) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("malformed JSON: %v", cause)
		}
	}()
	// The decoder takes a NUL for the end of its input.
	if line[0] != '{' || bytes.IndexByte(line, 0) >= 0 {
		return errors.New("not a JSON object")
	}
	if err := json.Unmarshal(line, action); err != nil {
		return fmt.Errorf("malformed JSON: %w", err)
	}
	if action.Add != nil && action.Add.Path == "" || action.Remove != nil && action.Remove.Path == "" ||
		action.CDC != nil && action.CDC.Path == "" {
		return errors.New("a file action has no path")
	}
	return nil
}
