package pgstore

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/shortkit/shortkit/internal/coalesce"
	"github.com/shortkit/shortkit/internal/sqlstore"
	"github.com/shortkit/shortkit/store"
)

// Get implements [store.Store]. Concurrent reads share a round trip.
func (s *Store) Get(ctx context.Context, key string) (store.Record, error) {
	return s.reader.Get(ctx, key)
}

func (s *Store) get(ctx context.Context, key string) (store.Record, error) {
	found, err := query(ctx, s.primary, scanRecord, s.sql.get, key)
	if err != nil {
		return store.Record{}, wrap("get", err)
	}
	if len(found) == 0 {
		return store.Record{}, store.ErrNotFound
	}
	return found[0], nil
}

// GetMany implements [store.Batcher].
func (s *Store) GetMany(ctx context.Context, keys []string) ([]store.Record, error) {
	found, err := query(ctx, s.primary, scanRecord, s.sql.getMany, keys)
	if err != nil {
		return nil, wrap("get", err)
	}
	return coalesce.InOrder(keys, found), nil
}

// List implements [store.Store].
func (s *Store) List(ctx context.Context, q store.Query) ([]store.Record, error) {
	highest := sqlstore.Highest(q)
	sql, args := s.sql.list, []any{q.Limit, q.List, highest.Time, highest.Seq}
	if q.Owner != "" {
		sql, args = s.sql.listOwner, append(args, q.Owner)
	}
	records, err := query(ctx, s.primary, scanRecord, sql, args...)
	return records, wrap("list", err)
}

// Due implements [store.Store].
func (s *Store) Due(ctx context.Context, now time.Time, limit int) ([]store.Record, error) {
	records, err := query(ctx, s.primary, scanRecord, s.sql.due, limit, now.UnixMilli())
	return records, wrap("due", err)
}

func scanRecord(row pgx.CollectableRow) (store.Record, error) {
	return sqlstore.Scan(row)
}
