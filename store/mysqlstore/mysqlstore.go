// Package mysqlstore keeps links in one table of MySQL or MariaDB.
//
// [Open] takes a URL and does everything. With a [sql.DB] of your own, call
// [New] and then [Store.Setup], which checks the server and creates the table.
//
// Writes that arrive together share a transaction, and each is acknowledged
// only once that has committed.
package mysqlstore

import (
	"database/sql"
	"errors"
	"fmt"
	"log/slog"

	"github.com/shortkit/shortkit/internal/coalesce"
	"github.com/shortkit/shortkit/internal/sqlstore"
	"github.com/shortkit/shortkit/store"
)

// Store is a [store.Store] in MySQL or MariaDB.
type Store struct {
	db     *sql.DB
	ownsDB bool
	table  sqlstore.Table
	sql    statements
	logger *slog.Logger
	reader *coalesce.Reader
	writer *coalesce.Writer
}

var _ store.Batcher = (*Store)(nil)

// Option changes a default of [New].
type Option func(*settings)

type settings struct {
	table  string
	logger *slog.Logger
}

// WithTable names the table, as "name" or "database.name". Each part has up to
// 48 lower-case letters, digits and underscores. The default is "shortkit".
func WithTable(name string) Option {
	return func(s *settings) { s.table = name }
}

// WithLogger sets where [Store.Setup] warns of a server that can lose commits.
// The default is [slog.Default].
func WithLogger(logger *slog.Logger) Option {
	return func(s *settings) { s.logger = logger }
}

// New returns a store on db, which must use github.com/go-sql-driver/mysql. It
// does no I/O. With the driver's interpolateParams=true, a statement takes one
// round trip in place of two.
func New(db *sql.DB, options ...Option) (*Store, error) {
	set := settings{table: sqlstore.DefaultTable, logger: slog.Default()}
	for _, option := range options {
		option(&set)
	}
	if db == nil {
		return nil, errors.New("mysqlstore: the database is nil")
	}
	if set.logger == nil {
		return nil, errors.New("mysqlstore: the logger is nil")
	}
	table, err := sqlstore.ParseTable(set.table)
	if err != nil {
		return nil, fmt.Errorf("mysqlstore: %w", err)
	}
	poolSize := db.Stats().MaxOpenConnections
	if poolSize == 0 { // no limit
		poolSize = defaultPoolSize()
	}
	s := &Store{db: db, table: table, sql: newStatements(table), logger: set.logger}
	lanes := sqlstore.Lanes(poolSize)
	s.reader = coalesce.NewReader(2*lanes, s.get, s.GetMany)
	s.writer = coalesce.NewWriter(lanes, s.WriteMany)
	return s, nil
}

// Close closes the connections that [Open] made. It leaves the database given
// to [New] open.
func (s *Store) Close() error {
	if !s.ownsDB {
		return nil
	}
	return wrap("close", s.db.Close())
}

func wrap(operation string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("mysqlstore: %s: %w", operation, err)
}
