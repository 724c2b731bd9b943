package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/cmd/deltactl/internal/server/access"
)

func newTokenCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "token COMMAND",
		Short: "Make and revoke the tokens of deltactl serve",
		Long: `Make and revoke the tokens of deltactl serve. FOLDER, which serve takes as --tokens,
has a file for each, with only a hash of its secret. A running server sees a change at once.`,
		Example: "  deltactl token create ./tokens loader --grant 'write:sales.*'",
		Args:    subcommandOnly,
		RunE:    func(*cobra.Command, []string) error { return usagef("COMMAND is missing: create, list or revoke") },
	}
	cmd.AddCommand(newTokenCreateCommand(app), newTokenListCommand(app), newTokenRevokeCommand(app))
	return cmd
}

type tokenResult struct {
	Name  string `json:"name"`
	Token string `json:"token,omitempty"`
}

func newTokenCreateCommand(app *app) *cobra.Command {
	var given []string
	cmd := &cobra.Command{
		Use:   "create FOLDER NAME --grant LEVEL:PATTERN",
		Short: "Make a token, and print its secret this once",
		Long: `Make a token, and print its secret this once. LEVEL is read, write or admin. Write does
not include read, and admin includes both. In PATTERN, * stands for any text.`,
		Example: "  deltactl token create ./tokens loader --grant 'write:sales.*' --grant read:sales.orders",
		Args:    operands("FOLDER", "NAME"),
	}
	cmd.Flags().StringArrayVar(&given, "grant", nil, "allow `LEVEL:PATTERN`; may be repeated")
	cmd.RunE = app.action(printsResult, func(cmd *cobra.Command, args []string, out *printer) (err error) {
		if len(given) == 0 {
			return usagef("--grant is missing: give one such as --grant 'read:sales.*'")
		}
		grants := make([]access.Grant, len(given))
		for i, text := range given {
			if grants[i], err = access.ParseGrant(text); err != nil {
				return usageError{err}
			}
		}
		if app.writesFile() {
			return usagef("a token is printed, so that no file is left with it by mistake: redirect the output where it belongs")
		}
		secret, err := access.Folder(args[0]).Create(cmd.Context(), args[1], grants)
		if err != nil {
			return err
		}
		return out.result(tokenResult{args[1], secret}, secret)
	})
	return cmd
}

func newTokenListCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{Use: "list FOLDER", Short: "List the tokens and their grants", Example: "  deltactl token list ./tokens", Args: operands("FOLDER")}
	cmd.RunE = app.action(printsRows, func(_ *cobra.Command, args []string, out *printer) error {
		tokens, err := access.Folder(args[0]).List()
		if err != nil {
			return err
		}
		list, err := out.List(append(textColumns("name", "grants"), schema.Field{Name: "created", Type: schema.Type{Kind: schema.Timestamp}}))
		if err != nil {
			return err
		}
		for _, token := range tokens {
			var grants []string
			for _, grant := range token.Grants {
				grants = append(grants, fmt.Sprintf("%s:%s", grant.Level, grant.Pattern))
			}
			if err := list.Add(token, func() []any { return []any{token.Name, strings.Join(grants, " "), token.CreatedAt.UnixMicro()} }); err != nil {
				return err
			}
		}
		return list.Close()
	})
	return app.printingRows(cmd)
}

func newTokenRevokeCommand(app *app) *cobra.Command {
	return &cobra.Command{
		Use: "revoke FOLDER NAME", Short: "End a token", Example: "  deltactl token revoke ./tokens loader", Args: operands("FOLDER", "NAME"),
		RunE: app.action(changesTable, func(_ *cobra.Command, args []string, out *printer) error {
			if err := access.Folder(args[0]).Revoke(args[1]); err != nil {
				return err
			}
			return out.result(tokenResult{Name: args[1]}, fmt.Sprintf("Revoked the token %s. URLs that were signed for it work until they expire.", args[1]))
		}),
	}
}
