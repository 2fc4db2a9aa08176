package changelog

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/shortkit/shortkit/internal/records"
	"github.com/shortkit/shortkit/internal/testenv"
)

const freshness = 10 * time.Second

// fleet is instances on one store, whose time passes only when a test says so.
type fleet struct {
	t         *testing.T
	store     *testenv.Store
	now       int64
	instances []*instance
	// values stands for the links in the store.
	values map[string]int
}

// instance caches values as package tiers does links.
type instance struct {
	*Log
	fleet *fleet
	skew  time.Duration
	// deaf stops its polling.
	deaf    bool
	cache   map[string]cached
	reads   int
	rewinds int
}

type cached struct {
	value  int
	readAt int64
}

func newFleet(t *testing.T) *fleet {
	return &fleet{t: t, store: testenv.NewStore(), now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC).UnixMilli(), values: map[string]int{}}
}

func (f *fleet) start(skew time.Duration) *instance {
	in := &instance{fleet: f, skew: skew, cache: map[string]cached{}}
	st := records.New(records.Config{Inner: f.store, Timeout: time.Second, Logger: slog.New(slog.DiscardHandler), Millis: in.millis})
	f.t.Cleanup(st.Close)
	in.Log = New(st, freshness)
	in.OnRewind = func(context.Context) error {
		in.rewinds++
		return nil
	}
	in.Subscribe(Subscriber{Prefix: "l:", Changed: func(_ context.Context, key string) error {
		delete(in.cache, key)
		return nil
	}})
	require.NoError(f.t, in.Start(f.t.Context()))
	f.instances = append(f.instances, in)
	return in
}

func (in *instance) millis() int64 { return in.fleet.now + in.skew.Milliseconds() }

func (in *instance) get(key string) int {
	c, ok := in.cache[key]
	if age := in.millis() - in.UnchangedAt(c.readAt); !ok || age >= freshness.Milliseconds() || age < -1000 {
		c = cached{in.fleet.values[key], in.millis()}
		in.cache[key] = c
		in.reads++
		in.Touch()
	}
	return c.value
}

func (in *instance) edit(keys ...string) {
	require.NoError(in.fleet.t, in.Around(in.fleet.t.Context(), keys, func() error {
		for _, key := range keys {
			in.fleet.values[key]++
		}
		return nil
	}))
}

// pass lets time go by, with a poll at each interval.
func (f *fleet) pass(d time.Duration) {
	for range d / pollEvery {
		f.now += pollEvery.Milliseconds()
		for _, in := range f.instances {
			if !in.deaf {
				_ = in.Poll(f.t.Context()) // some tests have the store down
			}
		}
	}
}

// settle leaves an instance with a value that the log vouches for.
func (in *instance) settle(key string) {
	for range 6 {
		in.get(key)
		in.fleet.pass(freshness)
	}
	before := in.reads
	in.get(key)
	require.Equal(in.fleet.t, before, in.reads, "the log does not vouch for it")
}

func manyKeys(n int) (keys []string) {
	for i := range n {
		keys = append(keys, fmt.Sprint("l:/one-of-many-links-", i))
	}
	return keys
}

func TestALinkThatNobodyChangesIsReadOnce(t *testing.T) {
	f := newFleet(t)
	writer, reader := f.start(0), f.start(0)
	f.pass(time.Second)
	for range 600 {
		reader.get("l:quiet")
		writer.edit("l:busy")
		f.pass(time.Second)
	}
	require.Equal(t, 1, reader.reads)
}

func TestAnEditArrivesAtTheNextPoll(t *testing.T) {
	f := newFleet(t)
	writer, reader := f.start(0), f.start(0)
	reader.settle("l:a")
	writer.edit("l:a")
	f.pass(pollEvery)
	require.Equal(t, 1, reader.get("l:a"))
}

func TestAWriterDiesBetweenTheLogAndTheLink(t *testing.T) {
	// Its write may be on its way, and land long after followers have read the link again.
	for _, late := range []time.Duration{0, time.Second, 14 * time.Second} {
		f := newFleet(t)
		writer, reader := f.start(0), f.start(0)
		reader.settle("l:a")
		died := errors.New("killed")
		require.ErrorIs(t, writer.Around(t.Context(), []string{"l:a"}, func() error { return died }), died)
		writer.deaf = true
		f.pass(late)
		newcomer := f.start(0)
		require.Zero(t, reader.get("l:a")+newcomer.get("l:a"))

		f.values["l:a"]++
		f.pass(pollEvery)
		require.Equal(t, 2, reader.get("l:a")+newcomer.get("l:a"), late)
		reader.settle("l:a")
	}
}

