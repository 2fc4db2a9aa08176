// Package sqlitestore keeps links in an SQLite file, in pure Go. It is the
// store to start with: it needs no server, and several processes on one machine
// can share the file.
//
// A write is synced to disk before it is acknowledged. Concurrent writes share
// one transaction and one sync, and reads never wait for them. The file must be
// on a local disk, because SQLite's write-ahead log does not work over a
// network file system.
package sqlitestore

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/shortkit/shortkit/internal/coalesce"
	"github.com/shortkit/shortkit/store"
)

// Store is a [store.Batcher] in one SQLite file.
type Store struct {
	writer  *pool
	readers *pool
	gets    *coalesce.Reader
	writes  *coalesce.Writer
	close   func() error
}

// Open opens the database at path, creating it if need be so that only its
// owner can read it, and brings its schema up to date.
func Open(ctx context.Context, path string) (*Store, error) {
	if path == "" || path == ":memory:" {
		return nil, errors.New("sqlitestore: give the path of a file, or use memstore to keep links in memory")
	}
	if err := create(path); err != nil {
		return nil, fmt.Errorf("sqlitestore: %w", err)
	}
	registerVFS()
	// modeof gives the write-ahead log the permissions of the database.
	escaped := strings.ReplaceAll(url.QueryEscape(path), "+", "%20")
	uri := "file:" + escaped + "?vfs=" + vfsName + "&modeof=" + escaped
	readers := runtime.GOMAXPROCS(0) + 1
	s := &Store{
		writer:  newPool(uri, 1, writerSettings),
		readers: newPool(uri, readers, readerSettings),
	}
	s.gets = coalesce.NewReader(readers, s.get, s.GetMany)
	s.writes = coalesce.NewWriter(1, s.WriteMany)
	// The writer goes last, so that it folds the log into the database.
	s.close = sync.OnceValue(func() error { return errors.Join(s.readers.close(), s.writer.close()) })
	if err := s.writer.use(ctx, migrate); err != nil {
		return nil, errors.Join(fmt.Errorf("opening %s: %w", path, err), s.close())
	}
	return s, nil
}

func create(path string) error {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if errors.Is(err, os.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	return file.Close()
}

// Close waits for the calls under way and closes the file. It is idempotent.
func (s *Store) Close() error { return s.close() }

// lookUp runs a short read on the writer's connection if that is idle. Every
// commit empties the page caches of all the other connections.
func (s *Store) lookUp(ctx context.Context, work func(*conn) error) error {
	if s.writer.tryAcquire() {
		return s.writer.run(ctx, work)
	}
	return s.readers.use(ctx, work)
}

// Get implements [store.Store]. Concurrent reads share a transaction.
func (s *Store) Get(ctx context.Context, key string) (store.Record, error) {
	return s.gets.Get(ctx, key)
}

func (s *Store) get(ctx context.Context, key string) (r store.Record, err error) {
	err = s.lookUp(ctx, func(c *conn) (err error) {
		r, err = c.get(key)
		return err
	})
	if err == nil && r.Version == 0 {
		err = store.ErrNotFound
	}
	return r, err
}

// GetMany implements [store.Batcher].
func (s *Store) GetMany(ctx context.Context, keys []string) ([]store.Record, error) {
	records := make([]store.Record, len(keys))
	err := s.lookUp(ctx, func(c *conn) error {
		// One transaction takes the file locks once.
		return c.transact("BEGIN", func() (err error) {
			for i := 0; i < len(keys) && err == nil; i++ {
				records[i], err = c.get(keys[i])
			}
			return err
		})
	})
	return records, err
}

// Write implements [store.Store].
func (s *Store) Write(ctx context.Context, w store.Write) error { return s.writes.Write(ctx, w) }

// WriteMany implements [store.Batcher].
func (s *Store) WriteMany(ctx context.Context, writes []store.Write) []error {
	outcomes := make([]error, len(writes))
	err := s.writer.use(ctx, func(c *conn) error {
		return c.transact("BEGIN IMMEDIATE", func() error { return c.writeAll(writes, outcomes) })
	})
	if err != nil {
		return coalesce.Fail(len(writes), err)
	}
	return outcomes
}

// List implements [store.Store].
func (s *Store) List(ctx context.Context, q store.Query) (page []store.Record, err error) {
	err = s.readers.use(ctx, func(c *conn) (err error) {
		page, err = c.list(q)
		return err
	})
	return page, err
}

// Due implements [store.Store].
func (s *Store) Due(ctx context.Context, now time.Time, limit int) (page []store.Record, err error) {
	err = s.readers.use(ctx, func(c *conn) (err error) {
		page, err = c.due(now, limit)
		return err
	})
	return page, err
}
