// Package tiers reads links for redirects: from the in-process cache, then the
// shared cache, then the store.
//
// Every entry carries the time of its store read. Past the freshness bound it
// is read again, unless the change log vouches for it, and served stale only if
// the store fails. So a lost notice delays a change by no more than the bound.
package tiers

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/shortkit/shortkit/cache"
	"github.com/shortkit/shortkit/internal/changelog"
	"github.com/shortkit/shortkit/internal/link"
	"github.com/shortkit/shortkit/internal/records"
	"github.com/shortkit/shortkit/model"
	"github.com/shortkit/shortkit/store"
)

const (
	// missMillis is how long an unknown code is remembered.
	missMillis = 1000
	// maxLagMillis is how far behind a replica may be.
	maxLagMillis = 1000
	// maxStaleMillis is how long before an outage a link may last have been read.
	maxStaleMillis = 3600 * 1000
	stripes        = 256
	// maxMisses is how many unknown codes a stripe remembers. They are kept apart
	// from links, so that a scan of codes cannot push links out of the cache.
	maxMisses = 64
	// maxFlights is the most links being read at once. Past it a miss is refused,
	// so that overload makes no queue and cached links are still served.
	maxFlights = 4096
)

var errOverloaded = fmt.Errorf("%w: too many reads are waiting for it", model.ErrUnavailable)

// Source says what answered a read.
type Source uint8

// The sources, nearest first.
const (
	FromLocal Source = iota
	FromShared
	FromStore
	// FromStale is an entry past the freshness bound, while the store fails.
	FromStale
)

// Config is what a Reader needs.
type Config struct {
	// Local and Shared may each be nil.
	Local     cache.Cache
	Shared    cache.Shared
	Policy    cache.Policy
	Freshness time.Duration
	Store     *records.Store
	Log       *changelog.Log
	Secret    []byte
	// Millis returns the time in Unix milliseconds.
	Millis func() int64
}

// Reader reads through the tiers.
type Reader struct {
	Config
	freshMillis int64
	replicated  bool
	remote      *remote
	seed        maphash.Seed
	stripes     [stripes]stripe
	inFlight    atomic.Int64
	// failingSince is when the first of an unbroken run of reads failed, or 0.
	failingSince atomic.Int64
	// own and borrowed are the Source of the entries that this reader has from
	// the store and from the shared cache.
	own, borrowed int64
}

// stripe orders the fills and the changes of the keys that hash to it.
type stripe struct {
	mu      sync.Mutex
	flights map[store.Key]*flight
	// misses holds when each unknown code was read.
	misses map[store.Key]int64
	// writes counts the writes, and changedAt is the time of the last that was
	// not a plain creation.
	writes    uint64
	changedAt int64
}

// flight is one read that concurrent misses share.
type flight struct {
	// done is made by the first caller to wait.
	done   chan struct{}
	entry  cache.Entry
	source Source
	err    error
	// abandoned says that the leader left before the store answered.
	abandoned bool
}

// New returns a Reader.
func New(config Config) *Reader {
	r := &Reader{Config: config, freshMillis: config.Freshness.Milliseconds(), seed: maphash.MakeSeed()}
	replicas, ok := config.Store.Inner.(store.Replicated)
	r.replicated = ok && replicas.HasReplicas()
	if config.Shared != nil {
		r.remote = newRemote(config)
	}
	if config.Local == nil {
		r.Local = none{}
	}
	for i := range r.stripes {
		r.stripes[i].flights = map[store.Key]*flight{}
		r.stripes[i].misses = map[store.Key]int64{}
	}
	r.own = store.NewVersion()
	r.borrowed = -r.own
	r.Log.Subscribe(changelog.Subscriber{Prefix: link.Prefix, Changed: func(_ context.Context, text string) error {
		if key, ok := link.ParseKey(text); ok {
			r.drop(key)
		}
		return nil
	}})
	return r
}

