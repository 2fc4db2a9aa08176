package shortener_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shortkit/shortkit/analytics"
	"github.com/shortkit/shortkit/codegen"
	"github.com/shortkit/shortkit/internal/testenv"
	"github.com/shortkit/shortkit/shortener"
)

// plainLink is what the property test remembers of a link.
type plainLink struct {
	owner, externalID string
	tags              []string
	disabled          bool
	clicks            int64
}

// selection is a query, an owner and the same condition in plain Go.
type selection struct {
	query shortener.Query
	scope shortener.Scope
	keeps func(*plainLink) bool
}

var (
	someOwners = []string{"ann", "bob", "team"}
	someTags   = []string{"a", "b", "c"}
)

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

func randomSelection(random *rand.Rand) selection {
	owner, tag, second, id := pick(random, someOwners), pick(random, someTags), pick(random, someTags), fmt.Sprint(random.IntN(4))
	has := func(l *plainLink, tag string) bool { return slices.Contains(l.tags, tag) }
	return pick(random, []selection{
		{keeps: func(*plainLink) bool { return true }},
		{query: shortener.Query{Tag: strings.ToUpper(tag)}, keeps: func(l *plainLink) bool { return has(l, tag) }},
		{query: shortener.Query{Tags: []string{tag, second}}, keeps: func(l *plainLink) bool { return has(l, tag) && has(l, second) }},
		{query: shortener.Query{ExternalID: id}, keeps: func(l *plainLink) bool { return l.externalID == id }},
		{query: shortener.Query{State: shortener.StateDisabled}, keeps: func(l *plainLink) bool { return l.disabled }},
		{scope: shortener.OwnedBy(owner), keeps: func(l *plainLink) bool { return l.owner == owner }},
		{query: shortener.Query{Tag: tag}, scope: shortener.OwnedBy(owner), keeps: func(l *plainLink) bool { return l.owner == owner && has(l, tag) }},
	})
}

// world is a shortener beside a plain model of it.
type world struct {
	*rig
	random *rand.Rand
	links  map[string]*plainLink
	made   int
}

// step returns a random change, which is safe to repeat, and its effect on the model.
func (w *world) step() (change func() error, effect func()) {
	ctx, random := w.t.Context(), w.random
	owner, tag, id := pick(random, someOwners), pick(random, someTags), fmt.Sprint(random.IntN(4))
	if len(w.links) < 10 || random.IntN(4) == 0 {
		w.made++
		alias := fmt.Sprint("link", w.made)
		request := shortener.Request{LongURL: page, Alias: alias, Tags: []string{tag}, ExternalID: id, Owner: owner, IdempotencyKey: alias}
		return func() error {
				_, err := w.Create(ctx, request)
				return err
			}, func() {
				w.links[alias] = &plainLink{owner: owner, externalID: id, tags: []string{tag}}
			}
	}
	code := pick(random, slices.Sorted(maps.Keys(w.links)))
	if random.IntN(8) == 0 {
		return func() error {
			if err := w.Delete(ctx, code); !errors.Is(err, shortener.ErrNotFound) {
				return err
			}
			return nil
		}, func() { delete(w.links, code) }
	}
	without := func(l *plainLink) []string { return slices.DeleteFunc(l.tags, func(t string) bool { return t == tag }) }
	disabled := random.IntN(3) == 0
	edit := pick(random, []struct {
		change shortener.Change
		effect func(*plainLink)
	}{
		{shortener.Change{AddTags: []string{tag}}, func(l *plainLink) { l.tags = append(without(l), tag) }},
		{shortener.Change{RemoveTags: []string{tag}}, func(l *plainLink) { l.tags = without(l) }},
		{shortener.Change{Owner: &owner}, func(l *plainLink) { l.owner = owner }},
		{shortener.Change{ExternalID: &id}, func(l *plainLink) { l.externalID = id }},
		{shortener.Change{Disabled: &disabled}, func(l *plainLink) { l.disabled = disabled }},
	})
	if random.IntN(6) != 0 {
		return func() error {
			_, err := w.Edit(ctx, code, edit.change)
			return err
		}, func() { edit.effect(w.links[code]) }
	}
	many := randomSelection(random)
	return func() error {
			done, err := shortener.Finish(shortener.Bulk{Query: many.query, All: true}, func(b shortener.Bulk) (shortener.Progress, error) {
				return w.EditAll(ctx, b, edit.change, many.scope)
			})
			if err == nil && len(done.Failed) > 0 {
				return errors.New(done.Failed[0].Reason)
			}
			return err
		}, func() {
			for _, l := range w.links {
				if many.keeps(l) {
					edit.effect(l)
				}
			}
		}
}

