package mongostore

import (
	"context"
	"errors"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/shortkit/shortkit/internal/coalesce"
	"github.com/shortkit/shortkit/store"
)

// Get implements [store.Store].
func (s *Store) Get(ctx context.Context, key string) (store.Record, error) {
	// A batch is not linearizable, and would let one shard that hangs hold up the rest.
	if t := s.knownTopology.Load(); t == nil || t.sharded || s.linearizable != nil {
		return s.get(ctx, key)
	}
	return s.reader.Get(ctx, key)
}

func (s *Store) get(ctx context.Context, key string) (store.Record, error) {
	records, fenced := s.records, []string{key}
	if s.linearizable != nil {
		records, fenced = s.linearizable, nil
	}
	ctx, end, err := s.afterWritesTo(ctx, fenced)
	if err != nil {
		return store.Record{}, failed("get", err)
	}
	defer end()

	raw, err := records.FindOne(ctx, bson.D{{Key: "_id", Value: key}}).Raw()
	if errors.Is(err, mongo.ErrNoDocuments) {
		return store.Record{}, store.ErrNotFound
	}
	if err != nil {
		return store.Record{}, failed("get", err)
	}
	r, err := decodeRecord(raw)
	return r, failed("get", err)
}

// GetMany implements [store.Batcher].
func (s *Store) GetMany(ctx context.Context, keys []string) ([]store.Record, error) {
	found, err := s.find(ctx, keys, bson.M{"_id": bson.M{"$in": keys}}, len(keys), options.Find())
	if err != nil {
		return nil, failed("get", err)
	}
	return coalesce.InOrder(keys, found), nil
}

// List implements [store.Store].
func (s *Store) List(ctx context.Context, q store.Query) ([]store.Record, error) {
	filter, index := bson.M{"list": q.List}, listIndex
	if q.Owner != "" {
		filter["owner"], index = q.Owner, ownerIndex
	}
	if !q.Before.IsZero() {
		filter["pos"] = bson.M{"$lt": q.Before.String()}
	}
	// Without the hint, the planner may look for a rare owner in the whole list.
	page, err := s.find(ctx, nil, filter, q.Limit, options.Find().SetHint(index).SetSort(byPosition))
	return page, failed("list", err)
}

// Due implements [store.Store].
func (s *Store) Due(ctx context.Context, now time.Time, limit int) ([]store.Record, error) {
	filter := bson.M{"due": bson.M{"$lte": bson.NewDateTimeFromTime(now)}}
	page, err := s.find(ctx, nil, filter, limit, options.Find().SetHint(dueIndex).SetSort(byDue))
	return page, failed("due", err)
}

// find returns up to limit records, as of the last write to any of the fenced
// keys or later.
func (s *Store) find(ctx context.Context, fenced []string, filter bson.M, limit int, opts *options.FindOptionsBuilder) ([]store.Record, error) {
	ctx, end, err := s.afterWritesTo(ctx, fenced)
	if err != nil {
		return nil, err
	}
	defer end()

	// Room for one more lets the server close the cursor with its first reply.
	cursor, err := s.records.Find(ctx, filter, opts.SetLimit(int64(limit)).SetBatchSize(int32(limit)+1))
	if err != nil {
		return nil, err
	}
	// Cursor.All would close the cursor without a deadline.
	defer func() { _ = cursor.Close(ctx) }() // the server reaps what is left open
	records := make([]store.Record, 0, cursor.RemainingBatchLength())
	for cursor.Next(ctx) {
		r, err := decodeRecord(cursor.Current)
		if err != nil {
			return nil, err
		}
		records = append(records, r)
	}
	if err := cursor.Err(); err != nil {
		return nil, err
	}
	return records, nil
}

// afterWritesTo returns a context in which reads see this store's writes to
// the keys, and a function to call when they are done.
func (s *Store) afterWritesTo(ctx context.Context, keys []string) (context.Context, func(), error) {
	written := s.fence.latest(keys)
	if written == nil {
		return withoutSession(ctx), func() {}, nil
	}
	session, err := s.db.Client().StartSession(options.Session().SetCausalConsistency(true))
	if err != nil {
		return nil, nil, err
	}
	_ = session.AdvanceOperationTime(written) // fails only once a session has ended
	return mongo.NewSessionContext(ctx, session), func() { session.EndSession(ctx) }, nil
}
