package main

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/delta/delta/cmd/deltactl/internal/output"
	"github.com/delta/delta/internal/table/property"
)

// parseSize reads the value of a flag. Empty is 0, which the library takes for its default.
func parseSize(flag, text string) (int64, error) {
	if text == "" {
		return 0, nil
	}
	size, err := property.ParseSize(text)
	if err != nil || size <= 0 {
		return 0, usagef("--%s %q is not a size such as 512mb", flag, text)
	}
	return size, nil
}

var (
	durationPart  = regexp.MustCompile(`^(\d+(?:\.\d+)?) *([a-z]+) *`)
	durationUnits = map[string]time.Duration{
		"s": time.Second, "sec": time.Second, "second": time.Second, "m": time.Minute, "min": time.Minute, "minute": time.Minute,
		"h": time.Hour, "hour": time.Hour, "d": 24 * time.Hour, "day": 24 * time.Hour, "w": 7 * 24 * time.Hour, "week": 7 * 24 * time.Hour,
		"ms": time.Millisecond,
	}
)

// parseDuration reads such as 7d, 1h30m or "2 hours". Only zero needs no unit.
func parseDuration(text string) (total time.Duration, ok bool) {
	const longest = 250 * 365 * 24 * time.Hour
	rest := strings.ToLower(strings.TrimSpace(text))
	if rest == "0" || rest == "" {
		return 0, rest == "0"
	}
	for rest != "" {
		part := durationPart.FindStringSubmatch(rest)
		if part == nil {
			return 0, false
		}
		unit, known := durationUnits[part[2]]
		if !known {
			unit, known = durationUnits[strings.TrimSuffix(part[2], "s")]
		}
		count, _ := strconv.ParseFloat(part[1], 64)
		if !known || count*float64(unit) > float64(longest-total) {
			return 0, false
		}
		total, rest = total+time.Duration(count*float64(unit)), rest[len(part[0]):]
	}
	return total, true
}

// durationFlag takes what parseDuration does.
type durationFlag time.Duration

func durationVar(flags *pflag.FlagSet, target *time.Duration, name string, initial time.Duration, usage string) {
	*target = initial
	flags.Var((*durationFlag)(target), name, usage)
}

func (d *durationFlag) String() string { return time.Duration(*d).String() }
func (d *durationFlag) Type() string   { return "duration" }

func (d *durationFlag) Set(text string) error {
	duration, ok := parseDuration(text)
	if !ok {
		return errors.New("it is not a duration such as 500ms, 2m or 7d")
	}
	*d = durationFlag(duration)
	return nil
}

func countFiles(n int64) string { return output.Count(n, "file") }
