package property

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

var isBool = oneOf("true", "false")

func oneOf(words ...string) func(string) error {
	return func(value string) error {
		if slices.ContainsFunc(words, func(word string) bool { return strings.EqualFold(word, value) }) {
			return nil
		}
		return fmt.Errorf("it must be one of %s", strings.Join(words, ", "))
	}
}

// listOf accepts any number of the words, with commas between.
func listOf(words ...string) func(string) error {
	return func(value string) error {
		for _, item := range SplitList(value) {
			if err := oneOf(words...)(item); err != nil {
				return err
			}
		}
		return nil
	}
}

// SplitList returns the words of a value that lists some.
func SplitList(value string) []string {
	return strings.FieldsFunc(value, func(c rune) bool { return c == ',' || c == ' ' })
}

func atLeast(least int64) func(string) error {
	return func(value string) error {
		if n, err := strconv.ParseInt(value, 10, 64); err != nil || n < least {
			return fmt.Errorf("it must be a whole number, %d or more", least)
		}
		return nil
	}
}

func isSize(value string) error {
	if n, err := ParseSize(value); err != nil || n < 1 {
		return errors.New("it must be a positive size such as 134217728 or 128mb")
	}
	return nil
}

func isInterval(value string) error {
	_, err := parseInterval(value)
	return err
}

var parquetVersion = regexp.MustCompile(`^(1\.0\.0|2\.\d+\.\d+)$`)

func isParquetVersion(value string) error {
	if !parquetVersion.MatchString(value) {
		return errors.New("it must be 1.0.0 or 2.MINOR.PATCH")
	}
	return nil
}

// ParseSize reads a number with an optional binary unit, as in 64k, 128mb or 1GiB.
func ParseSize(text string) (int64, error) {
	lower := strings.ToLower(strings.TrimSpace(text))
	digits := strings.TrimRight(lower, "kmgtib ")
	unit := strings.TrimSpace(lower[len(digits):])
	shift := 0
	if unit != "" && unit != "b" {
		shift = 10 * (strings.IndexByte("kmgt", unit[0]) + 1)
		if rest := unit[1:]; shift == 0 || rest != "" && rest != "b" && rest != "ib" {
			return 0, fmt.Errorf("%q is not a size", text)
		}
	}
	n, err := strconv.ParseInt(digits, 10, 64)
	if err != nil || n<<shift>>shift != n {
		return 0, fmt.Errorf("%q is not a size", text)
	}
	return n << shift, nil
}

var intervalUnits = map[string]time.Duration{
	"week": 7 * 24 * time.Hour, "day": 24 * time.Hour, "hour": time.Hour, "minute": time.Minute,
	"second": time.Second, "millisecond": time.Millisecond, "microsecond": time.Microsecond, "nanosecond": time.Nanosecond,
}

var errInterval = errors.New(`it must be an interval such as "interval 7 days", in weeks or a smaller unit`)

// parseInterval reads Spark's syntax. One too long for a Duration is the longest Duration.
func parseInterval(text string) (time.Duration, error) {
	words := strings.Fields(strings.TrimPrefix(strings.ToLower(text), "interval"))
	if len(words) == 0 || len(words)%2 != 0 {
		return 0, errInterval
	}
	var total time.Duration
	for pair := range slices.Chunk(words, 2) {
		count, err := strconv.ParseInt(strings.Trim(pair[0], "'"), 10, 64)
		unit := intervalUnits[strings.TrimSuffix(pair[1], "s")]
		if err != nil || count < 0 || unit == 0 {
			return 0, errInterval
		}
		if count > int64((math.MaxInt64-total)/unit) {
			return math.MaxInt64, nil
		}
		total += time.Duration(count) * unit
	}
	return total, nil
}
