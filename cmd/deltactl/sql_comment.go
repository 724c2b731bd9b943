package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// shieldSQLComment puts a space before a STATEMENT that starts with a comment, which would be taken for a flag.
func shieldSQLComment(root *cobra.Command, args []string) []string {
	cmd, _, err := root.Find(args)
	if err != nil || cmd.Name() != "sql" {
		return args
	}
	takesValue := map[string]bool{}
	note := func(flag *pflag.Flag) {
		takesValue["--"+flag.Name] = flag.NoOptDefVal == ""
		if flag.Shorthand != "" {
			takesValue["-"+flag.Shorthand] = flag.NoOptDefVal == ""
		}
	}
	cmd.Flags().VisitAll(note)
	root.PersistentFlags().VisitAll(note)
	args = slices.Clone(args)
	for i := 0; i < len(args); i++ {
		name, _, _ := strings.Cut(args[i], "=")
		if _, isFlag := takesValue[name]; takesValue[args[i]] {
			i++
		} else if !isFlag && strings.HasPrefix(name, "--") && strings.ContainsAny(args[i], "\r\n") {
			args[i] = " " + args[i]
		}
	}
	return args
}
