package main

import (
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

var update = flag.Bool("update", false, "rewrite docs/reference/cli.md and docs/cli.txt from the commands")

func allCommands() (commands []*cobra.Command) {
	var walk func(*cobra.Command)
	walk = func(cmd *cobra.Command) {
		commands = append(commands, cmd)
		for _, child := range cmd.Commands() {
			walk(child)
		}
	}
	walk(newRootCommand(&app{stderr: io.Discard}))
	return commands
}

func wantFile(t *testing.T, name, content string) {
	t.Helper()
	if *update {
		if err := os.WriteFile("../../"+name, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if stored, err := os.ReadFile("../../" + name); err != nil || string(stored) != content {
		t.Errorf("%s differs from the commands (%v): run this test with -update", name, err)
	}
}

func TestEveryCommandHasAnExample(t *testing.T) {
	for _, cmd := range allCommands() {
		if cmd.Short == "" || !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("%s has no summary or no example", cmd.CommandPath())
		}
	}
}

func TestTheCommandsAreAsListed(t *testing.T) {
	var lines []string
	for _, cmd := range allCommands() {
		lines = append(lines, cmd.CommandPath())
		cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
			if lines = append(lines, cmd.CommandPath()+" --"+f.Name); f.Shorthand != "" {
				lines = append(lines, cmd.CommandPath()+" -"+f.Shorthand)
			}
		})
	}
	for _, a := range alterations {
		lines = append(lines, "deltactl alter "+a.name)
	}
	slices.Sort(lines)
	wantFile(t, "docs/cli.txt", strings.Join(lines, "\n")+"\n")
}

func TestTheReferenceIsTheHelp(t *testing.T) {
	var page strings.Builder
	page.WriteString("# Command reference\n\nGenerated from the commands by `go test ./cmd/deltactl -update`.\n" +
		"`deltactl completion bash|zsh|fish|powershell` prints a completion script.\n")
	inputFlagsOnly := &cobra.Command{}
	new(inputFlags).register(inputFlagsOnly)
	for _, cmd := range allCommands() {
		text := cmd.Long
		if text == "" {
			text = cmd.Short + "."
		}
		text = strings.Replace(text, inputHelp, "FILE is as under Input.", 1)
		fmt.Fprintf(&page, "\n## %s\n\n```text\n%s\n\n%s\n\n%s\n```\n", cmd.CommandPath(), strings.TrimSuffix(cmd.UseLine(), " [flags]"), text, cmd.Example)
		page.WriteString(flagTable(cmd.LocalFlags(), inputFlagsOnly.Flags()))
	}
	fmt.Fprintf(&page, "\n## Input\n\n%s\n\n`append`, `ingest`, `merge` and `overwrite` take these flags. [Input files](input.md) has the rules.\n%s",
		inputHelp, flagTable(inputFlagsOnly.Flags(), new(pflag.FlagSet)))
	wantFile(t, "docs/reference/cli.md", page.String())
}

func flagTable(flags, except *pflag.FlagSet) string {
	var rows strings.Builder
	flags.VisitAll(func(f *pflag.Flag) {
		if except.Lookup(f.Name) != nil {
			return
		}
		operand, usage := pflag.UnquoteUsage(f)
		if !slices.Contains([]string{"", "0", "false", "[]"}, f.DefValue) {
			usage += " (default " + f.DefValue + ")"
		}
		name := "--" + f.Name
		if f.Shorthand != "" {
			name = "-" + f.Shorthand + ", " + name
		}
		fmt.Fprintf(&rows, "| `%s` | %s |\n", strings.TrimSpace(name+" "+operand), usage)
	})
	if rows.Len() == 0 {
		return ""
	}
	return "\n| Flag | Meaning |\n|---|---|\n" + rows.String()
}
