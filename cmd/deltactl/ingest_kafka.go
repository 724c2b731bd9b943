package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/delta/delta/cmd/deltactl/internal/input"
	"github.com/delta/delta/cmd/deltactl/internal/output"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/debezium"
	"github.com/delta/delta/deltalog/dml"
	"github.com/delta/delta/deltalog/ingest/kafka"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/values"
)

const kafkaHelp = `In place of FILE, kafka://HOST:PORT,HOST:PORT/TOPIC reads a topic. Each partition's
offset is committed with its rows, so every message lands once, through kills and
rebalances. Messages are JSON, or with --schema-registry, Avro. With --input-format
debezium they are applied as changes. To take over from kafka-delta-ingest, give its
app id as --app-id.

Credentials come from KAFKA_USERNAME and KAFKA_PASSWORD, and from
SCHEMA_REGISTRY_USERNAME and SCHEMA_REGISTRY_PASSWORD. With _FILE after its name,
each names a file that holds the value.`

// kafkaFlags are those of ingest that only a topic has use for.
type kafkaFlags struct {
	set                       *pflag.FlagSet
	group, start, deadLetters string
	stopAtEnd, skipGaps       bool
	columns                   kafka.Columns
	connection                kafkaConnection
	keys                      []string
	capture                   captureFlags
}

func (f *kafkaFlags) register(cmd *cobra.Command) {
	f.set = pflag.NewFlagSet("kafka", pflag.ContinueOnError)
	flags := f.set
	flags.StringVar(&f.group, "group", "", "share the topic's partitions with the consumer group `NAME`")
	flags.StringVar(&f.start, "start", "", "on the first run, read the topic from `WHERE`: earliest, latest or a time")
	flags.BoolVar(&f.stopAtEnd, "stop-at-end", false, "stop once the table has all that the topic holds now")
	flags.BoolVar(&f.skipGaps, "skip-gaps", false, "go on without the messages that Kafka has already dropped")
	flags.StringVar(&f.deadLetters, "dead-letters", "", "add bad messages to the table `TABLE`, and go on")
	flags.StringVar(&f.columns.Key, "key-column", "", "put each message's key in the column `NAME`")
	flags.StringVar(&f.columns.Partition, "partition-column", "", "put each message's partition in the column `NAME`")
	flags.StringVar(&f.columns.Offset, "offset-column", "", "put each message's offset in the column `NAME`")
	flags.StringVar(&f.columns.Time, "time-column", "", "put each message's timestamp in the column `NAME`")
	pathsVar(flags, &f.keys, "on", "apply Debezium's events by the key columns `a,b`")
	pathsVar(flags, &f.capture.sequenceBy, "sequence-by", "order Debezium's events by the fields `a,b` of their source")
	flags.BoolVar(&f.capture.keepHistory, "keep-history", false, "keep a row for each change, valid from _valid_from until _valid_to")
	flags.StringVar(&f.capture.unavailableValue, "unavailable-value", "", "read `TEXT` in Debezium's events as a value that has not changed")
	flags.BoolVar(&f.capture.mixSourceTables, "mix-source-tables", false, "accept Debezium's events of any source table, as of shards")
	f.connection.register(flags)
	cmd.Flags().AddFlagSet(flags)
	cmd.Flags().Lookup("input-format").Usage += ", or for a topic, debezium"
	completeWith(cmd, "start", "earliest", "latest")
	completeWith(cmd, "sasl", saslMechanisms...)
}

func isKafkaURL(path string) bool { return strings.HasPrefix(strings.ToLower(path), "kafka://") }

// checkUnused is for input that is no topic.
func (f *kafkaFlags) checkUnused() (err error) {
	f.set.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed && err == nil {
			err = usagef("--%s goes with kafka://BROKERS/TOPIC", flag.Name)
		}
	})
	return err
}

var (
	kafkaBrokers = regexp.MustCompile(`^[\w.:\[\]-]+(,[\w.:\[\]-]+)*$`)
	kafkaTopic   = regexp.MustCompile(`^[\w.-]+$`)
)

// parseKafkaURL does not repeat what it refuses, which may hold a password. Its errors show no URL, as that would be redacted.
func parseKafkaURL(address string) (brokers []string, topic string, _ error) {
	hosts, topic, _ := strings.Cut(address[len("kafka://"):], "/")
	switch {
	case strings.ContainsAny(address, "@?"):
		return nil, "", usagef("give the topic's address without credentials or a query: for those, see --sasl and --tls")
	case !kafkaBrokers.MatchString(hosts):
		return nil, "", usagef("the address must start with its brokers, as HOST:PORT or HOST:PORT,HOST:PORT")
	case topic == "":
		return nil, "", usagef("the address names no topic: add /TOPIC after the brokers")
	case strings.Contains(topic, "/"):
		return nil, "", usagef("the address has a slash after the topic's name: end it with /TOPIC")
	case strings.Contains(topic, ","):
		return nil, "", usagef("the address names several topics: run one ingest for each")
	case !kafkaTopic.MatchString(topic):
		return nil, "", usagef("a topic's name has only ASCII letters, digits, dots, underscores and hyphens")
	}
	return strings.Split(hosts, ","), topic, nil
}

