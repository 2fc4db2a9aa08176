// Package redisstore keeps links in Redis: a single server, Sentinel or a
// Cluster.
//
// Keys are hashed into partitions. A partition holds its records and its part
// of every index under one hash tag, so one script changes a record and its
// index entries atomically, even on a Cluster, and a crash cannot part them.
// Partitions spread evenly over a Cluster's slots, and listing merges them.
//
// What is durable is up to the server. Run it with appendonly yes and
// appendfsync always, and where a replica can take over, use [WithReplicas].
// [Store.Setup] refuses a server that may evict links or would lose them at a
// restart.
package redisstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/shortkit/shortkit/internal/redisurl"
	"github.com/shortkit/shortkit/store"
)

const (
	clusterPartitions = 64
	maxPartitions     = 1024
	// openTimeout keeps Open from waiting out every retry on a hung server.
	openTimeout = 10 * time.Second
)

// Store is a [store.Batcher] in Redis.
type Store struct {
	client redis.UniversalClient
	// cluster is the same client, or nil if it is not a Cluster's.
	cluster       *redis.ClusterClient
	layout        layout
	replicas      int
	allowDataLoss bool
	logger        *slog.Logger
	// queues maps the address of each primary to its *queue.
	queues sync.Map
	// closeClient does nothing unless Open made the client.
	closeClient func() error
}

var _ store.Batcher = (*Store)(nil)

// Option configures [New].
type Option func(*config)

type config struct {
	prefix               string
	replicas, partitions int
	allowDataLoss        bool
	logger               *slog.Logger
}

// WithPrefix starts every key with prefix, in place of "shortkit:". It must not
// contain braces.
func WithPrefix(prefix string) Option {
	return func(c *config) { c.prefix = prefix }
}

// WithReplicas makes a write return only once n replicas have it, and a
// conflict only once they have its cause, so that neither is undone when a
// replica takes over. With fewer replicas in reach, writes fail.
func WithReplicas(n int) Option {
	return func(c *config) { c.replicas = n }
}

// WithPartitions sets the number of partitions, from 1 to 1024. It is fixed by
// the first Setup. The default is 64 on a Cluster and otherwise 1. More spread
// over more nodes, and each adds a command to a page of List or Due.
func WithPartitions(n int) Option {
	return func(c *config) { c.partitions = n }
}

// WithDataLossAllowed accepts a server with appendonly off, which loses links
// when it restarts. Use it for links that you can do without, or with a service
// that keeps its data in another way.
func WithDataLossAllowed(allow bool) Option {
	return func(c *config) { c.allowDataLoss = allow }
}

// WithLogger sends Setup's warnings about durability to logger, in place of
// [slog.Default].
func WithLogger(logger *slog.Logger) Option {
	return func(c *config) { c.logger = logger }
}

// New returns a store on the caller's client, which must have
// ContextTimeoutEnabled set and read from primaries only. It does no I/O: call
// [Store.Setup] before first use.
func New(client redis.UniversalClient, options ...Option) (*Store, error) {
	c := config{prefix: redisurl.DefaultPrefix, partitions: 1}
	cluster, _ := client.(*redis.ClusterClient)
	if cluster != nil {
		c.partitions = clusterPartitions
	}
	for _, option := range options {
		option(&c)
	}
	if err := cmp.Or(redisurl.CheckClient(client), checkConsistent(client), c.check()); err != nil {
		return nil, wrap(err)
	}
	return &Store{
		client: client, cluster: cluster, layout: newLayout(c.prefix, c.partitions),
		replicas: c.replicas, allowDataLoss: c.allowDataLoss, logger: cmp.Or(c.logger, slog.Default()),
		closeClient: func() error { return nil },
	}, nil
}

func (c config) check() error {
	switch {
	case c.replicas < 0:
		return errors.New("the number of replicas must not be negative")
	case c.partitions < 1 || c.partitions > maxPartitions:
		return fmt.Errorf("the number of partitions must be from 1 to %d", maxPartitions)
	}
	return redisurl.CheckPrefix(c.prefix)
}

// checkConsistent refuses a client that could miss an acknowledged write.
func checkConsistent(client redis.UniversalClient) error {
	var stale bool
	switch c := client.(type) {
	case *redis.Ring:
		return errors.New("a ring loses keys when a shard is down, so it cannot be a store: use a Cluster")
	case *redis.ClusterClient:
		stale = c.Options().ReadOnly || c.Options().ClientSideCacheConfig != nil
	case *redis.Client:
		stale = c.Options().ClientSideCache != nil || c.Options().ClientSideCacheConfig != nil
	}
	if stale {
		return errors.New("the client must read from primaries, and not from replicas or a client-side cache")
	}
	return nil
}

// Open connects, and calls [New] and [Store.Setup]. The URL starts with
// redis://, redis+sentinel:// or redis+cluster://, or rediss for TLS, and may
// have the parameters prefix, replicas, partitions, allow_data_loss and
// tls_ca_file.
func Open(ctx context.Context, url string) (*Store, error) {
	parsed, err := redisurl.Parse(url)
	if err != nil {
		return nil, wrap(err)
	}
	if parsed.Timeout != 0 || parsed.Lifetime != nil {
		return nil, wrap(errors.New("the URL parameters timeout and lifetime are for a cache, not a store"))
	}
	options := []Option{WithPrefix(parsed.Prefix), WithReplicas(parsed.Replicas), WithDataLossAllowed(parsed.AllowDataLoss)}
	if parsed.Partitions != 0 {
		options = append(options, WithPartitions(parsed.Partitions))
	}
	client, err := parsed.NewClient()
	if err != nil {
		return nil, wrap(err)
	}
	s, err := New(client, options...)
	if err != nil {
		return nil, errors.Join(err, client.Close())
	}
	s.closeClient = sync.OnceValue(client.Close)

	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	if err := s.Setup(ctx); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Close closes the client if Open made it. It may be called more than once.
func (s *Store) Close() error { return wrap(s.closeClient()) }

func wrap(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("redisstore: %w", err)
}
