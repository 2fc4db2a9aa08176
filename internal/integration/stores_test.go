package integration

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shortkit/shortkit/analytics"
	"github.com/shortkit/shortkit/codegen"
	"github.com/shortkit/shortkit/internal/race"
	"github.com/shortkit/shortkit/internal/testenv"
	"github.com/shortkit/shortkit/internal/testenv/backends"
	"github.com/shortkit/shortkit/shortener"
	"github.com/shortkit/shortkit/store"
	"github.com/shortkit/shortkit/store/storetest"
	"github.com/shortkit/shortkit/transfer"
)

const page = "https://example.com/page"

var generators = map[string]codegen.Generator{
	"hash": codegen.Hash(), "counter": codegen.Counter(), "random": codegen.Random(), "snowflake": codegen.Snowflake(),
}

func start(t *testing.T, st store.Store, options ...shortener.Option) *shortener.Shortener {
	t.Helper()
	s, err := shortener.New(st, append([]shortener.Option{
		shortener.WithBaseURL("https://s.example"), shortener.WithDomains("go.example"),
		shortener.WithStoreTimeout(30 * time.Second), shortener.WithLogger(slog.New(slog.DiscardHandler)),
	}, options...)...)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.Close(context.Background())) })
	return s
}

// deployment is a running database.
type deployment struct {
	backends.Backend
	testenv.Database
}

// pair returns two instances, each with its own connections to one new store,
// and a way to start more.
func (d deployment) pair(t *testing.T, options ...shortener.Option) ([2]*shortener.Shortener, func() *shortener.Shortener) {
	url := d.NewURL(t)
	another := func() *shortener.Shortener { return start(t, d.Open(t, url), options...) }
	return [2]*shortener.Shortener{another(), another()}, another
}

func shorten(t *testing.T, s *shortener.Shortener, longURL string, options ...shortener.LinkOption) shortener.Link {
	t.Helper()
	link, err := s.Shorten(t.Context(), longURL, options...)
	require.NoError(t, err)
	return link
}

func visit(ctx context.Context, s *shortener.Shortener, code string, visitor int) error {
	_, err := s.Visit(ctx, &shortener.Visit{Code: code, UserAgent: testenv.Desktop, Addr: netip.AddrFrom4([4]byte{10, 0, byte(visitor >> 8), byte(visitor)})})
	return err
}

func links(t *testing.T, s *shortener.Shortener) (all []shortener.Snapshot) {
	t.Helper()
	for link, err := range s.Export(t.Context()) {
		require.NoError(t, err)
		all = append(all, link)
	}
	return all
}

func export(t *testing.T, s *shortener.Shortener) string {
	var file bytes.Buffer
	_, err := transfer.Export(t.Context(), s, &file, transfer.JSONLines)
	require.NoError(t, err)
	return file.String()
}

// The clock stands still, so the cached link never grows old: only the change log can tell.
func (d deployment) editSpreads(t *testing.T) {
	s, _ := d.pair(t, shortener.WithClock(testenv.NewClock().Now))
	code := shorten(t, s[0], page).Code
	leadsTo := func(want string) bool {
		got, err := s[1].Resolve(t.Context(), code)
		return err == nil && got == want
	}
	require.True(t, leadsTo(page))
	_, err := s[0].Edit(t.Context(), code, shortener.Change{LongURL: new(page + "2")})
	require.NoError(t, err)
	edited := time.Now()
	require.Eventually(t, func() bool { return leadsTo(page + "2") }, time.Minute, 10*time.Millisecond)
	t.Log("it took", time.Since(edited))
}

func TestEveryStore(t *testing.T) {
	original := richExport(t)
	handedOn := original
	for _, backend := range backends.All {
		t.Run(backend.Name, func(t *testing.T) {
			d := deployment{backend, backend.Start(t)}
			t.Run("racing creates", d.racingCreates)
			t.Run("racing visits to a limited link", d.racingVisits)
			t.Run("counts add up", d.countsAddUp)
			t.Run("sweep", d.sweep)
			t.Run("an edit reaches the other instance", d.editSpreads)
			if d.Addr != "" {
				t.Run("lost replies", d.lostReplies)
			}
			t.Run("export passes through unchanged", func(t *testing.T) {
				s := start(t, d.Open(t, d.NewURL(t)))
				report, err := transfer.Import(t.Context(), s, strings.NewReader(handedOn), transfer.ImportOptions{})
				require.NoError(t, err)
				require.Equal(t, transfer.Report{Imported: strings.Count(original, "\n")}, report)
				handedOn = export(t, s)
				require.Equal(t, original, handedOn)
				require.ErrorIs(t, visit(t.Context(), s, "used", 1), shortener.ErrExpired)
				answer, err := s.Visit(t.Context(), &shortener.Visit{Code: "locked", Confirmed: true, Password: "open sesame"})
				require.NoError(t, err)
				require.Equal(t, page, answer.Location)
			})
		})
	}
}

