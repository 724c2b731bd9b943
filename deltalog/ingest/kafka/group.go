package kafka

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/zeebo/xxh3"
)

// groupName is what Kafka knows the group by, or "" without a group or a table. Only consumers
// that keep the same offsets may divide the partitions, since any other would miss messages.
// The URL tells apart copies of a table, which have the same id.
func (s *session) groupName() string {
	if s.Group == "" || !s.head.Exists() {
		return ""
	}
	return fmt.Sprintf("%s.%016x", s.Group, xxh3.HashString(s.tableID+"\x00"+s.table.URL()+"\x00"+s.AppID))
}

// mustJoinGroup reports whether the session began alone for want of a table, and has since made it.
func (s *session) mustJoinGroup() bool { return s.Group != "" && s.group == "" && !s.claims }

// tellGroup lets Kafka's tools show the lag. Nothing depends on it, so it may fail.
func (s *session) tellGroup(ctx context.Context, moved []*partition) {
	if s.group == "" || s.reader == nil {
		return
	}
	offsets := map[int32]kgo.EpochOffset{}
	for _, p := range moved {
		offsets[p.number] = kgo.EpochOffset{Epoch: -1, Offset: p.stored + 1}
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	s.reader.CommitOffsetsSync(ctx, map[string]map[int32]kgo.EpochOffset{s.topic: offsets}, nil)
}
