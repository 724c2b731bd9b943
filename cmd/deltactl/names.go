package main

import (
	"errors"
	"strings"

	"github.com/spf13/pflag"

	"github.com/delta/delta/internal/table/meta"
)

// nameList is a flag that takes column names: a,b or a,`b,c`. It may be repeated.
type nameList struct {
	names *[]string
	// plain says that the names are not paths, and are wanted without their backticks.
	plain bool
	// transforms also takes items such as bucket(16, id).
	transforms bool
}

// pathsVar registers a flag whose columns may be nested.
func pathsVar(flags *pflag.FlagSet, names *[]string, flag, usage string) {
	flags.Var(nameList{names: names}, flag, usage)
}

func namesVar(flags *pflag.FlagSet, names *[]string, flag, usage string) {
	flags.Var(nameList{names: names, plain: true}, flag, usage)
}

func (l nameList) Set(list string) error {
	cut := func(list string) (string, string, bool) { return meta.CutName(list, ',') }
	if l.transforms {
		cut = meta.CutPartition
	}
	for more := strings.TrimSpace(list) != ""; more; {
		var name string
		if name, list, more = cut(list); name == "" {
			return errors.New("a name is missing; one that holds a comma takes backticks")
		}
		if l.plain {
			name = meta.UnquoteName(name)
		}
		*l.names = append(*l.names, name)
	}
	return nil
}

func (l nameList) String() string { return strings.Join(*l.names, ",") }

func (l nameList) Type() string { return "stringSlice" }
