package sparkjson

import (
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"testing"
)

func TestStandardJSONReadsAsInGo(t *testing.T) {
	pieces := []string{"[", "]", "{", "}", ",", ",", ":", " ", `"a":`, `"[{"`, `"\u00e9\ud83d\ude00\n\\"`, `"\x"`, `"`, "'", "1", "0", "-", ".5", "e1", "null", "true"}
	random, valid := rand.New(rand.NewPCG(1, 1)), 0
	for range 200_000 {
		text := ""
		for range random.IntN(6) {
			text += pieces[random.IntN(len(pieces))]
		}
		text = []string{"[" + text + "]", `{"k":` + text + "}"}[random.IntN(2)]
		v, ok := First(text, Standard)
		if ok = ok && string(v) == text; ok != json.Valid([]byte(text)) {
			t.Fatalf("%s is taken for valid: %v", text, ok)
		}
		var want, got any
		if json.Unmarshal([]byte(text), &want) != nil {
			continue
		}
		if err := json.Unmarshal(AppendCompact(nil, v), &got); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%s becomes %s", text, AppendCompact(nil, v))
		}
		valid++
	}
	if valid < 10_000 {
		t.Errorf("only %d texts were valid", valid)
	}
}
