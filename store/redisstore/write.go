package redisstore

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/shortkit/shortkit/internal/coalesce"
	"github.com/shortkit/shortkit/store"
)

const (
	// replicaTimeout bounds a WAIT. It is below the driver's read timeout.
	replicaTimeout = 2 * time.Second
	// A script that a Cluster turned away is sent again at this pace, for as
	// long as its context lasts and at most this often.
	rerouteEvery = 50 * time.Millisecond
	maxReroutes  = 200
)

// Write implements [store.Store]. Concurrent writes to one primary share a
// round trip. It ignores w.Discard: a key that Redis expired by itself would
// leave its index entries behind.
func (s *Store) Write(ctx context.Context, w store.Write) error {
	q, err := s.queueOf(ctx, w.Record.Key)
	if err != nil {
		return err
	}
	return q.writer.Write(ctx, w)
}

// WriteMany implements [store.Batcher].
func (s *Store) WriteMany(ctx context.Context, writes []store.Write) []error {
	scripts, n := s.scriptsFor(writes), len(writes)
	errs, err := untilDone(ctx, func() ([]error, error) { return s.apply(ctx, scripts, n), nil })
	if err != nil {
		return coalesce.Fail(n, err)
	}
	return errs
}

// apply runs the scripts of a batch of n writes, and returns each one's outcome.
func (s *Store) apply(ctx context.Context, scripts []*script, n int) []error {
	if s.cluster != nil {
		s.runOnCluster(ctx, scripts)
	} else {
		s.runOn(ctx, s.client, scripts)
	}
	errs := make([]error, n)
	for _, script := range scripts {
		for i, place := range script.places {
			errs[place] = script.outcome(i)
		}
	}
	return errs
}

// runOn runs scripts on one server and sets their outcomes.
func (s *Store) runOn(ctx context.Context, server redis.UniversalClient, scripts []*script) {
	s.send(ctx, server, scripts, writeScript.EvalSha)
	// A server that restarted or took over may not know the script.
	unknown := failedWith(scripts, func(err error) bool { return redis.HasErrorPrefix(err, "NOSCRIPT") })
	if len(unknown) > 0 {
		s.send(ctx, server, unknown, writeScript.Eval)
	}
}

type evalFunc func(ctx context.Context, c redis.Scripter, keys []string, args ...any) *redis.Cmd

// send is one round trip. WAIT speaks only for its own connection, so it goes
// in the same pipeline, which the driver resends whole or not at all.
func (s *Store) send(ctx context.Context, server redis.UniversalClient, scripts []*script, eval evalFunc) {
	pipe := server.Pipeline()
	replies := make([]*redis.Cmd, len(scripts))
	for i, script := range scripts {
		replies[i] = eval(ctx, pipe, script.keys, script.args...)
	}
	var wait *redis.Cmd
	if s.replicas > 0 {
		wait = pipe.Do(ctx, "wait", s.replicas, replicaTimeout.Milliseconds())
	}
	_, _ = pipe.Exec(ctx) // each reply has its own error

	var unsafe error
	if wait != nil {
		var reached int
		if reached, unsafe = wait.Int(); unsafe == nil && reached < s.replicas {
			unsafe = fmt.Errorf("only %d of %d replicas confirmed the write in time", reached, s.replicas)
		}
	}
	for i, script := range scripts {
		if script.applied, script.err = replies[i].Int64Slice(); script.err == nil {
			script.err = unsafe
		}
	}
}

// runOnCluster routes scripts itself, because the driver's own pipeline would
// not keep a WAIT with the writes that it is for.
func (s *Store) runOnCluster(ctx context.Context, scripts []*script) {
	for range maxReroutes {
		s.runOnPrimaries(ctx, scripts)
		if slices.ContainsFunc(scripts, func(script *script) bool { return script.err != nil }) {
			s.cluster.ReloadState(ctx)
		}
		if scripts = failedWith(scripts, turnedAway); len(scripts) == 0 {
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(rerouteEvery):
		}
	}
}

func (s *Store) runOnPrimaries(ctx context.Context, scripts []*script) {
	byNode := map[*redis.Client][]*script{}
	for _, script := range scripts {
		var node *redis.Client
		if node, script.err = s.cluster.MasterForKey(ctx, string(script.partition)); script.err == nil {
			byNode[node] = append(byNode[node], script)
		}
	}
	var nodes sync.WaitGroup
	for node, scripts := range byNode {
		if len(byNode) == 1 {
			s.runOn(ctx, node, scripts)
		} else {
			nodes.Go(func() { s.runOn(ctx, node, scripts) })
		}
	}
	nodes.Wait()
}

// turnedAway reports whether a node refused a script because its slot has
// moved, is moving or has no primary yet.
func turnedAway(err error) bool {
	_, moved := redis.IsMovedError(err)
	_, moving := redis.IsAskError(err)
	return moved || moving || redis.IsTryAgainError(err) || redis.IsClusterDownError(err)
}

func failedWith(scripts []*script, matches func(error) bool) []*script {
	var failed []*script
	for _, script := range scripts {
		if script.err != nil && matches(script.err) {
			failed = append(failed, script)
		}
	}
	return failed
}