type none struct{}

func (none) Get(store.Key) (cache.Entry, bool) { return cache.Entry{}, false }
func (none) Set(store.Key, cache.Entry)        {}
func (none) Delete(store.Key)                  {}

func (r *Reader) stripe(key store.Key) *stripe {
	return &r.stripes[maphash.String(r.seed, key.Code)%stripes]
}

// Get returns the link, or nil if there is none, as of now in Unix
// milliseconds. It keeps no reference to key.
func (r *Reader) Get(ctx context.Context, key store.Key, now int64) (*store.Link, Source, error) {
	held := r.held(key)
	if r.fresh(held, now) {
		return held.Link, FromLocal, nil
	}
	f := r.fill(ctx, store.Key{Domain: key.Domain, Code: strings.Clone(key.Code)}, now)
	if f.err == nil {
		if f.source == FromStore && r.failingSince.Load() != 0 {
			r.failingSince.Store(0)
		}
		return f.entry.Link, f.source, nil
	}
	if held.ReadAt < f.entry.ReadAt {
		held = f.entry
	}
	if (errors.Is(f.err, model.ErrUnavailable) || errors.Is(f.err, context.DeadlineExceeded)) && r.mayServeStale(held, now) {
		return held.Link, FromStale, nil
	}
	return nil, FromStore, f.err
}

// held returns the zero Entry unless the cache has one of this reader's. A cache
// that another shortener uses too may have a different link under the key.
func (r *Reader) held(key store.Key) cache.Entry {
	e, ok := r.Local.Get(key)
	// A cache that keeps only the link and its time loses the Source.
	if ok && (e.Source == r.own || e.Source == r.borrowed || e.Source == 0) {
		return e
	}
	return cache.Entry{}
}

// knownGoodAt returns the latest time at which an entry is known to have been
// right. The log cannot vouch for a time that another instance's clock gave, nor
// for a dead link, whose code may be used again with no word in it.
func (r *Reader) knownGoodAt(e cache.Entry, now int64) int64 {
	if e.Source == r.borrowed || e.Link.Dead(now) {
		return e.ReadAt
	}
	return r.Log.UnchangedAt(e.ReadAt)
}

// mayServeStale leaves out a link that was old already when the outage began: it
// has had too long to be deleted or locked on another instance.
func (r *Reader) mayServeStale(e cache.Entry, now int64) bool {
	r.failingSince.CompareAndSwap(0, now)
	if e.Link == nil || e.Link.Dead(now) || e.Link.StartsAt > now {
		return false
	}
	return r.failingSince.Load()-r.knownGoodAt(e, now) < max(maxStaleMillis, r.freshMillis)
}

// recent also distrusts a time in the future, after the clock stepped back.
func recent(at, now, bound int64) bool { return now-at < bound && at-now < missMillis }

func (r *Reader) fresh(e cache.Entry, now int64) bool {
	return e.Link != nil && (recent(e.ReadAt, now, r.freshMillis) || recent(r.knownGoodAt(e, now), now, r.freshMillis))
}

// fill joins the flight for key, or leads one.
func (r *Reader) fill(ctx context.Context, key store.Key, now int64) *flight {
	s := r.stripe(key)
	for {
		s.mu.Lock()
		f := s.flights[key]
		if f == nil {
			return r.lead(ctx, key, s, now)
		}
		if f.done == nil {
			f.done = make(chan struct{})
		}
		s.mu.Unlock()
		select {
		case <-f.done:
			// A leader that gave up says nothing about the store.
			if !f.abandoned {
				return f
			}
		case <-ctx.Done():
			return &flight{err: ctx.Err()}
		}
	}
}