// crashDuring lets only a few of a change's writes land, and then starts a new instance.
func (w *world) crashDuring(change func() error) {
	w.flush()
	var left atomic.Int64
	left.Store(w.random.Int64N(4))
	w.store.Intercept(func(_ context.Context, c testenv.Call) error {
		if c.Op == "write" && left.Add(-1) < 0 {
			return testenv.ErrDown
		}
		return c.Do()
	})
	_ = change()
	w.store.Intercept(nil)
	require.NoError(w.t, w.Close(w.t.Context()))
	w.rig = w.instance()

	// Whatever landed, an index must agree with the links themselves.
	stored := map[string]*plainLink{}
	for _, l := range w.all() {
		stored[l.Code] = &plainLink{owner: l.Owner, externalID: l.ExternalID, tags: l.Tags, disabled: l.Disabled, clicks: l.Clicks}
	}
	for range 6 {
		w.compare(stored)
	}
}

func (w *world) compare(links map[string]*plainLink) {
	s := randomSelection(w.random)
	var want, got []string
	var clicks, most int64
	tagClicks, gotTagClicks := map[string]int64{}, map[string]int64{}
	for code, l := range links {
		if s.keeps(l) {
			want = append(want, code)
			clicks += l.clicks
			most = max(most, l.clicks)
			for _, tag := range l.tags {
				tagClicks[tag] += l.clicks
			}
		}
	}
	s.query.Limit = 7
	for l, err := range w.Links(w.t.Context(), s.query, s.scope) {
		require.NoError(w.t, err)
		got = append(got, l.Code)
	}
	require.ElementsMatch(w.t, want, got, "%+v", s.query)

	summary, err := w.Summarize(w.t.Context(), s.query, analytics.Range{Hourly: true}, 1, s.scope)
	require.NoError(w.t, err)
	require.EqualValues(w.t, len(want), summary.Links)
	require.Equal(w.t, clicks, summary.Clicks)
	require.Equal(w.t, clicks, summary.Devices["desktop"])
	for _, hour := range summary.Hours {
		clicks -= hour.Clicks
	}
	require.Zero(w.t, clicks)
	if most > 0 {
		require.Equal(w.t, most, summary.Top[0].Clicks)
	}
	for _, total := range summary.Tags {
		gotTagClicks[total.Tag] = total.Clicks
	}
	require.Equal(w.t, tagClicks, gotTagClicks)
}

func TestSelectionsAgreeWithAPlainModel(t *testing.T) {
	for seed := range uint64(4) {
		w := &world{rig: newRig(t), random: rand.New(rand.NewPCG(seed, 0)), links: map[string]*plainLink{}}
		for range 200 {
			change, effect := w.step()
			if w.random.IntN(8) == 0 {
				w.crashDuring(change)
			}
			require.NoError(t, change())
			effect()

			code := pick(w.random, slices.Sorted(maps.Keys(w.links)))
			if _, err := w.visit(shortener.Visit{Code: code}); err == nil {
				w.links[code].clicks++
			}
			w.clock.Advance(time.Duration(w.random.IntN(600)) * time.Minute)
			if w.random.IntN(20) == 0 {
				w.sweep()
			}
			w.compare(w.links)
		}
	}
}

func TestAPageCostsTheSameHoweverOldItsLinksAre(t *testing.T) {
	r := newRig(t, shortener.WithDomains("go.example"))
	oldest := r.shorten(page, shortener.Domain("go.example"), shortener.Tags("rare"), shortener.ExternalID("first"), shortener.Owner("ann"), shortener.Disabled())
	for i := range 3000 {
		r.shorten(fmt.Sprint(page, i))
	}
	var calls atomic.Int64
	r.store.Intercept(func(_ context.Context, c testenv.Call) error {
		calls.Add(1)
		return c.Do()
	})
	for _, s := range []selection{
		{scope: shortener.Domain("go.example")}, {scope: shortener.Owner("ann")}, {query: shortener.Query{Tag: "rare"}},
		{query: shortener.Query{ExternalID: "first"}}, {query: shortener.Query{Search: oldest.ShortURL}},
		{query: shortener.Query{State: shortener.StateDisabled}},
	} {
		calls.Store(0)
		s.query.Limit = 1
		found, err := r.List(t.Context(), s.query, s.scope)
		require.NoError(t, err)
		require.Equal(t, oldest.Code, found.Links[0].Code)
		require.Less(t, calls.Load(), int64(10), "%+v", s)
	}
}

