package counts

import (
	"context"
	"encoding/binary"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/shortkit/shortkit/analytics"
	"github.com/shortkit/shortkit/internal/link"
	"github.com/shortkit/shortkit/internal/records"
	"github.com/shortkit/shortkit/internal/testenv"
	"github.com/shortkit/shortkit/store"
)

type rig struct {
	*testing.T
	store   *testenv.Store
	clock   *testenv.Clock
	links   []*link.Link
	dropped atomic.Int64
}

func newRig(t *testing.T, links int) *rig {
	r := &rig{T: t, store: testenv.NewStore(), clock: testenv.NewClock()}
	for i := range links {
		r.links = append(r.links, &link.Link{ID: link.NewID(), Code: fmt.Sprint(i)})
	}
	return r
}

func (r *rig) recorder(st store.Store) *Recorder {
	guarded := records.New(records.Config{
		Inner: st, Timeout: time.Minute, Logger: slog.New(slog.DiscardHandler), Millis: func() int64 { return r.clock.Now().UnixMilli() },
	})
	return NewRecorder(Config{
		Store: guarded, Secret: []byte("secret"), Logger: guarded.Logger, Inserted: func(context.Context, []store.Record) {},
		KeyOf:   func(l *link.Link) link.Key { return link.Key{Code: l.Code} },
		Cached:  func(link.Ref) bool { return false },
		Inspect: func(*Click) {}, Dropped: func(n int64) { r.dropped.Add(n) },
	})
}

func (r *rig) click(rec *Recorder, link, visitor int, referrer string) {
	rec.Record(&Click{
		Link: r.links[link], Agent: AgentOf(testenv.Desktop), At: r.clock.Now().UnixMilli(), Referrer: NewName(referrer),
		Addr: netip.AddrFrom4([4]byte(binary.BigEndian.AppendUint32(nil, uint32(visitor)))),
	})
}

func (r *rig) clickAll(rec *Recorder) {
	for link := range r.links {
		r.click(rec, link, link, "")
	}
}

func (r *rig) stats(link int, span analytics.Range) analytics.Stats {
	rec, id := r.recorder(r.store), r.links[link].ID
	require.NoError(r, rec.CatchUp(r.Context(), id))
	record, err := rec.Store.Find(r.Context(), HeadPrefix+id.String())
	require.NoError(r, err)
	sum := rec.NewSum(span)
	_, err = sum.Add(r.Context(), record)
	require.NoError(r, err)
	return sum.Stats()
}

func (r *rig) chunks() int {
	return len(slices.DeleteFunc(r.store.Keys(), func(key string) bool { return !strings.HasPrefix(key, JournalPrefix) }))
}

func sum(m map[string]int64) (n int64) {
	for _, clicks := range m {
		n += clicks
	}
	return n
}

// Writes fail before or after they land, or land twice, on both routes, while
// three instances fold each other's journals.
func TestClicksCountOnceThroughAnyFaults(t *testing.T) {
	for seed := range uint64(4) {
		r, random := newRig(t, 400), rand.New(rand.NewPCG(seed, 0))
		var mu sync.Mutex
		faults := rand.New(rand.NewPCG(seed, 1))
		r.store.Intercept(func(_ context.Context, c testenv.Call) error {
			mu.Lock()
			roll := faults.IntN(900)
			mu.Unlock()
			if roll == 1 || roll < 20 && roll > 0 && c.Op == "write" {
				_ = c.Do()
			}
			if roll < 2 {
				return testenv.ErrDown
			}
			return c.Do()
		})
		recorders, want := []*Recorder{r.recorder(r.store), r.recorder(r.store), r.recorder(r.store)}, make([]int64, len(r.links))
		for range 25 {
			r.clock.Advance(20 * time.Minute)
			var group sync.WaitGroup
			for _, rec := range recorders {
				among := []int{2, len(r.links)}[random.IntN(2)]
				for range 800 {
					link := random.IntN(among)
					r.click(rec, link, random.Int(), "")
					want[link]++
				}
				fold := random.IntN(4) == 0
				group.Go(func() {
					if _ = rec.Flush(t.Context()); fold {
						_ = rec.FoldAll(t.Context())
					}
				})
			}
			group.Wait()
		}
		r.store.Intercept(nil)
		for _, rec := range recorders {
			require.NoError(t, rec.Finish(t.Context()))
			require.Zero(t, rec.Pending())
		}
		for link := range r.links {
			stats := r.stats(link, analytics.Range{})
			require.Equal(t, [2]int64{want[link], want[link]}, [2]int64{stats.Clicks, sum(stats.Browsers)}, "seed %d, link %d", seed, link)
		}
		require.Contains(t, r.store.Keys(), ArchivePrefix+r.links[0].ID.String(), "nothing spilled")
		require.Zero(t, r.chunks())
	}
}

