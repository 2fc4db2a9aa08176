package mysqlstore

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/shortkit/shortkit/internal/coalesce"
	"github.com/shortkit/shortkit/internal/sqlstore"
	"github.com/shortkit/shortkit/store"
)

// Get implements [store.Store]. Concurrent reads share a round trip.
func (s *Store) Get(ctx context.Context, key string) (store.Record, error) {
	return s.reader.Get(ctx, key)
}

func (s *Store) get(ctx context.Context, key string) (store.Record, error) {
	r, err := sqlstore.Scan(s.db.QueryRowContext(ctx, s.sql.get, []byte(key)))
	if errors.Is(err, sql.ErrNoRows) {
		return store.Record{}, store.ErrNotFound
	}
	return r, wrap("get", err)
}

// GetMany implements [store.Batcher].
func (s *Store) GetMany(ctx context.Context, keys []string) ([]store.Record, error) {
	found, err := s.records(ctx, withKeys(s.sql.getMany, keys))
	if err != nil {
		return nil, wrap("get", err)
	}
	return coalesce.InOrder(keys, found), nil
}

// List implements [store.Store].
func (s *Store) List(ctx context.Context, q store.Query) ([]store.Record, error) {
	highest := sqlstore.Highest(q)
	query := s.sql.list
	args := []any{q.List, highest.Time, highest.Time, highest.Seq, q.Limit}
	if q.Owner != "" {
		query = s.sql.listOwner
		args = append([]any{q.Owner}, args...)
	}
	records, err := s.records(ctx, bind(query, args...))
	return records, wrap("list", err)
}

// Due implements [store.Store].
func (s *Store) Due(ctx context.Context, now time.Time, limit int) ([]store.Record, error) {
	records, err := s.records(ctx, bind(s.sql.due, now.UnixMilli(), limit))
	return records, wrap("due", err)
}

func (s *Store) records(ctx context.Context, query statement) ([]store.Record, error) {
	rows, err := s.db.QueryContext(ctx, query.sql, query.args...)
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }() // rows.Err has the cause
	var records []store.Record
	for rows.Next() {
		r, err := sqlstore.Scan(rows)
		if err != nil {
			return nil, err
		}
		records = append(records, r)
	}
	return records, rows.Err()
}

// scanMap reads rows of two columns into a map, and closes them.
func scanMap[V any](rows *sql.Rows) (map[string]V, error) {
	defer func() { _ = rows.Close() }() // rows.Err has the cause
	values := map[string]V{}
	for rows.Next() {
		var (
			key   string
			value V
		)
		if err := rows.Scan(&key, &value); err != nil {
			return nil, err
		}
		values[key] = value
	}
	return values, rows.Err()
}
