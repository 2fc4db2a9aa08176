package redisstore

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/redis/go-redis/v9"

	"github.com/shortkit/shortkit/store"
)

// Get implements [store.Store]. Concurrent reads from one primary share a round trip.
func (s *Store) Get(ctx context.Context, key string) (store.Record, error) {
	q, err := s.queueOf(ctx, key)
	if err != nil {
		return store.Record{}, err
	}
	return q.reader.Get(ctx, key)
}

func (s *Store) get(ctx context.Context, key string) (store.Record, error) {
	return untilDone(ctx, func() (store.Record, error) {
		return recordFrom(key, s.client.Get(ctx, s.layout.partitionOf(key).recordKey(key)))
	})
}

// GetMany implements [store.Batcher].
func (s *Store) GetMany(ctx context.Context, keys []string) ([]store.Record, error) {
	keys = slices.Clone(keys)
	return untilDone(ctx, func() ([]store.Record, error) { return s.getMany(ctx, keys) })
}

// getMany sends a GET for each key: unlike MGET, that works across slots and
// while a slot is moving.
func (s *Store) getMany(ctx context.Context, keys []string) ([]store.Record, error) {
	pipe := s.client.Pipeline()
	replies := make([]*redis.StringCmd, len(keys))
	for i, key := range keys {
		replies[i] = pipe.Get(ctx, s.layout.partitionOf(key).recordKey(key))
	}
	if _, err := pipe.Exec(ctx); err != nil && !errors.Is(err, redis.Nil) {
		return nil, wrap(err)
	}
	records := make([]store.Record, len(keys))
	for i, key := range keys {
		var err error
		if records[i], err = recordFrom(key, replies[i]); err != nil && !errors.Is(err, store.ErrNotFound) {
			return nil, err
		}
	}
	return records, nil
}

func recordFrom(key string, reply *redis.StringCmd) (store.Record, error) {
	value, err := reply.Bytes()
	if errors.Is(err, redis.Nil) {
		return store.Record{}, store.ErrNotFound
	}
	if err != nil {
		return store.Record{}, wrap(err)
	}
	r, err := decode(key, value)
	if err != nil {
		return store.Record{}, fmt.Errorf("redisstore: record %q: %w", key, err)
	}
	return r, nil
}
