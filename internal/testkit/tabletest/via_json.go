package tabletest

import (
	"encoding/json"
	"testing"
)

// ViaJSON returns a value as another process would get it.
func ViaJSON[T any](t testing.TB, value T) (decoded T) {
	t.Helper()
	OK(t, json.Unmarshal(Must(json.Marshal(value))(t), &decoded))
	return decoded
}