func TestSealedSQLitePassesTheSuite(t *testing.T) {
	storetest.Run(t, func(t *testing.T) store.Store {
		return backends.Sealed.Open(t, backends.Sealed.Start(t).NewURL(t))
	})
}

func richExport(t *testing.T) string {
	s := start(t, testenv.NewStore())
	for i := range 60 {
		shorten(t, s, fmt.Sprint(page, i))
	}
	addEveryKindOfLink(t, s, time.Now())
	file := export(t, s)
	require.Contains(t, file, `"browsers":{"chrome":2}`)
	return file
}

func addEveryKindOfLink(t *testing.T, s *shortener.Shortener, now time.Time) {
	shorten(t, s, page+"#"+strings.Repeat("x", 5000), shortener.Alias("한글"), shortener.Domain("go.example"), shortener.Owner("ann"),
		shortener.Title("<b>=1</b>"), shortener.Tags("a|b", "c"), shortener.TTL(shortener.Never), shortener.StartsAt(now.Add(time.Hour)),
		shortener.Redirect(308), shortener.ForwardQuery(), shortener.Rules(shortener.Rule{Countries: []string{"SE"}, Weight: 5, LongURL: page}))
	shorten(t, s, page, shortener.Alias("locked"), shortener.Password("open sesame"))
	shorten(t, s, page, shortener.Alias("used"), shortener.MaxVisits(2))
	for visitor := range 2 {
		require.NoError(t, visit(t.Context(), s, "used", visitor))
	}
}

func (d deployment) racingCreates(t *testing.T) {
	for name, generator := range generators {
		instances, _ := d.pair(t, shortener.WithGenerator(generator))
		codes, winners := make([]string, 64), make([]string, 64)
		race.Run(64, func(i int) {
			link, err := instances[i%2].Shorten(t.Context(), page)
			assert.NoError(t, err)
			codes[i] = link.Code
		})
		require.Len(t, slices.Compact(codes), 1, name)
		// Links that two instances make in one millisecond are listed in either order.
		time.Sleep(2 * time.Millisecond)
		race.Run(64, func(i int) {
			link, err := instances[i%2].Shorten(t.Context(), fmt.Sprint(page, i), shortener.Alias("abc"))
			assert.True(t, err == nil || errors.Is(err, shortener.ErrAliasTaken), err)
			winners[i] = link.LongURL
		})
		all := links(t, instances[1])
		require.Len(t, all, 2, name)
		require.Equal(t, []string{all[0].LongURL}, slices.DeleteFunc(winners, func(url string) bool { return url == "" }), name)
		require.Equal(t, codes[0], all[1].Code, name)
	}
}

func (d deployment) racingVisits(t *testing.T) {
	instances, _ := d.pair(t)
	code := shorten(t, instances[0], page, shortener.MaxVisits(10)).Code
	var redirects atomic.Int64
	race.Run(1000, func(i int) {
		if err := visit(t.Context(), instances[i%2], code, i); err == nil {
			redirects.Add(1)
		} else {
			assert.ErrorIs(t, err, shortener.ErrExpired)
		}
	})
	require.EqualValues(t, 10, redirects.Load())
}