// lead is entered with the stripe locked.
func (r *Reader) lead(ctx context.Context, key store.Key, s *stripe, now int64) *flight {
	f := &flight{abandoned: true}
	// A flight may have landed since this caller missed.
	if held := r.held(key); r.fresh(held, now) {
		s.mu.Unlock()
		f.entry = held
		return f
	}
	if missedAt, ok := s.misses[key]; ok && recent(missedAt, now, min(missMillis, r.freshMillis)) {
		s.mu.Unlock()
		return f
	}
	s.flights[key] = f
	changedAt := s.changedAt
	s.mu.Unlock()

	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		// A write to the key takes the flight off the list, and then what it
		// read must not be cached.
		if s.flights[key] == f {
			delete(s.flights, key)
			if !f.abandoned && f.err == nil {
				r.keep(s, key, f.entry)
			}
		}
		if f.done != nil {
			close(f.done)
		}
	}()
	f.entry, f.source, f.err = r.read(ctx, key, changedAt)
	f.abandoned = f.err != nil && ctx.Err() != nil
	return f
}

// keep is called with the stripe locked.
func (r *Reader) keep(s *stripe, key store.Key, e cache.Entry) {
	if e.Link != nil {
		r.Local.Set(e.Link.Own(key), e)
		r.Log.Touch()
		return
	}
	r.Local.Delete(key)
	if _, off := r.Local.(none); off {
		return
	}
	if len(s.misses) >= maxMisses {
		clear(s.misses)
	}
	s.misses[key] = e.ReadAt
}

// read returns, with an error, whatever stale entry the shared cache had.
func (r *Reader) read(ctx context.Context, key store.Key, changedAt int64) (cache.Entry, Source, error) {
	var stale cache.Entry
	defer r.inFlight.Add(-1)
	if r.inFlight.Add(1) > maxFlights {
		return stale, FromStore, errOverloaded
	}
	now := r.Millis()
	if r.remote != nil {
		// An entry from before the last known change is one whose invalidation was
		// lost. One from the future has a wrong clock's time, and may be any age.
		if e := r.remote.get(ctx, key); e.Link != nil && e.ReadAt > changedAt && e.ReadAt-now < missMillis {
			e.ReadAt = min(e.ReadAt, now)
			e.Source = r.borrowed
			if r.fresh(e, now) {
				return e, FromShared, nil
			}
			stale = e
		}
	}
	e, err := r.readStore(ctx, key, now, changedAt)
	if err != nil {
		return stale, FromStore, err
	}
	e.Source = r.own
	if r.remote != nil && e.Link != nil {
		r.remote.set(ctx, key, e)
	}
	return e, FromStore, nil
}

func (r *Reader) readStore(ctx context.Context, key store.Key, now, changedAt int64) (cache.Entry, error) {
	if lag := min(maxLagMillis, r.freshMillis/4, now-changedAt-1); r.replicated && lag > 0 {
		l, err := decode(r.Store.GetLagging(ctx, key.String(), time.Duration(lag)*time.Millisecond))
		// Only the primary may say that a link does not work.
		if err != nil || l != nil && l.State(now) == model.StateLive {
			return cache.Entry{Link: l, ReadAt: now - lag}, err
		}
	}
	l, err := decode(r.Store.Get(ctx, key.String()))
	return cache.Entry{Link: l, ReadAt: now}, err
}

func decode(record store.Record, err error) (*link.Link, error) {
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	}
	if err != nil && !errors.Is(err, store.ErrDamaged) {
		return nil, err
	}
	l := new(link.Link)
	if err := l.UnmarshalBinary(record.Doc); err != nil {
		return nil, records.Unreadable(record.Key, err)
	}
	return l, nil
}

// Peek returns a link if this process has it fresh, and else nil.
func (r *Reader) Peek(key store.Key, now int64) *link.Link {
	if held := r.held(key); r.fresh(held, now) {
		return held.Link
	}
	return nil
}

// Holds reports whether this process has a link, however old, that is not deleted.
func (r *Reader) Holds(ref link.Ref) bool {
	l := r.held(ref.Key).Link
	return l != nil && l.ID == ref.ID && !l.Deleted
}
