// Package pgstore keeps links in one PostgreSQL table.
//
// [Open] takes a URL and does everything. With a pool of your own, call [New]
// and then [Store.Setup], which creates or upgrades the table.
//
// Every operation is one round trip. Writes that arrive together share a
// transaction, and each is acknowledged only once that is durable. The store
// notices a transaction pooler such as PgBouncer by itself, and prepares
// statements only on connections that lead straight to a server.
//
// With [WithReplicas], redirects read from streaming replicas for as long as
// those are known to be recent enough, and from the primary otherwise.
package pgstore

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/shortkit/shortkit/internal/coalesce"
	"github.com/shortkit/shortkit/internal/sqlstore"
	"github.com/shortkit/shortkit/store"
)

// Store is a [store.Store] in PostgreSQL.
type Store struct {
	primary *pgxpool.Pool
	table   table
	sql     statements
	logger  *slog.Logger

	reader *coalesce.Reader
	writer *coalesce.Writer

	replicas []*replica
	turn     atomic.Uint64 // spreads reads over the replicas

	owned []*pgxpool.Pool
}

var (
	_ store.Batcher    = (*Store)(nil)
	_ store.Replicated = (*Store)(nil)
)

// Option changes a default of [New].
type Option func(*settings)

type settings struct {
	table    string
	replicas []*pgxpool.Pool
	logger   *slog.Logger
}

// WithTable names the table, as "name" or "schema.name". Each part has up to 48
// lower-case letters, digits and underscores. The default is "shortkit".
func WithTable(name string) Option {
	return func(s *settings) { s.table = name }
}

// WithReplicas gives [Store.GetLagging] one pool for each physical streaming
// replica of the primary.
func WithReplicas(pools ...*pgxpool.Pool) Option {
	return func(s *settings) { s.replicas = append(s.replicas, pools...) }
}

// WithLogger sets where the store says that a replica has failed or recovered,
// or that it could not turn on row-level security. The default is
// [slog.Default].
func WithLogger(logger *slog.Logger) Option {
	return func(s *settings) { s.logger = logger }
}

// New returns a store on the primary that pool connects to. It does no I/O.
func New(pool *pgxpool.Pool, options ...Option) (*Store, error) {
	set := settings{table: sqlstore.DefaultTable, logger: slog.Default()}
	for _, option := range options {
		option(&set)
	}
	if pool == nil || slices.Contains(set.replicas, nil) {
		return nil, errors.New("pgstore: a pool is nil")
	}
	if set.logger == nil {
		return nil, errors.New("pgstore: the logger is nil")
	}
	name, err := sqlstore.ParseTable(set.table)
	if err != nil {
		return nil, fmt.Errorf("pgstore: %w", err)
	}
	s := &Store{primary: pool, table: table{name}, sql: newStatements(table{name}), logger: set.logger}
	lanes := sqlstore.Lanes(int(pool.Stat().MaxConns()))
	s.reader = coalesce.NewReader(2*lanes, s.get, s.GetMany)
	s.writer = coalesce.NewWriter(lanes, s.WriteMany)
	for i, replicaPool := range set.replicas {
		s.replicas = append(s.replicas, newReplica(replicaPool, pool, &s.sql, set.logger.With("replica", i+1)))
	}
	return s, nil
}

// Close stops checking on replicas and closes the pools that [Open] made. It
// leaves the pools given to [New] open.
func (s *Store) Close() error {
	for _, r := range s.replicas {
		r.close()
	}
	closeAll(s.owned)
	return nil
}