func (d deployment) countsAddUp(t *testing.T) {
	const visits, spread, workers = 200_000, 400, 8
	instances, another := d.pair(t)
	requests := make([]shortener.Request, spread)
	for i := range requests {
		requests[i] = shortener.Request{LongURL: page, Alias: fmt.Sprint(i)}
	}
	_, err := instances[0].ShortenBatch(t.Context(), requests)
	require.NoError(t, err)
	race.Run(workers, func(worker int) {
		for i := range visits / workers {
			// Half go to one link, and half are spread over them all.
			assert.NoError(t, visit(t.Context(), instances[worker%2], requests[i%2*(i/2+worker*50)%spread].Alias, i))
		}
	})
	race.Run(2, func(i int) { assert.NoError(t, instances[i].Close(t.Context())) })

	s, total := another(), int64(0)
	listed, err := s.List(t.Context(), shortener.Query{Limit: spread})
	require.NoError(t, err)
	for _, link := range listed.Links {
		total += link.Clicks
		require.Equal(t, link.Code == "0", link.Clicks > visits/2, link.Code)
	}
	require.EqualValues(t, visits, total)
	stats, err := s.Stats(t.Context(), "0", analytics.Range{})
	require.NoError(t, err)
	require.Equal(t, [2]int64{listed.Links[spread-1].Clicks, stats.Clicks}, [2]int64{stats.Clicks, stats.Browsers["chrome"]})
}

func (d deployment) sweep(t *testing.T) {
	clock := testenv.NewClock()
	clock.Set(time.Now())
	instances, _ := d.pair(t, shortener.WithClock(clock.Now), shortener.WithTTL(time.Hour), shortener.WithGenerator(codegen.Random()))
	kept := shorten(t, instances[0], page, shortener.TTL(shortener.Never))
	for i := range 20 {
		require.NoError(t, visit(t.Context(), instances[0], shorten(t, instances[0], fmt.Sprint(page, i)).Code, i))
	}
	require.Len(t, links(t, instances[0]), 21)
	clock.Advance(31 * 24 * time.Hour)
	var removed atomic.Int64
	race.Run(2, func(i int) {
		n, err := instances[i].Sweep(t.Context())
		removed.Add(int64(n))
		assert.NoError(t, err)
	})
	require.EqualValues(t, 20, removed.Load())
	kept.ETag = ""
	require.Equal(t, []shortener.Snapshot{{Link: kept}}, links(t, instances[1]))
}

func (d deployment) lostReplies(t *testing.T) {
	proxy, url := testenv.NewProxy(t, d.Addr), d.NewURL(t)
	proxied := d.Open(t, strings.Replace(url, d.Addr, proxy.Addr, 1))
	direct, s := start(t, d.Open(t, url)), start(t, proxied)
	claiming := start(t, proxied, shortener.WithGenerator(codegen.Random()))
	// losing runs work with the reply to one of its writes lost.
	losing := func(skip int, work func()) {
		before := proxy.Dropped()
		proxy.DropReply(d.WriteMarker, skip)
		work()
		require.Equal(t, before+1, proxy.Dropped())
	}
	created := func(s *shortener.Shortener, req shortener.Request) {
		results, err := s.ShortenBatch(t.Context(), []shortener.Request{req})
		require.NoError(t, err)
		require.True(t, results[0].Created, "%+v", results[0])
	}

	losing(0, func() { created(s, shortener.Request{LongURL: page, Alias: "abc", MaxVisits: 2}) })
	losing(0, func() { created(s, shortener.Request{LongURL: page + "/hashed"}) })
	losing(0, func() { created(claiming, shortener.Request{LongURL: page + "/link"}) })
	losing(1, func() { created(claiming, shortener.Request{LongURL: page + "/claim"}) })
	require.Equal(t, links(t, direct)[0].Code, shorten(t, claiming, page+"/claim").Code)
	require.Len(t, links(t, direct), 4)

	losing(1, func() {
		_, err := s.Edit(t.Context(), "abc", shortener.Change{Title: new("edited")})
		require.NoError(t, err)
	})
	record, err := proxied.Get(t.Context(), store.Key{Code: "abc"}.String())
	require.NoError(t, err)
	var edited store.Link
	require.NoError(t, edited.UnmarshalBinary(record.Doc))
	require.Len(t, edited.Trail, 1, "the edit was applied twice")

	losing(0, func() { require.NoError(t, visit(t.Context(), s, "abc", 1)) })
	losing(0, func() {
		require.NoError(t, visit(t.Context(), s, links(t, direct)[0].Code, 1))
		require.NoError(t, s.Close(t.Context()))
	})
	all := links(t, direct)
	require.Equal(t, [3]int64{1, 1, 1}, [3]int64{all[0].Clicks, all[3].Clicks, all[3].UsedVisits})
}
