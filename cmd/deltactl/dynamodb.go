package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/delta/delta/cmd/deltactl/internal/output"
	"github.com/delta/delta/internal/log/managed"
	"github.com/delta/delta/logstore/dynamo"
)

func newDynamoCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "dynamodb COMMAND",
		Short:   "Set up, or end, committing through DynamoDB",
		Example: "  deltactl dynamodb create-table delta_log",
		Args:    subcommandOnly,
		RunE: func(*cobra.Command, []string) error {
			return usagef("COMMAND is missing: create-table or release")
		},
	}
	cmd.AddCommand(newCreateDynamoTableCommand(app), newReleaseCommand(app))
	return cmd
}

func newCreateDynamoTableCommand(app *app) *cobra.Command {
	return &cobra.Command{
		Use:   "create-table NAME",
		Short: "Make the DynamoDB table that decides commits",
		Long: `Make the DynamoDB table that decides commits, billed by request and with items
that expire. One serves any number of Delta tables. Spark's default name is
delta_log, and its default region us-east-1. If the table exists, its keys are
checked and expiry is turned on.`,
		Example: "  deltactl dynamodb create-table delta_log",
		Args:    operands("NAME"),
		RunE: app.action(changesTable, func(cmd *cobra.Command, args []string, out *printer) error {
			clouds, err := app.cloudOptions(cmd)
			if err != nil {
				return err
			}
			err = dynamo.CreateTable(cmd.Context(), args[0], &clouds.dynamo)
			if errors.Is(err, errors.ErrUnsupported) {
				app.warn("the endpoint has no TTL, so the table will keep one item for every commit")
			} else if err != nil {
				return err
			}
			return out.result(dynamoTableResult{Name: args[0], TTL: err == nil},
				fmt.Sprintf("The DynamoDB table %s is ready.", output.Printable(args[0])))
		}),
	}
}

func newReleaseCommand(app *app) *cobra.Command {
	var writersStopped, giveUpCommits bool
	cmd := &cobra.Command{
		Use:   "release TABLE",
		Short: "End DynamoDB's part in one Delta table",
		Long: `Finish the table's newest commit, then delete its items in DynamoDB and its files
in _delta_log/.tmp/. Afterwards it can be written without DynamoDB, or, if it was
deleted, created again. Commits can be lost if a writer is still running.`,
		Example: "  deltactl dynamodb release s3://lake/orders --dynamodb-table delta_log --writers-stopped",
		Args:    operands("TABLE"),
	}
	cmd.Flags().BoolVar(&writersStopped, "writers-stopped", false, "confirm that every writer of the table has stopped")
	cmd.Flags().BoolVar(&giveUpCommits, "give-up-commits", false, "drop a claimed commit that cannot be put into the log")
	cmd.RunE = app.action(changesTable, func(cmd *cobra.Command, args []string, out *printer) error {
		location := args[0]
		if named, err := app.namedStore(cmd, location, false); err != nil {
			return err
		} else if named != nil && managed.Of(named) == nil {
			location = named.URL()
		}
		if !isS3(location) || app.dynamoTableName() == "" {
			return usagef("give an s3:// table, and the DynamoDB table that its writers used, with --dynamodb-table")
		}
		if !writersStopped {
			return usagef("commits can be lost if a writer is still running: stop them all, then add --writers-stopped")
		}
		store, err := app.openStore(cmd, location)
		if err != nil {
			return err
		}
		if err := dynamo.Release(cmd.Context(), store, &dynamo.Options{GiveUpCommits: giveUpCommits}); err != nil {
			return err
		}
		return out.result(releaseResult{store.URL()}, fmt.Sprintf("Released %s from DynamoDB.", output.Printable(store.URL())))
	})
	return cmd
}

type dynamoTableResult struct {
	Name string `json:"name"`
	TTL  bool   `json:"ttl"`
}

type releaseResult struct {
	Released string `json:"released"`
}
