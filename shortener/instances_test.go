package shortener_test

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shortkit/shortkit/cache"
	"github.com/shortkit/shortkit/codegen"
	"github.com/shortkit/shortkit/internal/race"
	"github.com/shortkit/shortkit/internal/testenv"
	"github.com/shortkit/shortkit/shortener"
	"github.com/shortkit/shortkit/store"
)

// The clock stands still, so only the change log can tell an instance anything.
func TestTheChangeLogCarriesEachKindOfChange(t *testing.T) {
	a := newRig(t)
	b := a.instance()
	fast := a.instance(shortener.WithClock(func() time.Time { return a.clock.Now().Add(5 * time.Minute) }))
	a.shorten(page, shortener.Alias("abc"))
	hear := func(check func(r *rig)) {
		for _, r := range []*rig{b, fast} {
			r.flush()
			check(r)
		}
	}
	hear(func(r *rig) { r.resolves("abc", page) })

	require.NoError(t, a.Delete(t.Context(), "abc"))
	hear(func(r *rig) { r.fails("abc", shortener.ErrNotFound) })
	a.shorten(other, shortener.Alias("abc"))
	hear(func(r *rig) { r.resolves("abc", other) })
	a.edit("abc", shortener.Change{Password: new("secret")})
	hear(func(r *rig) { r.fails("abc", shortener.ErrProtected) })
}

func TestAnInstanceThatMissedEntriesTrustsNothingItRead(t *testing.T) {
	a := newRig(t)
	b := a.instance()
	var requests []shortener.Request
	for i := range 1000 {
		requests = append(requests, shortener.Request{LongURL: page, Alias: fmt.Sprint("a-long-alias-that-fills-the-log-", i)})
	}
	_, err := a.ShortenBatch(t.Context(), requests)
	require.NoError(t, err)
	b.resolves(requests[0].Alias, page)
	_, err = a.EditAll(t.Context(), shortener.Bulk{All: true}, shortener.Change{LongURL: new(other)})
	require.NoError(t, err)
	b.flush()
	b.clock.Advance(10 * time.Second)
	b.resolves(requests[0].Alias, other)
}

func TestAStoreThatGoesBackInTimeIsNoticed(t *testing.T) {
	for name, backup := range map[string]func(*testenv.Store) []store.Record{
		"older": (*testenv.Store).Backup,
		"empty": func(*testenv.Store) []store.Record { return nil },
	} {
		t.Run(name, func(t *testing.T) {
			counter := func() shortener.Option { return shortener.WithGenerator(codegen.Counter()) }
			a := newRig(t, counter())
			b := a.instance(counter())
			saved := backup(a.store)
			printed := a.shorten(page).Code
			a.shorten(page, shortener.Alias("poster"))
			b.resolves("poster", page)
			for range 2 {
				a.flush()
				b.flush()
			}
			a.edit(printed, shortener.Change{Title: new("x")})
			a.flush()
			b.flush()

			a.store.Restore(saved)
			for _, r := range []*rig{a, b} {
				r.flush()
				require.ErrorIs(t, r.Ping(t.Context()), shortener.ErrDataLost)
			}
			a.clock.Advance(10 * time.Second)
			b.flush()
			b.fails("poster", shortener.ErrNotFound)
			restarted := a.instance(counter())
			require.ErrorIs(t, restarted.tryShorten(other, shortener.Alias("poster"), shortener.Owner("other")), shortener.ErrDataLost)
			for i := range 2000 {
				require.NotEqual(t, printed, restarted.shorten(fmt.Sprint(other, i)).Code)
			}

			require.NoError(t, a.AcceptLoss(t.Context()))
			restarted.flush()
			require.NoError(t, restarted.Ping(t.Context()))
			restarted.shorten(other, shortener.Alias("poster"))
		})
	}
}

func TestAScanOfUnknownCodesEvictsNoLink(t *testing.T) {
	r := newRig(t, shortener.WithCache(cache.New(cache.WithMaxBytes(1<<20))))
	var codes []string
	for i := range 200 {
		codes = append(codes, r.shorten(fmt.Sprint(page, i)).Code)
		r.resolves(codes[i], fmt.Sprint(page, i))
	}
	for i := range 100_000 {
		_, _ = r.Resolve(t.Context(), fmt.Sprint("scan", i%25_000))
	}
	r.store.Down()
	r.clock.Advance(time.Minute)
	for i, code := range codes {
		r.resolves(code, fmt.Sprint(page, i))
	}
}

func TestAFormPostedTwiceIsOneVisit(t *testing.T) {
	a := newRig(t)
	b := a.instance()
	a.shorten(page, shortener.Alias("once"), shortener.MaxVisits(1), shortener.Password("pw"))
	form := shortener.Visit{Code: "once", Confirmed: true, Password: "pw", FormID: "AAAAAAAAAAAAAAAAAAAAAAAAAA"}
	race.Run(4, func(i int) {
		answer, err := []*rig{a, b}[i%2].visit(form)
		assert.NoError(t, err)
		assert.Equal(t, page, answer.Location)
	})
	b.flush()
	require.EqualValues(t, 1, a.stats("once").Clicks)

	otherForm, otherVisitor, noPassword := form, form, form
	otherForm.FormID = "BBBBBBBBBBBBBBBBBBBBBBBBBB"
	otherVisitor.Addr = netip.MustParseAddr("198.51.100.9")
	noPassword.Password = "guess"
	for _, v := range []shortener.Visit{otherForm, otherVisitor, noPassword} {
		answer, err := b.visit(v)
		require.Error(t, err)
		require.Empty(t, answer.Location)
	}
	a.clock.Advance(2 * time.Minute)
	_, err := b.visit(form)
	require.ErrorIs(t, err, shortener.ErrUsedUp)
}

func TestManyRightPasswordsAtOnceAllGetIn(t *testing.T) {
	r := newRig(t)
	r.shorten(page, shortener.Alias("abc"), shortener.Password("pw"))
	race.Run(40, func(int) {
		_, err := r.visit(shortener.Visit{Code: "abc", Confirmed: true, Password: "pw"})
		assert.NoError(t, err)
	})
}

func TestClicksOnManyLinksLeaveNoCountsOfDeletedOnes(t *testing.T) {
	a := newRig(t)
	b := a.instance()
	var codes []string
	for i := range 1000 {
		codes = append(codes, a.shorten(fmt.Sprint(page, i)).Code)
		a.answer(shortener.Visit{Code: codes[i]})
	}
	heads := func() int {
		return len(slices.DeleteFunc(a.store.Keys(), func(key string) bool { return !strings.HasPrefix(key, "c:") }))
	}
	require.NoError(t, a.Delete(t.Context(), codes[0]))
	require.NoError(t, b.Delete(t.Context(), codes[1]))
	var linksRead atomic.Int64
	a.store.Intercept(func(_ context.Context, c testenv.Call) error {
		if c.Op == "get" && strings.HasPrefix(c.Key, "l:") {
			linksRead.Add(1)
		}
		return c.Do()
	})
	a.flush()
	require.LessOrEqual(t, linksRead.Load(), int64(2), "cached links were read again")
	require.Less(t, heads(), len(codes))

	// The other instance's deletion may not have been heard of in time.
	a.clock.Advance(2 * time.Hour)
	_, err := a.Sweep(t.Context())
	require.NoError(t, err)
	require.Equal(t, len(codes)-2, heads())
}