func TestACrashLosesOnlyTheLastSecondsAndIdleTimeFoldsTheRest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, 1000)
		rec := r.recorder(r.store)
		ctx, crash := context.WithCancel(t.Context())
		var loops sync.WaitGroup
		loops.Go(func() { rec.FlushLoop(ctx) })
		loops.Go(func() { rec.FoldLoop(ctx) })
		for range 10 {
			r.clickAll(rec)
			time.Sleep(time.Second)
		}
		require.Positive(t, r.chunks())
		require.Less(t, r.store.Writes.Load(), int64(len(r.links)), "a busy flush wrote a row for each link")
		time.Sleep(10 * time.Second)
		require.Zero(t, r.chunks())

		for range 9 {
			r.clickAll(rec)
			time.Sleep(time.Second)
		}
		crash()
		loops.Wait()
		for link := range r.links {
			require.GreaterOrEqual(t, r.stats(link, analytics.Range{}).Clicks, int64(19-3))
		}
	})
}

// laggingList shows only the newest record of each list.
type laggingList struct{ store.Store }

func (l laggingList) List(ctx context.Context, q store.Query) ([]store.Record, error) {
	page, err := l.Store.List(ctx, q)
	return page[:min(1, len(page))], err
}

func TestAListThatLagsLosesNoChunk(t *testing.T) {
	r := newRig(t, 300)
	rec := r.recorder(laggingList{r.store})
	for range 3 {
		r.clock.Advance(time.Second)
		r.clickAll(rec)
		require.NoError(t, rec.Flush(t.Context()))
	}
	require.NoError(t, rec.FoldAll(t.Context()))
	require.Zero(t, r.chunks())
	require.EqualValues(t, 3, r.stats(7, analytics.Range{}).Clicks)
}

// emptyList shows nothing, as an index does that has yet to hear of any record.
type emptyList struct{ store.Store }

func (emptyList) List(context.Context, store.Query) ([]store.Record, error) { return nil, nil }

func TestAnInstanceFoldsItsOwnChunksBeforeTheyAreListed(t *testing.T) {
	r := newRig(t, 300)
	rec := r.recorder(emptyList{r.store})
	r.clickAll(rec)
	require.NoError(t, rec.Finish(t.Context()))
	require.Zero(t, r.chunks())
	require.EqualValues(t, 1, r.stats(7, analytics.Range{}).Clicks)
}

func TestAnOutageHoldsClicksWithinABoundAndCountsTheRest(t *testing.T) {
	r := newRig(t, 100_000)
	rec := r.recorder(r.store)
	r.store.Down()
	const rounds = 14
	for round := range rounds {
		r.clickAll(rec)
		require.Error(t, rec.Flush(t.Context()))
		require.EqualValues(t, (round+1)*len(r.links), rec.Pending()+r.dropped.Load())
	}
	require.Positive(t, r.dropped.Load())
	require.Greater(t, rec.Pending(), int64(1_000_000))
	require.Less(t, rec.journal.bytes, maxHeldBytes*5/4)
	require.Less(t, rec.sums.openBytes, maxHeldBytes+4096)

	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	require.ErrorContains(t, rec.Finish(ctx), "clicks were not written")
}

func TestAFlushCutShortByAStopCostsNoClick(t *testing.T) {
	r := newRig(t, 100_000)
	rec := r.recorder(r.store)
	r.store.Down()
	r.clickAll(rec)
	require.Error(t, rec.Flush(t.Context()))
	r.store.Intercept(nil)
	r.clickAll(rec)
	require.NoError(t, rec.Flush(t.Context()))
	require.Zero(t, r.dropped.Load()+rec.Pending())
}