func (f *kafkaFlags) parseStart() (kafka.Start, error) {
	switch f.start {
	case "":
		return kafka.Start{}, nil
	case "earliest":
		return kafka.Earliest(), nil
	case "latest":
		return kafka.Latest(), nil
	}
	clock, offset, isTime := values.ParseTime(f.start)
	if !isTime {
		return kafka.Start{}, usagef("--start takes earliest, latest or a time such as 2026-01-31T12:00:00Z, not %q", f.start)
	}
	at := clock.Add(-offset)
	if at.After(time.Now()) {
		return kafka.Start{}, usagef("--start %s is in the future: give a time that has passed, or latest. A time without a zone is UTC", f.start)
	}
	return kafka.Since(at), nil
}

// checkDeclared refuses to make a table that lacks a column which a flag is to fill.
func (f *ingestFlags) checkDeclared(definition deltalog.Definition) error {
	for _, flag := range []string{"key-column", "partition-column", "offset-column", "time-column"} {
		name := f.kafka.set.Lookup(flag).Value.String()
		if name != "" && !f.mergeSchema && definition.Schema.Index(name) < 0 {
			return usagef("--schema has no column %q for --%s: add it, or give --merge-schema", name, flag)
		}
	}
	return nil
}

// checkForTopic also takes debezium out of the flags for input.
func (f *ingestFlags) checkForTopic(cmd *cobra.Command) (err error) {
	k, given := &f.kafka, cmd.Flags().Changed
	format := strings.ToLower(f.input.format)
	k.capture.isDebezium, f.input.format = format == "debezium", ""
	k.set.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed && flag.Value.Type() == "string" && flag.Value.String() == "" {
			err = usagef("--%s is empty", flag.Name)
		}
	})
	if i := slices.IndexFunc(onlyForFiles, given); i >= 0 {
		return usagef("--%s goes with files, and not with a topic", onlyForFiles[i])
	}
	switch {
	case given("rejects"):
		return usagef("a topic's bad messages go to a table: give --dead-letters in place of --rejects")
	case !slices.Contains([]string{"", "json", "jsonl", "debezium"}, format):
		return usagef("a topic's --input-format is json or debezium; for Avro, give --schema-registry")
	case k.capture.isDebezium && len(k.keys) == 0:
		return usagef("--input-format debezium needs the key columns, in --on")
	case !k.capture.isDebezium && slices.ContainsFunc([]string{"on", "sequence-by", "keep-history", "unavailable-value", "mix-source-tables"}, given):
		return usagef("--on, --sequence-by, --keep-history, --unavailable-value and --mix-source-tables need --input-format debezium")
	case k.capture.isDebezium && slices.ContainsFunc([]string{"null", "date-order", "decimal-mark", "century-from"}, given):
		return usagef("--null, --date-order, --decimal-mark and --century-from do not go with Debezium's events, which spell each value in one way")
	case given("session-timeout") && !given("group"):
		return usagef("--session-timeout needs --group")
	case given("allow-http") && !given("schema-registry"):
		return usagef("--allow-http needs --schema-registry")
	}
	return errors.Join(err, f.check(cmd))
}

var onlyForFiles = []string{
	"finished", "encoding", "delimiter", "skip-lines", "skip-footer", "header", "no-quotes", "escape", "quoted-newlines", "rows-at",
	"keep-blank-rows", "keep-guards", "time-as", "duration-as", "sheet", "ignore-partition-dirs",
}

func (a *app) kafkaOptions(f *ingestFlags) (*kafka.Options, error) {
	k := &f.kafka
	options := &kafka.Options{
		AppID: f.appID, Group: k.group, StopAtEnd: k.stopAtEnd, SkipGaps: k.skipGaps, MaxMessages: f.maxRows, MaxWait: max(f.maxWait, time.Millisecond),
		MergeSchema: f.mergeSchema, Columns: k.columns, Logger: slog.New(warningHandler{app: a}),
	}
	if c := k.capture; c.isDebezium {
		options.Changes = &kafka.Changes{Keys: k.keys, Options: debezium.Options{
			ChangeOptions: dml.ChangeOptions{KeepHistory: c.keepHistory}, SequenceBy: c.sequenceBy, UnavailableValue: c.unavailableValue,
			MixSourceTables: c.mixSourceTables, TimestampUnit: epochUnits[strings.ToLower(f.input.dialect.Epoch)], TruncateTimes: f.input.dialect.TruncateTimes,
		}}
	}
	start, err := k.parseStart()
	options.Start = start
	return options, errors.Join(err, k.connection.addTo(options))
}

