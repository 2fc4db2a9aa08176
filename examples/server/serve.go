package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/pprof"
	"net/url"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/shortkit/shortkit/compat/shlink"
	"github.com/shortkit/shortkit/compat/yourls"
	"github.com/shortkit/shortkit/expiry"
	"github.com/shortkit/shortkit/httpadapter"
	"github.com/shortkit/shortkit/httpadapter/fastlistener"
	"github.com/shortkit/shortkit/httpadapter/fastredirect"
	"github.com/shortkit/shortkit/httpadapter/web"
	"github.com/shortkit/shortkit/metrics"
	"github.com/shortkit/shortkit/shortener"
	"github.com/shortkit/shortkit/transfer"
	"github.com/shortkit/shortkit/transfer/workbook"
)

type serveCommand struct{}

func (serveCommand) Run(ctx context.Context, f *flags) error {
	sweeper, err := expiry.Parse(f.Sweep)
	if err != nil {
		return fmt.Errorf("--sweep: %w", err)
	}
	// Listening comes first, since the base URL may depend on the port chosen.
	limit := fastlistener.NewLimit(f.MaxConnections)
	front, err := listen(ctx, limit, "--listen", f.Listen)
	if err != nil {
		return err
	}
	if host, port, _ := net.SplitHostPort(f.Listen); port == "0" {
		f.Listen = net.JoinHostPort(host, fmt.Sprint(front.Addr().(*net.TCPAddr).Port))
	}
	f.serving = true
	var keyFile string
	if f.Role != "redirect" {
		if f.staticKeys, keyFile, err = f.apiKeys(); err != nil {
			return err
		}
	}
	options := []shortener.Option{shortener.WithSweeper(sweeper), shortener.WithURLRateLimit(f.URLRateLimit)}
	var httpOptions []httpadapter.Option
	if isOn(f.MetricsListen) {
		monitor, err := metrics.New(prometheus.DefaultRegisterer)
		if err != nil {
			return err
		}
		options = append(options, shortener.WithMonitor(monitor))
		httpOptions = append(httpOptions, httpadapter.WithMonitor(monitor))
	}
	return f.run(ctx, func(ctx context.Context, a *app) error {
		h, err := a.handler(httpOptions)
		if err != nil {
			return err
		}
		running := newServers(limit, time.Duration(f.IdleTimeout))
		if err = a.start(ctx, running, front, h); err == nil {
			a.announce(front.Addr(), keyFile)
			err = a.wait(ctx, running, h)
		}
		return errors.Join(err, running.shutDown())
	}, options...)
}

func (a *app) handler(options []httpadapter.Option) (*httpadapter.Handler, error) {
	options = append(options,
		httpadapter.WithPublic(a.Public), httpadapter.WithPublicAllowance(a.PublicPerAddress, a.PublicPerDay),
		httpadapter.WithCORS(a.CORSOrigin...), httpadapter.WithPage(web.Page()),
		httpadapter.WithRateLimit(a.RateLimit), httpadapter.WithRedirectRateLimit(a.RedirectRateLimit),
		httpadapter.WithMaxInFlight(a.MaxInFlight), httpadapter.WithCountryHeader(a.CountryHeader), httpadapter.WithTrustedProxies(a.proxies()...),
		httpadapter.WithExtension(a.people.Extension()),
		httpadapter.WithExtension(transfer.Extension(a.s, transfer.ImportOptions{Accounts: a.people, Workbook: workbook.AsCSV})),
	)
	signIn, err := a.identityProvider()
	if err != nil {
		return nil, err
	}
	options = append(options, httpadapter.WithExtension(signIn))
	if slices.Contains(a.Compat, "shlink") {
		options = append(options, httpadapter.WithExtension(shlink.New(a.s)))
	}
	if slices.Contains(a.Compat, "yourls") {
		options = append(options, httpadapter.WithExtension(yourls.New(a.s)))
	}
	return httpadapter.New(a.s, options...)
}

// start opens the other listeners, and serves on them all.
func (a *app) start(ctx context.Context, running *servers, front net.Listener, h *httpadapter.Handler) error {
	secured, plain, err := a.https(front.Addr())
	if err != nil {
		return err
	}
	if isOn(a.HTTPListen) {
		listener, err := listen(ctx, running.limit, "--http-listen", a.HTTPListen)
		if err != nil {
			return err
		}
		running.startHTTP(listener, plain, nil)
	}
	a.remember(ctx)
	handler := map[string]http.Handler{"all": h, "redirect": h.Redirects(), "api": h.API()}[a.Role]
	if secured == nil && a.Role != "api" {
		var fast net.Listener
		fast, front = fastredirect.Split(front, h, handler)
		running.startFast(fast, h)
	}
	running.startHTTP(front, handler, secured)
	if isOn(a.RedirectListen) {
		listener, err := listen(ctx, running.limit, "--redirect-listen", a.RedirectListen)
		if err != nil {
			return err
		}
		running.startFast(listener, h)
	}
	if isOn(a.MetricsListen) {
		// It has a limit of its own, so that a flood elsewhere can be watched.
		listener, err := listen(ctx, fastlistener.NewLimit(64), "--metrics-listen", a.MetricsListen)
		if err != nil {
			return err
		}
		running.startHTTP(listener, diagnostics(), nil)
	}
	return nil
}

func (a *app) announce(listening net.Addr, keyFile string) {
	slog.Info("serving", "listen", listening, "baseURL", a.s.BaseURL(), "role", a.Role, "version", version)
	if keyFile == "" || a.JSON {
		return
	}
	base, _ := url.Parse(a.s.BaseURL())
	address, page := a.localURL()+base.EscapedPath(), "/"
	if a.secure() {
		address = a.s.BaseURL()
	}
	if a.RootURL != "" {
		page = httpadapter.PagePath
	}
	welcome(address, page, keyFile)
}

// wait returns once the server should stop, and has drained.
func (a *app) wait(ctx context.Context, running *servers, h *httpadapter.Handler) error {
	select {
	case err := <-running.failed:
		return err
	case <-ctx.Done():
	}
	slog.Info("stopping")
	h.Drain()
	// A balancer needs time to notice. Someone who pressed Ctrl-C does not.
	if !errors.Is(context.Cause(ctx), errInterrupted) {
		time.Sleep(time.Duration(a.Drain))
	}
	return nil
}

func diagnostics() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.Handler())
	// Not cmdline, which would show the keys and passwords in the flags.
	mux.HandleFunc("GET /debug/pprof/", pprof.Index)
	mux.HandleFunc("GET /debug/pprof/profile", pprof.Profile)
	mux.HandleFunc("GET /debug/pprof/trace", pprof.Trace)
	return mux
}