func TestYearsOfABusyLinkStayBoundedAndAddUp(t *testing.T) {
	r := newRig(t, 1)
	rec, start := r.recorder(r.store), r.clock.Now()
	const steps, each = 15_000, 6
	for step := range steps {
		for i := range each {
			r.click(rec, 0, step*each+i, []string{"real.example", fmt.Sprintf("%090d", step*each+i)}[i%2])
		}
		if r.clock.Advance(2 * time.Hour); step%200 == 0 {
			require.NoError(t, rec.Flush(t.Context()))
		}
	}
	require.NoError(t, rec.Finish(t.Context()))
	for _, record := range r.store.Dump() {
		require.Less(t, len(record.Doc), 200<<10)
	}

	stats := r.stats(0, analytics.Range{})
	require.EqualValues(t, steps*each, stats.Clicks)
	require.EqualValues(t, steps*each, sum(stats.Referrers))
	require.EqualValues(t, steps*each/2, stats.Referrers["real.example"])
	require.InEpsilon(t, steps*each, stats.Visitors, 0.1)
	for _, d := range stats.Days[1 : len(stats.Days)-1] {
		require.EqualValues(t, 12*each, d.Clicks, d.Date)
	}
	week := r.stats(0, analytics.Range{From: start.Add(12 * time.Hour), To: start.Add(180 * time.Hour)})
	require.EqualValues(t, 7*12*each, week.Clicks)
	require.InEpsilon(t, week.Clicks, sum(week.Browsers), 0.02)

	head, err := r.store.Get(t.Context(), HeadPrefix+r.links[0].ID.String())
	require.NoError(t, err)
	exported, err := rec.Export(t.Context(), head)
	require.NoError(t, err)
	writes, clicks, err := rec.Import(link.Ref{ID: link.NewID()}, exported)
	require.NoError(t, err)
	require.Equal(t, stats.Clicks, clicks)
	require.Equal(t, []error{nil, nil}, store.WriteMany(t.Context(), r.store, writes))
	again, err := rec.Export(t.Context(), writes[1].Record)
	require.NoError(t, err)
	require.Equal(t, exported, again)
}

func TestVisitorEstimates(t *testing.T) {
	for _, visitors := range []int{1, 3, 10, 100, 2500, 200_000} {
		r := newRig(t, 1)
		rec := r.recorder(r.store)
		for i := range 2 * visitors {
			r.click(rec, 0, i%visitors, "")
		}
		require.NoError(t, rec.Flush(t.Context()))
		require.InEpsilon(t, visitors, r.stats(0, analytics.Range{}).Visitors, 0.08)
	}
}

func TestReferrerHost(t *testing.T) {
	for referrer, want := range map[string]string{
		"": "direct", "https://WWW.Example.com:8443/private?token=1": "example.com", "https://ann:pw@example.com/": "example.com",
		"android-app://com.example.mail/": "com.example.mail", "<script>": "other", "https://<b>/": "other",
		"https://" + strings.Repeat("a", 200): "other",
	} {
		require.Equal(t, want, ReferrerHost(referrer).Or(analytics.Direct))
	}
}

func FuzzDocuments(f *testing.F) {
	h := &head{}
	h.recent.add(&profile{at: 5, names: [dimensions]string{"a", "b"}}, 7)
	var j journal
	j.add(link.Ref{}, &Click{Agent: AgentOf(testenv.Phone)}, 7)
	f.Add(headKind.Encode([]byte{headKind.Format}, h))
	f.Add(j.shards[0].unsent[0].doc)
	f.Fuzz(func(t *testing.T, doc []byte) {
		require.LessOrEqual(t, len(ReferrerHost(string(doc)).Or("")), maxName)
		record := store.Record{Version: 1, Doc: doc}
		_, _ = ReadTotal(record)
		if row, err := headKind.Read(record); err == nil {
			row.Value.recent.rollUp()
			sum := new(Recorder).NewSum(analytics.Range{Hourly: true})
			sum.add(&row.Value.recent)
			require.NotNil(t, sum.Stats().Days)
		}
		if row, err := chunkKind.Read(record); err == nil {
			for _, sh := range divide([]*chunk{&row.Value}, 0, nil) {
				sh.addTo(&head{})
			}
		}
	})
}
