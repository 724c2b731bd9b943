package property

import (
	"math"
	"strings"
	"testing"
	"time"
)

func TestDefaults(t *testing.T) {
	m := Map{CheckpointInterval: "0"}
	log, _ := m.Duration(LogRetention)
	tombstones, _ := m.Duration(TombstoneRetention)
	if m.Int(CheckpointInterval) != 10 || m.Int(IndexedColumns) != 32 || m.Int(StringPrefix) != 32 ||
		m.Int(TargetFileSize) != 128<<20 || log != 30*24*time.Hour || tombstones != 7*24*time.Hour {
		t.Error("a default is wrong")
	}
	if _, set := m.Duration(TransactionRetention); set {
		t.Error("transactions expire by default")
	}
}

func TestValues(t *testing.T) {
	for text, want := range map[string]time.Duration{"INTERVAL 1 DAY 2 hours": 26 * time.Hour, " 0 seconds": 0, "interval 99999999 weeks": math.MaxInt64} {
		if got, ok := (Map{LogRetention: text}).Duration(LogRetention); !ok || got != want {
			t.Errorf("%s: %s", text, got)
		}
	}
	for text, want := range map[string]int64{"-1": -1, "5b": 5, "64k": 64 << 10, "1 GiB": 1 << 30} {
		if got, err := ParseSize(text); err != nil || got != want {
			t.Errorf("%s: %d, %v", text, got, err)
		}
	}
}

func TestInvalidValueIsRefusedByName(t *testing.T) {
	for key, texts := range map[string][]string{
		AppendOnly: {"yes", ""}, LogRetention: {"7", "1 month", "-1 day"}, Codec: {"zip"},
		TargetFileSize: {"0", "1bb", "mb", "99999999999t"}, IndexedColumns: {"-2", "1k"},
	} {
		for _, text := range texts {
			if err := (Map{key: text}).Check(); err == nil || !strings.Contains(err.Error(), key) {
				t.Errorf("%s=%s: %v", key, text, err)
			}
		}
	}
}

func TestSpell(t *testing.T) {
	for key, want := range map[string]string{"Owner": "Owner", "DELTA.APPENDONLY": AppendOnly, "delta.Constraints.Id": "delta.constraints.id"} {
		if got, err := Spell(key); err != nil || got != want {
			t.Errorf("%s: %s, %v", key, got, err)
		}
	}
	if _, err := Spell("delta.apendOnly"); err == nil || !strings.Contains(err.Error(), AppendOnly) {
		t.Error(err)
	}
}
