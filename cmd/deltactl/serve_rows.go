package main

import (
	"fmt"

	"github.com/spf13/pflag"

	"github.com/delta/delta/cmd/deltactl/internal/server/door"
	"github.com/delta/delta/cmd/deltactl/internal/server/ingestion"
)

// rowsFlags are those of ingest over HTTP.
type rowsFlags struct{ memoryMiB int32 }

func (f *rowsFlags) register(flags *pflag.FlagSet) {
	flags.Int32Var(&f.memoryMiB, "ingest-memory", ingestion.DefaultMemory>>20, "hold at most `MIB` of rows that await their commit, and answer 429 beyond")
}

func (f *rowsFlags) door(services door.Services) (door.Door, error) {
	if f.memoryMiB < 1 {
		return door.Door{}, fmt.Errorf("--ingest-memory %d is less than 1 MiB", f.memoryMiB)
	}
	return ingestion.New(services, int64(f.memoryMiB)<<20)
}
