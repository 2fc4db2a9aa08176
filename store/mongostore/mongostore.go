// Package mongostore keeps links in MongoDB 6.0 or later: a standalone server,
// a replica set or a sharded cluster.
//
// [Open] needs only a URL. To share a client that you already have, call [New]
// and then [Store.Setup].
//
// Whatever the client's own settings are, a write returns once a majority has
// it in the journal, and reads ask the primary for majority-committed data, so
// nothing that the store reports can be rolled back by a failover. A Store
// always reads its own writes, and the cause of its own conflicts. It may miss
// another process's latest writes for a moment while a primary is being
// replaced, unless it has [WithLinearizableReads].
package mongostore

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/readconcern"
	"go.mongodb.org/mongo-driver/v2/mongo/readpref"

	"github.com/shortkit/shortkit/internal/coalesce"
	"github.com/shortkit/shortkit/store"
)

const (
	defaultCollection = "records"
	// So many batches of single reads, and of single writes, are under way at once.
	readLanes    = 8
	writeLanes   = 4
	closeTimeout = 2 * time.Second
)

// Store is a [store.Store] in one MongoDB collection.
type Store struct {
	db      *mongo.Database
	records *mongo.Collection
	// linearizable is records as Get reads it under WithLinearizableReads.
	// Otherwise it is nil.
	linearizable  *mongo.Collection
	knownTopology atomic.Pointer[topology]
	fence         *fence
	reader        *coalesce.Reader
	writer        *coalesce.Writer
	close         func() error
}

var _ store.Batcher = (*Store)(nil)

// Option configures a [Store].
type Option func(*config)

type config struct {
	collection   string
	linearizable bool
}

// WithCollection names the collection, which is "records" by default. The
// layout version is kept beside it, in NAME.layout.
func WithCollection(name string) Option {
	return func(c *config) { c.collection = name }
}

// WithLinearizableReads makes Get see every write that any process had
// acknowledged, even during a failover. Each Get then costs a replicated
// write. It needs a replica set or a sharded cluster.
func WithLinearizableReads() Option {
	return func(c *config) { c.linearizable = true }
}

// New returns a store in db, whose client remains the caller's to disconnect.
// It does no I/O: call [Store.Setup] before the first use of a collection.
func New(db *mongo.Database, opts ...Option) (*Store, error) {
	if db == nil {
		return nil, errors.New("mongostore: the database is nil")
	}
	c := config{collection: defaultCollection}
	for _, opt := range opts {
		opt(&c)
	}
	if err := checkNames(db.Name(), c.collection); err != nil {
		return nil, err
	}

	s := &Store{db: db, fence: newFence(), close: func() error { return nil }}
	s.records = s.collection(c.collection, readconcern.Majority())
	if c.linearizable {
		s.linearizable = s.collection(c.collection, readconcern.Linearizable())
	}
	s.reader = coalesce.NewReader(readLanes, s.get, s.GetMany)
	s.writer = coalesce.NewWriter(writeLanes, s.WriteMany)
	return s, nil
}

// Close disconnects the client if [Open] made it. It may be called again.
func (s *Store) Close() error { return s.close() }

func (s *Store) collection(name string, reads *readconcern.ReadConcern) *mongo.Collection {
	return s.db.Collection(name, options.Collection().
		SetWriteConcern(majority).SetReadConcern(reads).SetReadPreference(readpref.Primary()))
}

func checkNames(database, collection string) error {
	if database == "" || strings.ContainsAny(database, "/\\. \"$\x00") {
		return errors.New(`mongostore: the database name is empty, or has a space or one of /\."$`)
	}
	if collection == "" || strings.ContainsAny(collection, "$\x00") || strings.HasPrefix(collection, "system.") {
		return fmt.Errorf("mongostore: %q cannot name a collection", collection)
	}
	return nil
}

func disconnectOnce(client *mongo.Client) func() error {
	return sync.OnceValue(func() error {
		ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
		defer cancel()
		return failed("close", client.Disconnect(ctx))
	})
}

// failed names the operation in err, unless err is nil.
func failed(operation string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("mongostore: %s: %w", operation, err)
}
