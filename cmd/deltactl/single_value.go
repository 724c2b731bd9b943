package main

import (
	"fmt"
	"regexp"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// singleValue is a flag that takes one value. Left alone, it would keep the last of
// several, and read 010 as eight.
type singleValue struct {
	pflag.Value
	given *string
}

var leadingZeros = regexp.MustCompile(`^([+-]?)0+(\d)`)

func (v *singleValue) Set(text string) error {
	if v.given != nil && *v.given != text {
		return fmt.Errorf("it has been given as %q too, and takes one value; join predicates with AND", *v.given)
	}
	if v.given = new(text); v.Type() == "int" || v.Type() == "int64" {
		text = leadingZeros.ReplaceAllString(text, "$1$2")
	}
	return v.Value.Set(text)
}

// takeSingleValues applies singleValue to a command and those below it.
func takeSingleValues(cmd *cobra.Command) {
	for _, flags := range []*pflag.FlagSet{cmd.Flags(), cmd.PersistentFlags()} {
		flags.VisitAll(func(flag *pflag.Flag) {
			_, isDone := flag.Value.(*singleValue)
			if kind := flag.Value.Type(); !isDone && kind != "bool" && kind != "stringArray" && kind != "stringSlice" {
				flag.Value = &singleValue{Value: flag.Value}
			}
		})
	}
	for _, below := range cmd.Commands() {
		takeSingleValues(below)
	}
}
