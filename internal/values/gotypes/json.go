package gotypes

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/delta/delta/internal/values"
)

var rawType = reflect.TypeFor[json.RawMessage]()

// IsJSON is true of json.RawMessage, and of maps and slices whose values may be anything.
func IsJSON(t reflect.Type) bool {
	return t == rawType || holdsAny(t)
}

func holdsAny(t reflect.Type) bool {
	return (t.Kind() == reflect.Map || t.Kind() == reflect.Slice) && t.Elem() == reflect.TypeFor[any]()
}

// MarshalJSON returns a string, or nil for a value that is nil. A json.RawMessage keeps its spelling.
func MarshalJSON(v reflect.Value) (_ any, err error) {
	defer recoverMethod(v.Type(), &err)
	switch {
	case IsNil(v), v.Type() == rawType && v.Len() == 0:
		return nil, nil
	case v.Type() == rawType && !json.Valid(v.Bytes()):
		return nil, fmt.Errorf("%.60q is not JSON", v.Bytes())
	case v.Type() == rawType:
		return string(v.Bytes()), nil
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err = encoder.Encode(Addressable(v).Addr().Interface())
	return strings.TrimSuffix(text.String(), "\n"), err
}

// UnmarshalJSON keeps the text. Where the target says no type, a number is a
// float64 unless that would lose digits, and then a json.Number.
func UnmarshalJSON(target reflect.Value, text []byte) (err error) {
	t := target.Type()
	defer recoverMethod(t, &err)
	switch {
	case !json.Valid(text):
		return fmt.Errorf("%.60q is not JSON", text)
	case t == rawType:
		target.SetBytes(text)
		return nil
	case !holdsAny(t) && t != reflect.TypeFor[any]():
		return json.Unmarshal(text, target.Addr().Interface())
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if err = decoder.Decode(target.Addr().Interface()); err == nil {
		target.Set(withFloats(target))
	}
	return err
}

func withFloats(v reflect.Value) reflect.Value {
	if v.Kind() == reflect.Interface && !v.IsNil() {
		v = v.Elem()
	}
	switch v.Kind() {
	case reflect.Map:
		for _, key := range v.MapKeys() {
			v.SetMapIndex(key, withFloats(v.MapIndex(key)))
		}
	case reflect.Slice:
		for i := range v.Len() {
			v.Index(i).Set(withFloats(v.Index(i)))
		}
	case reflect.String:
		if number, isNumber := reflect.TypeAssert[json.Number](v); isNumber {
			if f, err := number.Float64(); err == nil && digitsOf(string(number)) == digitsOf(strconv.FormatFloat(f, 'e', -1, 64)) {
				return reflect.ValueOf(f)
			}
		}
	}
	return v
}

func digitsOf(number string) string {
	numeral, _ := values.ParseNumeral(number)
	return strings.TrimRight(numeral.Digits, "0")
}
