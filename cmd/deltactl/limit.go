package main

import "strconv"

// limitFlag is a --limit, which may be 0 and is absent by default.
type limitFlag struct {
	n   int64
	set bool
}

func (l *limitFlag) Set(text string) (err error) {
	if l.n, err = strconv.ParseInt(text, 10, 64); err != nil || l.n < 0 {
		return usagef("it must be a whole number, 0 or more")
	}
	l.set = true
	return nil
}

func (l *limitFlag) String() string { return strconv.FormatInt(l.n, 10) }
func (l *limitFlag) Type() string   { return "int" }

func (l *limitFlag) reached(count int64) bool { return l.set && count >= l.n }
