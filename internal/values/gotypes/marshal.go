package gotypes

import (
	"database/sql/driver"
	"encoding"
	"fmt"
	"reflect"
	"strconv"
	"time"
)

// recoverMethod turns a panic in a type's own method into an error.
func recoverMethod(t reflect.Type, err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("a method of %s panicked: %v", t, cause)
	}
}

// Marshal returns nil, or a bool, int64, float64, string, []byte or time.Time.
func Marshal(v reflect.Value) (_ driver.Value, err error) {
	defer recoverMethod(v.Type(), &err)
	switch methods := Addressable(v).Addr().Interface().(type) {
	case driver.Valuer:
		value, err := methods.Value()
		if bytes, isBytes := value.([]byte); err != nil || isBytes && bytes == nil {
			return nil, err
		}
		return driver.DefaultParameterConverter.ConvertValue(value)
	case encoding.TextMarshaler:
		if IsNil(v) {
			return nil, nil
		}
		text, err := methods.MarshalText()
		return string(text), err
	}
	return nil, fmt.Errorf("%s can only be read, as it has neither Value nor MarshalText", v.Type())
}

// MayBeNull reports whether Marshal is taken to give nil for some values of a type.
func MayBeNull(t reflect.Type) bool {
	if !has[driver.Valuer](t) {
		return CanBeNil(t) || !has[encoding.TextMarshaler](t)
	}
	zero, _ := Marshal(reflect.Zero(t)) // after an error it is nil
	return zero == nil || t.Kind() != reflect.Array && !IsDecimal(t)
}

// Sample returns what Marshal gives for some value of a type, or nil if it finds none that is not null.
func Sample(t reflect.Type) driver.Value {
	v := reflect.New(t).Elem()
	if sample, err := Marshal(v); err == nil && sample != nil {
		return sample
	}
	switch {
	case v.CanInt(), v.CanUint(), v.CanFloat():
		v.Set(reflect.ValueOf(1).Convert(t))
	case t.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(t, 0, 0))
	case t.Kind() == reflect.Map:
		v.Set(reflect.MakeMap(t))
	case IsTime(t):
		v.Set(reflect.ValueOf(time.Unix(1, 0)).Convert(t))
	case t.Kind() == reflect.Struct:
		if f, found := t.FieldByName("Valid"); found && f.Type.Kind() == reflect.Bool {
			if valid, err := v.FieldByIndexErr(f.Index); err == nil && valid.CanSet() {
				valid.SetBool(true)
			}
		}
	}
	if sample, err := Marshal(v); err == nil {
		return sample
	}
	return nil
}

// Text spells a result of Marshal that is not nil.
func Text(value driver.Value) string {
	switch value := value.(type) {
	case string:
		return value
	case []byte:
		return string(value)
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64)
	case time.Time:
		return value.Format("2006-01-02T15:04:05.999999Z07:00")
	}
	return fmt.Sprint(value)
}

// Unmarshal undoes Marshal. Text spells the value, for a type that takes nothing else.
func Unmarshal(target reflect.Value, value driver.Value, text func() []byte) (err error) {
	t, methods := target.Type(), target.Addr().Interface()
	defer recoverMethod(t, &err)
	_, isValuer := methods.(driver.Valuer)
	byScan, scans := methods.(scanner)
	byText, takesText := methods.(encoding.TextUnmarshaler)
	switch {
	case scans && (isValuer || !takesText):
		return byScan.Scan(value)
	case value == nil:
		return nil
	}
	return byText.UnmarshalText(text())
}