func TestSearchAsPeopleType(t *testing.T) {
	r := newRig(t, shortener.WithDomains("go.example"))
	r.shorten(other)
	wanted := r.shorten(page, shortener.Alias("q3"), shortener.Domain("go.example"), shortener.Title("Quarterly budget café"), shortener.Tags("News", "news"))
	require.Equal(t, []string{"News"}, wanted.Tags)
	for _, search := range []string{"budget quarterly", "cafe", "CAFÉ", "https://go.example/q3", "go.example/q3", "go.example", "q3"} {
		found, err := r.List(t.Context(), shortener.Query{Search: search})
		require.NoError(t, err)
		require.Len(t, found.Links, 1, search)
		require.Equal(t, "q3", found.Links[0].Code)
	}
}

func TestBulkChanges(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	for _, alias := range []string{"one", "two", "blocked"} {
		r.shorten(page, shortener.Alias(alias), shortener.Tags("sale"), shortener.Owner("ann"))
	}
	r.edit("blocked", shortener.Change{Blocked: new(true)})
	_, err := r.DeleteAll(ctx, shortener.Bulk{})
	require.ErrorIs(t, err, shortener.ErrInvalid, "an empty selection needs All")

	sale := shortener.Bulk{Query: shortener.Query{Tag: "sale"}, DryRun: true}
	counted, err := r.DeleteAll(ctx, sale)
	require.NoError(t, err)
	require.Equal(t, 3, counted.Done)
	r.resolves("one", page)

	sale.DryRun = false
	expired, err := r.For("ann").EditAll(ctx, sale, shortener.Change{ExpireNow: true})
	require.NoError(t, err)
	require.Equal(t, 2, expired.Done)
	require.Equal(t, "blocked", expired.Failed[0].Code)
	r.fails("one", shortener.ErrExpired)
}

func TestErasureLeavesNoRecordThatNamesTheOwner(t *testing.T) {
	const owner = "leaver@example.com"
	down := shortener.ObserverFunc(func(context.Context, []shortener.Event) error { return testenv.ErrDown })
	r := newRig(t, shortener.WithHistory(90*day), shortener.WithObserver(down), shortener.WithGenerator(codegen.Random()))
	mine := shortener.Owner(owner)
	r.shorten(page, mine, shortener.IdempotencyKey("k"))
	for _, alias := range []string{"kept", "deleted", "given"} {
		r.shorten(page, mine, shortener.Alias(alias), shortener.Tags("x"), shortener.ExternalID("1"), shortener.MaxVisits(9))
		r.answer(shortener.Visit{Code: alias})
	}
	asOwner := shortener.WithActor(t.Context(), shortener.Actor{By: owner})
	require.NoError(t, r.Delete(asOwner, "deleted"))
	_, err := r.Edit(asOwner, "given", shortener.Change{Owner: new("heir")})
	require.NoError(t, err)
	require.Error(t, r.Flush(t.Context()))

	_, err = shortener.Finish(shortener.Bulk{}, func(b shortener.Bulk) (shortener.Progress, error) { return r.EraseOwner(t.Context(), owner, b) })
	require.NoError(t, err)
	require.Error(t, r.Flush(t.Context()))
	for _, record := range r.store.Dump() {
		assert.NotContains(t, record.Key+record.Owner+string(record.Doc), owner, record.Key)
	}
	require.ErrorIs(t, r.tryShorten(page, shortener.Alias("kept"), shortener.Owner("squatter")), shortener.ErrAliasTaken)
	require.EqualValues(t, 1, r.stats("given").Clicks)
}

// Past a few thousand links a summary goes by the list of clicked ones.
func TestALargeSummaryCountsEveryClickOnce(t *testing.T) {
	r := newRig(t)
	for i := range 9000 {
		code := r.shorten(page, shortener.Tags(fmt.Sprint("third-", i%3))).Code
		for range i % 2 * 3 {
			r.answer(shortener.Visit{Code: code})
		}
	}
	for tag, clicks := range map[string]int64{"": 13_500, "third-0": 4500} {
		summary, err := r.Summarize(t.Context(), shortener.Query{Tag: tag}, analytics.Range{}, 0)
		require.NoError(t, err)
		require.Equal(t, clicks, summary.Clicks)
	}
}
