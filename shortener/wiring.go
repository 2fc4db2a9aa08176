package shortener

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/time/rate"

	"github.com/shortkit/shortkit/internal/backfill"
	"github.com/shortkit/shortkit/internal/catalog"
	"github.com/shortkit/shortkit/internal/changelog"
	"github.com/shortkit/shortkit/internal/codes"
	"github.com/shortkit/shortkit/internal/counts"
	"github.com/shortkit/shortkit/internal/create"
	"github.com/shortkit/shortkit/internal/edit"
	"github.com/shortkit/shortkit/internal/events"
	"github.com/shortkit/shortkit/internal/facts"
	"github.com/shortkit/shortkit/internal/history"
	"github.com/shortkit/shortkit/internal/keyed"
	"github.com/shortkit/shortkit/internal/longurl"
	"github.com/shortkit/shortkit/internal/parts"
	"github.com/shortkit/shortkit/internal/report"
	"github.com/shortkit/shortkit/internal/sites"
	"github.com/shortkit/shortkit/internal/sweep"
	"github.com/shortkit/shortkit/internal/tally"
	"github.com/shortkit/shortkit/internal/targets"
	"github.com/shortkit/shortkit/internal/throttle"
	"github.com/shortkit/shortkit/internal/tiers"
	"github.com/shortkit/shortkit/internal/visits"
	"github.com/shortkit/shortkit/store"
)

// assemble builds the parts, in the order in which they need each other.
func assemble(ctx context.Context, c *config, p *parts.Parts) error {
	base, err := sites.ParseBase(c.baseURL)
	if err != nil {
		return fmt.Errorf("the base URL %w", err)
	}
	if err := openShared(ctx, c, p, base); err != nil {
		return err
	}
	secret := []byte(p.Facts.Get().Secret)
	hasher := keyed.NewHasher(secret, "names")
	p.Throttle = &throttle.Throttle{Limiter: c.limiter, Hasher: hasher, Count: c.count}
	p.Catalog = catalog.New(catalog.Config{
		Store: p.Store, Facts: p.Facts, Sites: p.Sites, Log: p.Log, Hasher: hasher,
		Attachments: []string{counts.HeadPrefix, counts.ArchivePrefix, tally.Prefix},
		Caches: tiers.New(tiers.Config{
			Local: c.cache, Shared: c.shared, Policy: c.cachePolicy, Freshness: c.freshness,
			Store: p.Store, Log: p.Log, Secret: secret, Millis: c.millis,
		}),
	})
	tallies := tally.New(p.Catalog, p.Tasks)
	p.History = history.New(p.Store, c.history)
	p.Events = events.NewHub(events.Config{Observers: c.observers, Store: p.Store, Sites: p.Sites, Hasher: hasher, Count: c.count})
	p.Door = &visits.Door{
		Catalog: p.Catalog, Targets: p.Targets, Tallies: tallies, Throttle: p.Throttle,
		Locator: c.locator, Monitor: c.monitor, Status: c.redirect, MaxAge: c.redirectAge,
	}
	p.Clicks = counts.NewRecorder(counts.Config{
		Store: p.Store, Secret: secret, Logger: c.logger, Prompt: len(c.observers) > 0,
		KeyOf: p.Catalog.KeyOf, Inserted: p.Catalog.DropOrphans, Cached: p.Catalog.Caches.Holds, Dropped: c.clicksDropped(),
		Inspect: func(click *counts.Click) {
			p.Door.Locate(click)
			p.Events.Click(click)
		},
	})
	p.Report = report.New(p.Catalog, p.Clicks, p.Tasks)
	p.Editor = &edit.Editor{Catalog: p.Catalog, Targets: p.Targets, Tallies: tallies, Events: p.Events, History: p.History}
	p.Creator, err = create.New(ctx, create.Config{
		Catalog: p.Catalog, Targets: p.Targets, Tallies: tallies, Throttle: p.Throttle, Report: p.Report, Events: p.Events,
		Tasks: p.Tasks, Count: c.count, Now: c.now, Generator: c.generator, Reserved: codes.NewReserved(c.reserved),
		MaxAlias: c.maxAlias, Dedup: c.dedup, TTL: c.ttl, StrangerTTL: c.strangerTTL, URLLimit: c.urlLimit,
	})
	if err != nil {
		return err
	}
	p.Sweeper = &sweep.Sweeper{Store: p.Store, Count: c.count}
	p.Sweeper.Add(p.Catalog.Rules()...)
	p.Sweeper.Add(p.Creator.Rule(), p.Clicks.Rule(), p.Events.Rule(), p.History.Rule())
	p.Log.OnRewind = func(ctx context.Context) error {
		return errors.Join(p.Creator.RecoverCounter(ctx), p.Facts.NoteLoss(ctx))
	}
	return p.Log.Start(ctx)
}

// openShared reads what instances agree on, and records what the options say of it.
func openShared(ctx context.Context, c *config, p *parts.Parts, base longurl.URL) (err error) {
	p.Log = changelog.New(p.Store, c.freshness)
	p.Facts, err = facts.Open(ctx, p.Store, p.Log, c.given, func(ctx context.Context) (bool, error) {
		links, err := p.Store.List(ctx, store.Query{List: catalog.List, Limit: 1})
		return len(links) > 0, err
	})
	if err != nil {
		return err
	}
	if p.Sites, err = sites.Open(ctx, p.Log, sites.Base{URL: base}, c.domains); err != nil {
		return err
	}
	if p.Targets, err = targets.Open(ctx, p.Log, c.targets, p.Sites, codes.NewReserved(c.reserved)); err != nil {
		return err
	}
	site := Site{RootURL: c.rootURL, NotFoundURL: c.notFoundURL}
	err = p.Targets.CheckSite(ctx, &site)
	p.Sites.RootURL = site.RootURL
	p.Sites.NotFoundURL = site.NotFoundURL
	return err
}

// start begins the work that goes on behind the calls.
func start(c *config, p *parts.Parts) {
	p.Tasks.Go(p.Log.Follow)
	p.Events.Start()
	if c.countClicks {
		p.Door.Clicks = p.Clicks
		p.Tasks.Go(p.Clicks.FlushLoop)
		p.Tasks.Go(p.Clicks.FoldLoop)
	}
	if c.shared != nil {
		p.Tasks.Go(p.Catalog.Caches.Listen)
	}
	if c.sweeper != nil {
		p.Tasks.Go(func(ctx context.Context) { c.sweeper.Run(ctx, p.Sweeper.Purge) })
	}
	p.Tasks.Go(func(ctx context.Context) { backfill.Run(ctx, p.Catalog, p.Clicks) })
	if !p.Facts.Get().RetentionKnown {
		c.logger.Warn("dead links are kept, because the store does not know its retention: give it once, with WithRetention or --retention")
	}
	if c.monitor != nil {
		c.monitor.Watch(MetricClicksPending, p.Clicks.Pending)
		c.monitor.Watch(MetricDataLost, func() int64 {
			if p.Facts.Lost() != nil {
				return 1
			}
			return 0
		})
	}
}

func (c *config) count(metric Metric, n int64) {
	if c.monitor != nil && n > 0 {
		c.monitor.Count(metric, n)
	}
}

// clicksDropped counts every dropped click, and logs once a second.
func (c *config) clicksDropped() func(int64) {
	logging := rate.Sometimes{Interval: time.Second}
	return func(n int64) {
		c.count(MetricClicksDropped, n)
		logging.Do(func() { c.logger.Error("dropping clicks that there is no room to hold") })
	}
}
