package redisstore

import (
	"context"

	"github.com/shortkit/shortkit/internal/coalesce"
)

// lanes is how many batches of reads, and of writes, may be on their way to one primary.
const lanes = 4

// queue batches the single calls to one primary. Having one for each keeps a
// primary that hangs from holding up the rest.
type queue struct {
	reader *coalesce.Reader
	writer *coalesce.Writer
}

func (s *Store) queueOf(ctx context.Context, key string) (*queue, error) {
	var addr string
	if s.cluster != nil {
		node, err := s.cluster.MasterForKey(ctx, string(s.layout.partitionOf(key)))
		if err != nil {
			return nil, wrap(err)
		}
		addr = node.Options().Addr
	}
	q, ok := s.queues.Load(addr)
	if !ok {
		q, _ = s.queues.LoadOrStore(addr, &queue{coalesce.NewReader(lanes, s.get, s.GetMany), coalesce.NewWriter(lanes, s.WriteMany)})
	}
	return q.(*queue), nil
}
