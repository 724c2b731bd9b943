package main

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"
)

// completeWith offers fixed values for a flag.
func completeWith(cmd *cobra.Command, flag string, choices ...string) {
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)) // it fails only for an unknown flag
}

// addCompletions offers directories for each command's table, and that table's
// columns for the flags that take some.
func (a *app) addCompletions(root *cobra.Command) {
	for _, cmd := range root.Commands() {
		if cmd.ValidArgsFunction == nil && strings.Contains(cmd.Use, " TABLE") {
			cmd.ValidArgsFunction = completeTable
		}
		for _, flag := range []string{"columns", "zorder", "on"} {
			if cmd.Flags().Lookup(flag) != nil {
				_ = cmd.RegisterFlagCompletionFunc(flag, a.completeColumns)
			}
		}
	}
}

func completeTable(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	if len(args) == 0 {
		return nil, cobra.ShellCompDirectiveFilterDirs
	}
	return nil, cobra.ShellCompDirectiveDefault
}

// completeColumns finishes the last name of a list such as id,cou.
func (a *app) completeColumns(cmd *cobra.Command, args []string, typed string) (names []string, _ cobra.ShellCompDirective) {
	const patience, directive = 2 * time.Second, cobra.ShellCompDirectiveNoFileComp
	if len(args) == 0 {
		return nil, directive
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), patience)
	defer cancel()
	cmd.SetContext(ctx)
	if a.reachStores(cmd) != nil {
		return nil, directive
	}
	table, err := a.openTable(cmd, args[0])
	if err != nil {
		return nil, directive
	}
	defer a.closeTable(table)
	snapshot, err := table.Latest(ctx)
	if err != nil {
		return nil, directive
	}
	earlier := typed[:strings.LastIndexByte(typed, ',')+1]
	for _, name := range snapshot.Schema().Names() {
		// Shells expand what they are offered, and a table's names are anybody's text.
		if plainWord.MatchString(name) && strings.HasPrefix(earlier+name, typed) {
			names = append(names, earlier+name)
		}
	}
	return names, directive
}
