package main

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/cmd/deltactl/internal/output"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/table/readers"
)

type description struct {
	Location         string            `json:"location"`
	ID               string            `json:"id"`
	Name             string            `json:"name,omitempty"`
	Description      string            `json:"description,omitempty"`
	Version          int64             `json:"version"`
	Files            int64             `json:"numFiles"`
	Bytes            int64             `json:"sizeInBytes"`
	Schema           schema.Schema     `json:"schema"`
	PartitionColumns []string          `json:"partitionColumns"`
	Properties       map[string]string `json:"properties"`
	Protocol         actions.Protocol  `json:"protocol"`
	Readers          []readers.Verdict `json:"readers"`

	Applications []deltalog.Position `json:"applications"`
}

func newDescribeCommand(app *app) *cobra.Command {
	var at atFlags
	cmd := &cobra.Command{
		Use:   "describe TABLE",
		Short: "Print the version, size, schema, properties, last batch ids, protocol and readers",
		Example: `  deltactl describe ./orders
  deltactl describe s3://lake/orders --timestamp 2025-03-01 --format json`,
		Args: operands("TABLE"),
	}
	at.register(cmd)
	cmd.RunE = app.action(printsResult, func(cmd *cobra.Command, args []string, out *printer) error {
		return app.withSnapshot(cmd, args[0], &at, func(table *deltalog.Table, snapshot *deltalog.Snapshot) error {
			totals, err := snapshot.Totals(cmd.Context())
			if err != nil {
				return err
			}
			metadata := snapshot.Metadata()
			d := description{
				Location: table.URL(), ID: metadata.ID, Name: metadata.Name, Description: metadata.Description,
				Version: snapshot.Version(), Files: totals.Files, Bytes: totals.Bytes,
				Schema: snapshot.Schema(), Protocol: snapshot.Protocol(), Readers: readers.Judge((*engine.Snapshot)(snapshot).State().Table),
				// Scripts get [] and {} for these two, never null.
				PartitionColumns: append([]string{}, metadata.PartitionColumns...),
				Properties:       map[string]string{},
				Applications:     writersOf(snapshot.Positions()),
			}
			maps.Copy(d.Properties, metadata.Configuration)
			return out.result(d, d.text())
		})
	})
	return cmd
}

func (d description) text() string {
	var columns, properties []string
	for _, column := range d.Schema {
		columns = append(columns, schema.Schema{column}.String())
	}
	for _, key := range slices.Sorted(maps.Keys(d.Properties)) {
		properties = append(properties, key+"="+d.Properties[key])
	}
	var facts output.Facts
	facts.Add("Location", d.Location)
	facts.Add("ID", d.ID)
	facts.Add("Name", d.Name)
	facts.Add("Description", d.Description)
	facts.Add("Version", strconv.FormatInt(d.Version, 10))
	facts.Add("Size", output.Count(d.Files, "file")+", "+output.Size(d.Bytes))
	facts.Add("Columns", columns...)
	facts.Add("Partitioned by", strings.Join(d.PartitionColumns, ", "))
	facts.Add("Properties", properties...)
	facts.Add("Last batches", spellPositions(d.Applications)...)
	facts.Add("Protocol", fmt.Sprintf("reader %d, writer %d", d.Protocol.MinReaderVersion, d.Protocol.MinWriterVersion))
	facts.Add("Reader features", strings.Join(d.Protocol.ReaderFeatures, ", "))
	facts.Add("Writer features", strings.Join(d.Protocol.WriterFeatures, ", "))
	verdicts := map[bool][]string{}
	for _, verdict := range d.Readers {
		verdicts[verdict.Reads] = append(verdicts[verdict.Reads], verdict.String())
	}
	facts.Add("Readable by", verdicts[true]...)
	facts.Add("Not readable by", verdicts[false]...)
	return facts.String()
}