func TestNothingIsWrittenUnlessItWasAnnounced(t *testing.T) {
	f := newFleet(t)
	writer := f.start(0)
	f.store.Down()
	require.ErrorIs(t, writer.Around(t.Context(), []string{"l:a"}, func() error { panic("it was written") }), testenv.ErrDown)
}

func TestAFollowerFallsBehind(t *testing.T) {
	f := newFleet(t)
	writer, reader := f.start(0), f.start(0)
	reader.settle("l:a")
	reader.deaf = true
	writer.edit("l:a")
	for _, key := range manyKeys(1000) {
		writer.edit(key)
	}
	reader.deaf = false
	f.pass(pollEvery)
	require.Equal(t, 1, reader.get("l:a"), "its entry had been trimmed")
	require.Zero(t, reader.rewinds)
	reader.settle("l:a")
}

func TestABulkEdit(t *testing.T) {
	// The first fits in an entry, and the second does not.
	for _, keys := range [][]string{manyKeys(250), manyKeys(100_000)} {
		f := newFleet(t)
		writer, reader := f.start(0), f.start(0)
		reader.settle(keys[0])
		writer.edit(keys...)
		f.pass(pollEvery)
		require.Equal(t, 1, reader.get(keys[0]))
		record, err := f.store.Get(t.Context(), Key)
		require.NoError(t, err)
		require.LessOrEqual(t, len(record.Doc), maxBytes)
	}
}

func TestARestoredBackup(t *testing.T) {
	// With enough new entries, the log is further on than the follower had got.
	for _, entriesSince := range []int{0, 50} {
		f := newFleet(t)
		reader := f.start(0)
		backup := f.store.Backup()
		reader.edit("l:a")
		reader.settle("l:a")

		f.store.Restore(backup)
		f.values["l:a"] = 0
		writer := f.start(0)
		for range entriesSince {
			writer.edit("l:other")
		}
		f.pass(pollEvery)
		require.Zero(t, reader.get("l:a"))
		require.Equal(t, 1, reader.rewinds)
		require.Zero(t, writer.rewinds)
	}
}

func TestAWrongClock(t *testing.T) {
	skews := []time.Duration{-24 * time.Hour, -time.Minute, 0, time.Minute, 24 * time.Hour}
	for _, writerSkew := range skews {
		for _, step := range skews {
			f := newFleet(t)
			writer, reader := f.start(writerSkew), f.start(0)
			reader.settle("l:a")
			reader.skew = step
			reader.get("l:a")
			writer.edit("l:a")
			f.pass(pollEvery)
			require.Equal(t, 1, reader.get("l:a"), "the writer is off by %v, and the reader stepped by %v", writerSkew, step)
		}
	}
}

func TestWithoutTheLogTheFreshnessBoundHolds(t *testing.T) {
	for name, lose := range map[string]func(*fleet){
		"down":    func(f *fleet) { f.store.Down() },
		"damaged": func(f *fleet) { f.store.Damage(Key, func(doc []byte) []byte { return doc[:2] }) },
	} {
		f := newFleet(t)
		writer, reader := f.start(0), f.start(0)
		reader.settle("l:a")
		writer.edit("l:a")
		lose(f)
		f.pass(freshness)
		require.Equal(t, 1, reader.get("l:a"), name)
	}
}

func TestNoMixOfFaultsOutlastsTheFreshnessBound(t *testing.T) {
	keys, bulk := manyKeys(5), manyKeys(1000)
	for seed := range uint64(40) {
		random, f := rand.New(rand.NewPCG(seed, 1)), newFleet(t)
		for _, skew := range []time.Duration{0, time.Hour, -time.Hour} {
			f.start(skew)
		}
		// floors has the values at each poll so far.
		var floors []map[string]int
		for range 600 {
			in, key := f.instances[random.IntN(len(f.instances))], keys[random.IntN(len(keys))]
			switch n := random.IntN(200); {
			case n < 10:
				in.edit(key)
			case n < 20:
				in.deaf = n < 12
			case n == 20:
				in.edit(bulk...)
			case n == 21:
				in.edit(key)
				for range 3 {
					in.edit(bulk[len(keys):300]...)
				}
			case n == 22:
				in.skew += time.Duration(random.IntN(600)) * time.Second
			}
			floor := map[string]int{}
			for _, key := range keys {
				floor[key] = f.values[key]
			}
			floors = append(floors, floor)
			f.pass(pollEvery)
			if old := len(floors) - int(freshness/pollEvery); old >= 0 {
				require.GreaterOrEqual(t, in.get(key), floors[old][key], "seed %d", seed)
			}
		}
	}
}
