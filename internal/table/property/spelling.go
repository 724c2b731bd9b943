package property

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// smallNumbers lists the properties that Spark parses into 32 bits.
var smallNumbers = []string{CheckpointInterval, IndexedColumns, PrefixLength, StringPrefix}

// SpellValue returns the one spelling of a value that every engine parses. They
// differ in the letter case, blanks and units that they take, and delta-rs falls
// back on the default in silence. An invalid value, or free text, stays as it is.
func SpellValue(key, value string) string {
	if known[key].check == nil || check(key, value) != nil {
		return value
	}
	value = strings.ToLower(strings.TrimSpace(value))
	if number, err := ParseSize(value); err == nil {
		if slices.Contains(smallNumbers, key) {
			number = min(number, math.MaxInt32)
		}
		return strconv.FormatInt(number, 10)
	}
	if length, err := parseInterval(value); err == nil {
		return spellInterval(value, length)
	}
	if key == IsolationLevel {
		return strings.NewReplacer("write", "Write", "serializable", "Serializable").Replace(value)
	}
	var words []string
	for _, word := range SplitList(value) {
		if !slices.Contains(words, word) {
			words = append(words, word)
		}
	}
	return strings.Join(words, ",")
}

// spellInterval gives "interval N unit". delta-rs needs the first word and reads
// only one unit; Spark has no nanoseconds.
func spellInterval(text string, length time.Duration) string {
	if words := strings.Fields(strings.TrimPrefix(text, "interval")); len(words) == 2 && !strings.HasPrefix(words[1], "nano") {
		count, _ := ParseSize(strings.Trim(words[0], "'"))
		return fmt.Sprintf("interval %d %s", count, words[1])
	}
	for _, unit := range []string{"day", "hour", "minute", "second", "millisecond", "microsecond"} {
		if length%intervalUnits[unit] == 0 {
			return fmt.Sprintf("interval %d %ss", length/intervalUnits[unit], unit)
		}
	}
	return fmt.Sprintf("interval %d microseconds", length/time.Microsecond+1)
}
