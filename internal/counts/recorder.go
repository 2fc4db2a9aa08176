package counts

import (
	"context"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/shortkit/shortkit/internal/link"
	"github.com/shortkit/shortkit/internal/pace"
	"github.com/shortkit/shortkit/internal/records"
	"github.com/shortkit/shortkit/store"
)

const (
	// flushEvery leaves a write three of the five seconds that a crash may lose.
	flushEvery = 2 * time.Second
	// inspectEvery is how often clicks are inspected if that has to be prompt.
	inspectEvery = 400 * time.Millisecond
	// foldEvery, for each shard in turn, folds the journal in about a minute.
	foldEvery = time.Second
	// fewLinks is the most links whose heads a flush writes directly.
	fewLinks = 256
)

// Config is what a Recorder needs.
type Config struct {
	Store  *records.Store
	Secret []byte
	Logger *slog.Logger
	// KeyOf returns the key that a link is stored under.
	KeyOf func(*link.Link) link.Key
	// Inspect sees each click before it is counted, and may complete it.
	Inspect func(*Click)
	// Inserted is told of links' first heads, whose links may have been deleted meanwhile.
	Inserted func(context.Context, []store.Record)
	// Cached reports whether this instance has a link in memory, and so has not heard of its deletion.
	Cached func(link.Ref) bool
	// Prompt has clicks inspected within a fraction of a second, and not at the next flush.
	Prompt bool
	// Dropped is told of clicks that there was no room for.
	Dropped func(clicks int64)
}

// Recorder counts the clicks of one instance.
type Recorder struct {
	Config
	heads    *records.Table[head]
	archives *records.Table[archive]
	chunks   *records.Table[chunk]

	inbox   inbox
	dropped atomic.Int64
	// held is the number of clicks that have left the inbox and are not written.
	held atomic.Int64
	// busy says that the last flush touched many links.
	busy atomic.Bool

	// flushing guards the fields below it.
	flushing *semaphore.Weighted
	hasher   *visitorHasher
	sums     sums
	journal  journal
	// touched has the links clicked since the last flush, until they are many.
	touched map[link.ID]struct{}

	folding  [shards]*semaphore.Weighted
	unfolded [shards]atomic.Bool
	// lastSent is the number of the last chunk that this instance wrote to each shard.
	lastSent [shards]atomic.Int64
}

// NewRecorder returns a Recorder. Run its FlushLoop and FoldLoop, and call
// Finish after they end.
func NewRecorder(config Config) *Recorder {
	r := &Recorder{Config: config, inbox: newInbox(), flushing: semaphore.NewWeighted(1), hasher: newVisitorHasher(config.Secret)}
	r.heads = headKind.In(config.Store)
	r.archives = archiveKind.In(config.Store)
	r.chunks = chunkKind.In(config.Store)
	r.touched = map[link.ID]struct{}{}
	r.sums.writer, r.journal.writer = store.NewVersion(), store.NewVersion()
	for shard := range r.folding {
		r.folding[shard] = semaphore.NewWeighted(1)
	}
	return r
}

// Record queues a click. It never waits.
func (r *Recorder) Record(c *Click) {
	if !r.inbox.put(c) {
		r.dropped.Add(1)
	}
}

// Pending returns the number of clicks that are only in memory.
func (r *Recorder) Pending() int64 { return int64(r.inbox.len()) + r.held.Load() }

// FlushLoop writes clicks until ctx ends.
func (r *Recorder) FlushLoop(ctx context.Context) {
	ticker := time.NewTicker(flushEvery)
	defer ticker.Stop()
	var inspect <-chan time.Time
	if r.Prompt {
		inspect = time.Tick(inspectEvery)
	}
	for pacer, failing := new(pace.Pacer), false; ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		case <-inspect:
			_ = r.collect(ctx, pacer, nil) // it fails only as ctx ends
			continue
		case <-r.inbox.wake:
			_ = r.collect(ctx, pacer, nil)
			continue
		}
		err := r.flush(ctx, pacer)
		if err != nil && !failing && ctx.Err() == nil {
			r.Logger.Warn("holding clicks in memory until the store takes them", "error", err)
		}
		failing = err != nil
	}
}

// FoldLoop folds what this instance has journalled until ctx ends: slowly while
// the load lasts, and all at once when it has passed.
func (r *Recorder) FoldLoop(ctx context.Context) {
	ticker := time.NewTicker(foldEvery)
	defer ticker.Stop()
	for shard := 0; ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		for range shards {
			shard = (shard + 1) % shards
			if !r.unfolded[shard].Load() {
				continue
			}
			err := r.fold(ctx, shard, new(pace.Pacer))
			if err != nil && ctx.Err() == nil {
				r.Logger.Warn("journalled clicks stay unfolded for now", "error", err)
			}
			if err != nil || r.busy.Load() {
				break
			}
		}
	}
}

// Finish writes every click, trying until ctx ends, and folds what it can.
func (r *Recorder) Finish(ctx context.Context) error {
	for err := r.Flush(ctx); err != nil && r.Pending() > 0; err = r.Flush(ctx) {
		select {
		case <-ctx.Done():
			return fmt.Errorf("%d clicks were not written: %w", r.Pending(), err)
		case <-time.After(200 * time.Millisecond):
		}
	}
	if err := r.FoldOwn(ctx); err != nil {
		r.Logger.Warn("leaving journalled clicks for the next sweep to fold", "error", err)
	}
	return nil
}

// Flush writes every click that has been recorded.
func (r *Recorder) Flush(ctx context.Context) error { return r.flush(ctx, nil) }

func (r *Recorder) flush(ctx context.Context, pacer *pace.Pacer) error {
	return r.collect(ctx, pacer, func() error {
		r.busy.Store(len(r.touched) > fewLinks)
		clear(r.touched)
		if err := r.sendJournal(ctx); err != nil {
			return err
		}
		return r.sendSums(ctx, pacer)
	})
}

// collect empties the inbox, and calls then, unless nil, before anyone else can.
func (r *Recorder) collect(ctx context.Context, pacer *pace.Pacer, then func() error) error {
	if err := r.flushing.Acquire(ctx, 1); err != nil {
		return err
	}
	defer r.flushing.Release(1)
	report := func() {
		r.held.Store(r.journal.clicks + r.sums.sentClicks + r.sums.openClicks)
		if n := r.dropped.Swap(0); n > 0 {
			r.Dropped(n)
		}
	}
	defer report()
	r.inbox.drain(func(lanes [][]Click) { r.route(lanes, pacer) })
	report()
	if then == nil {
		return nil
	}
	return then()
}

// route puts clicks in the journal or the sums. Once an outage has filled the
// journal it is always the sums, whose size does not grow with each click.
func (r *Recorder) route(lanes [][]Click, pacer *pace.Pacer) {
	for _, lane := range lanes {
		for i := 0; i < len(lane) && len(r.touched) <= fewLinks; i++ {
			r.touched[lane[i].Link.ID] = struct{}{}
		}
	}
	toJournal := len(r.touched) > fewLinks && r.journal.bytes < maxHeldBytes
	for _, lane := range lanes {
		for i := range lane {
			pacer.Step()
			c := &lane[i]
			r.Inspect(c)
			ref, visitor := link.Ref{ID: c.Link.ID, Key: r.KeyOf(c.Link)}, r.hasher.cell(c)
			if toJournal {
				r.journal.add(ref, c, visitor)
			} else if !r.sums.add(ref, new(c.profileKey().profile()), visitor) {
				r.dropped.Add(1)
			}
		}
	}
}
