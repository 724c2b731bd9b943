package actions

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	json "github.com/goccy/go-json"

	"github.com/delta/delta/internal/log/logfile"
)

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
	list := slices.Grow([]Action(nil), len(data)/512)
	var adds addScanner
	number := 0
	for line := range bytes.Lines(data) {
		number++
		if len(line) > logfile.MaxLineBytes {
			return nil, fmt.Errorf("line %d is longer than the limit of %d bytes", number, logfile.MaxLineBytes)
		}
		if line = bytes.TrimSpace(line); len(line) == 0 {
			continue
		}
		add := adds.scan(line)
		if list = append(list, Action{Add: add}); add != nil {
			continue
		}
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
