package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/shortkit/shortkit/accounts"
	"github.com/shortkit/shortkit/analytics/geoip"
	"github.com/shortkit/shortkit/cache"
	"github.com/shortkit/shortkit/cache/packedcache"
	"github.com/shortkit/shortkit/cache/rediscache"
	"github.com/shortkit/shortkit/codegen"
	"github.com/shortkit/shortkit/kafka"
	"github.com/shortkit/shortkit/ratelimit/redislimit"
	"github.com/shortkit/shortkit/shortener"
	"github.com/shortkit/shortkit/store"
	"github.com/shortkit/shortkit/webhook"
)

// app is what the flags have opened.
type app struct {
	*flags
	closers []io.Closer
	store   store.Store
	s       *shortener.Shortener
	people  *accounts.Accounts
}

// commandLine is who the history says made a command's changes.
var commandLine = shortener.Actor{By: "~command-line"}

// run builds the shortener that the flags describe, lends it to work and then
// closes everything. It neither sweeps nor limits unless extra says so.
func (f *flags) run(ctx context.Context, work func(context.Context, *app) error, extra ...shortener.Option) (err error) {
	f.setUpLogs()
	a := &app{flags: f}
	defer func() {
		for _, closer := range slices.Backward(a.closers) {
			err = errors.Join(err, closer.Close())
		}
	}()
	if a.store, err = a.openStore(ctx); err != nil {
		return err
	}
	if !f.serving {
		if err := a.recall(ctx); err != nil {
			return err
		}
		ctx = shortener.WithActor(ctx, commandLine)
	}
	options, err := a.options(ctx)
	if err != nil {
		return err
	}
	if a.s, err = shortener.New(a.store, append(options, extra...)...); err != nil {
		return err
	}
	if a.people, err = accounts.New(ctx, a.s, f.accountOptions()...); err == nil {
		err = work(ctx, a)
	}
	return errors.Join(err, a.s.Close(context.WithoutCancel(ctx)))
}

func (f *flags) setUpLogs() {
	options := &slog.HandlerOptions{Level: f.LogLevel}
	var handler slog.Handler = slog.NewTextHandler(os.Stderr, options)
	if f.JSON {
		handler = slog.NewJSONHandler(os.Stderr, options)
	}
	slog.SetDefault(slog.New(handler))
	redis.SetLogger(redisLog{})
}

// redisLog quiets go-redis, which reports every failed dial of an outage that
// has been logged once already.
type redisLog struct{}

func (redisLog) Printf(ctx context.Context, format string, args ...any) {
	slog.DebugContext(ctx, fmt.Sprintf(format, args...))
}

func (a *app) options(ctx context.Context) ([]shortener.Option, error) {
	var local cache.Cache
	switch size := a.CacheMB << 20; {
	case size >= packedcache.MinBytes:
		local = packedcache.New(size)
	case size > 0:
		local = cache.New(cache.WithMaxBytes(size))
	}
	options := []shortener.Option{
		shortener.WithBaseURL(a.baseURL()), shortener.WithDomains(a.Domain...),
		shortener.WithGenerator(a.generator()), shortener.WithDedup(a.Dedup),
		shortener.WithRootURL(a.RootURL), shortener.WithNotFoundURL(a.NotFoundURL), shortener.WithReserved(a.Reserve...),
		shortener.WithTTL(time.Duration(a.TTL)), shortener.WithStrangerTTL(time.Duration(a.PublicTTL)),
		shortener.WithHistory(time.Duration(a.History)), shortener.WithSweeper(nil),
		shortener.WithSchemes(a.AllowScheme...), shortener.WithAllowedHosts(a.AllowHost...), shortener.WithDeniedHosts(a.DenyHost...),
		shortener.WithRedirect(a.Redirect), shortener.WithRedirectCaching(time.Duration(a.RedirectMaxAge)),
		shortener.WithCache(local), shortener.WithFreshness(time.Duration(a.Freshness)),
		shortener.WithStoreTimeout(time.Duration(a.StoreTimeout)),
	}
	if a.CaseInsensitive != nil {
		options = append(options, shortener.WithCaseInsensitive(*a.CaseInsensitive))
	}
	if a.Retention != nil {
		options = append(options, shortener.WithRetention(time.Duration(*a.Retention)))
	}
	for _, target := range a.Webhook {
		hook, err := webhook.New(target, a.WebhookSecret)
		if err != nil {
			return nil, fmt.Errorf("--webhook and --webhook-secret: %w", err)
		}
		options = append(options, shortener.WithObserver(hook))
	}
	if a.GeoIP != "" {
		countries, err := geoip.Open(a.GeoIP)
		if err != nil {
			return nil, fmt.Errorf("--geoip: %w", err)
		}
		options = append(options, shortener.WithLocator(countries))
	}
	if a.Cache != "" {
		shared, err := rediscache.Open(ctx, a.Cache)
		if err != nil {
			return nil, fmt.Errorf("--cache: %w", err)
		}
		a.closers = append(a.closers, shared)
		limiter, err := redislimit.Open(ctx, a.Cache)
		if err != nil {
			return nil, fmt.Errorf("--cache: %w", err)
		}
		a.closers = append(a.closers, limiter)
		options = append(options, shortener.WithSharedCache(shared), shortener.WithLimiter(limiter))
	}
	if len(a.Kafka) > 0 {
		kafkaOptions, err := a.kafkaOptions()
		if err != nil {
			return nil, err
		}
		publisher, err := kafka.OpenPublisher(a.Kafka, kafkaOptions...)
		if err != nil {
			return nil, fmt.Errorf("--kafka: %w", err)
		}
		a.closers = append(a.closers, publisher)
		options = append(options, shortener.WithObserver(publisher))
	}
	return options, nil
}

func (f *flags) generator() codegen.Generator {
	var options []codegen.Option
	if f.CodeLength != 0 {
		options = append(options, codegen.WithLength(f.CodeLength))
	}
	if f.CodeAlphabet != "" {
		options = append(options, codegen.WithAlphabet(f.CodeAlphabet))
	}
	return map[string]func(...codegen.Option) codegen.Generator{
		"hash": codegen.Hash, "counter": codegen.Counter, "random": codegen.Random, "snowflake": codegen.Snowflake,
	}[f.Generator](options...)
}

func (f *flags) baseURL() string {
	if f.BaseURL != "" {
		return f.BaseURL
	}
	return f.localURL()
}

// localURL returns the URL at which this machine reaches --listen.
func (f *flags) localURL() string {
	address := f.Listen
	if host, port, err := net.SplitHostPort(address); err == nil && (host == "" || net.ParseIP(host).IsUnspecified()) {
		address = "localhost:" + port
	}
	if f.secure() {
		return "https://" + address
	}
	return "http://" + address
}
