package alter_test

import (
	"context"
	"fmt"
	"log"

	"github.com/delta/delta/deltalog/alter"
	"github.com/delta/delta/internal/testkit/sample"
)

func ExampleApply() {
	ctx, table := context.Background(), sample.Orders()
	_, err := alter.Apply(ctx, table, []alter.Change{
		alter.SetProperties(map[string]string{"delta.columnMapping.mode": "name"}),
		alter.RenameColumn("total", "amount"),
		alter.AddConstraint("positive", "amount > 0"),
	}, nil)
	if err != nil {
		log.Fatal(err)
	}
	snapshot, err := table.Latest(ctx)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(snapshot.Schema().Names())
	// Output: [id country amount]
}

func ExampleRestore() {
	ctx, table := context.Background(), sample.Orders()
	good, err := table.AtVersion(ctx, 1)
	if err != nil {
		log.Fatal(err)
	}
	result, err := alter.Restore(ctx, table, good, nil)
	fmt.Println(result.Version, result.FilesRemoved, err)
	// Output: 3 1 <nil>
}