func (a *app) ingestTopic(interrupt context.Context, cmd *cobra.Command, location, address string, f *ingestFlags, out *printer) error {
	brokers, topic, urlErr := parseKafkaURL(address)
	if err := errors.Join(urlErr, f.checkForTopic(cmd)); err != nil {
		return err
	}
	definition, definitionErr := f.definition()
	inputOpts, inputErr := a.inputOptions(cmd, &f.input, nil)
	options, optionsErr := a.kafkaOptions(f)
	if err := errors.Join(definitionErr, inputErr, optionsErr); err != nil {
		return err
	}
	inputOpts.NewColumns, inputOpts.Warn = f.mergeSchema, input.WarnOnce(a.warn)
	tableOpts, err := a.tableOptions(cmd, location)
	if err != nil {
		return err
	}
	tableOpts.CreateOnWrite = &definition
	table, err := deltalog.Open(cmd.Context(), location, tableOpts)
	if err != nil {
		return err
	}
	defer a.closeTable(table)
	snapshot, created, err := f.latestOrDeclared(cmd.Context(), table, definition)
	if snapshot != nil {
		_, inputOpts.Widens = f.target(snapshot)
		err = compareDefinition(definition, snapshot)
	}
	if err != nil {
		return err
	}
	messages, err := input.NewMessages(inputOpts)
	if err != nil {
		return err
	}
	if options.Decode = messages.Decode; f.kafka.deadLetters != "" {
		if options.DeadLetters, err = a.openDeadLetters(cmd, f.kafka.deadLetters); err != nil {
			return fmt.Errorf("--dead-letters: %w", err)
		}
		defer a.closeTable(options.DeadLetters)
		if _, err := options.DeadLetters.Latest(cmd.Context()); errors.Is(err, deltalog.ErrNoTable) && snapshot != nil {
			(*engine.Table)(options.DeadLetters).Log().KeepWithin(limitOfLog(table))
		}
	}
	result, err := kafka.Consume(interrupt, table, brokers, topic, options)
	if errors.As(err, new(*kafka.MessageError)) && options.DeadLetters == nil {
		err = fmt.Errorf("%w\nTo keep bad messages in a table and go on, give --dead-letters", err)
	}
	if result.Created = result.Created || created; err != nil && result.Messages > 0 {
		return fmt.Errorf("%w\nCommitted %s, up to version %d", err, output.Count(result.Messages, "message"), result.Version)
	} else if err != nil {
		return err
	}
	return out.result(result, topicSummary(result, table, f.kafka.deadLetters))
}

// openDeadLetters ignores --branch and --rules, which are for the main table.
func (a *app) openDeadLetters(cmd *cobra.Command, location string) (*deltalog.Table, error) {
	options, err := a.mainLineOptions(cmd, location, true)
	if err != nil {
		return nil, err
	}
	options.CreateOnWrite, options.Gate = &deltalog.Definition{}, nil
	return deltalog.Open(cmd.Context(), location, options)
}

// latestOrDeclared makes a missing table if its columns are given, and otherwise returns no snapshot for it.
func (f *ingestFlags) latestOrDeclared(ctx context.Context, table *deltalog.Table, definition deltalog.Definition) (_ *deltalog.Snapshot, created bool, _ error) {
	snapshot, err := table.Latest(ctx)
	if !errors.Is(err, deltalog.ErrNoTable) {
		return snapshot, false, err
	} else if len(definition.Schema) == 0 {
		return nil, false, nil
	} else if err := f.checkDeclared(definition); err != nil {
		return nil, false, err
	}
	feed := &feeder{ctx: ctx, table: table, declared: definition.Schema}
	createErr := feed.createEmpty()
	// Another consumer may have been quicker.
	if snapshot, err = table.Latest(ctx); err != nil && createErr != nil {
		err = createErr
	}
	return snapshot, feed.result.Created, err
}

func topicSummary(r kafka.Result, table *deltalog.Table, deadLetters string) string {
	if r.Version < 0 {
		return "No rows arrived, so no table was made."
	}
	text := fmt.Sprintf("Ingested %s in %s: version %d.", output.Count(r.Messages, "message"), output.Count(r.Commits, "commit"), r.Version)
	if r.Created {
		text = fmt.Sprintf("Created the table %s.\n%s", output.Printable(table.URL()), text)
	}
	if r.Tombstones > 0 {
		text += fmt.Sprintf("\nPassed over %s without a value.", output.Count(r.Tombstones, "message"))
	}
	if r.DeadLetters > 0 {
		text += fmt.Sprintf("\nKept %s in %s.", output.Count(r.DeadLetters, "bad message"), output.Printable(deadLetters))
	}
	if r.KnownDeadLetters > 0 {
		text += fmt.Sprintf("\nLeft out %s that %s already has. To replay dead letters, delete them there, and then rewind.",
			output.Count(r.KnownDeadLetters, "message"), output.Printable(deadLetters))
	}
	return text
}
