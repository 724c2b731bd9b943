package logfile

import "testing"

func TestParse(t *testing.T) {
	const seven = "00000000000000000007"
	single := Name{Kind: Checkpoint, Version: 7, Part: 1, Parts: 1}
	for name, want := range map[string]Name{
		CommitName(7):     {Kind: Commit, Version: 7},
		ChecksumName(7):   {Kind: Checksum, Version: 7},
		CheckpointName(7): single,
		Prefix(7) + ".checkpoint.80a083e8-7026-4e79-81be-64bd76c43a11.json": single,
		Prefix(7) + ".checkpoint.0000000002.0000000003.parquet":             {Kind: Checkpoint, Version: 7, Part: 2, Parts: 3},
		Prefix(4) + "." + seven + ".compacted.json":                         {Kind: Compaction, Version: 4, Last: 7},
	} {
		if got := Parse(name); got != want {
			t.Errorf("%s: %+v", name, got)
		}
	}
	for _, base := range []string{
		"_last_checkpoint", "7.json", "." + seven + ".json.crc", ".tmp/" + seven + ".json", "_staged_commits/" + seven + ".x.json",
		seven, seven + ".json.tmp", seven + ".x.json", seven + ".checkpoint", seven + ".checkpoint.json", "99999999999999999999.json",
		seven + ".checkpoint.0000000004.0000000003.parquet", seven + ".00000000000000000006.compacted.json",
	} {
		if got := Parse(Dir + "/" + base); got.Kind != Other {
			t.Errorf("%s: %+v", base, got)
		}
	}
}
