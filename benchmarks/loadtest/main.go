//go:build linux

// Loadtest measures the reference server over HTTP, beside bare net/http, bare
// fasthttp and nginx, and checks the answers. Run it from the root of the
// repository, on an idle Linux machine with two cores or more, wrk and nginx:
//
//	go run ./benchmarks/loadtest
//
// Each server has one core, which it shares with its database, and the load has
// another. A rate is requests for each second of their processor time, and is also
// given as a multiple of B, bare net/http just before and after. The databases must be
// on PATH: see scripts/install-tools.
package main

import (
	"flag"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/shortkit/shortkit/internal/testenv/backends"
)

var (
	duration = flag.Duration("duration", 6*time.Second, "length of each run with 10,000 links")
	long     = flag.Duration("long", 20*time.Second, "length of each run with more links")
	rounds   = flag.Int("rounds", 3, "runs of each scenario, of which the median counts")
	only     = flag.String("only", "", "run B and the scenarios whose names match this regular expression")
	agents   = flag.String("agents", "", "a file of browsers' user agents, one to a line, in place of the built-in ones")
	keep     = flag.String("dir", "", "keep the seeded databases here, for the next run")
	built    = flag.String("server", "", "measure this build of the reference server, and not a new one")
	chart    = flag.String("chart", "", "draw the results in this SVG file")
	profiles = flag.String("profiles", "", "write a CPU profile of each shortkit run to this directory, which slows it")
	large    []int

	// The program runs itself, on the right core, for these.
	bare = flag.String("bare", "", "internal: serve redirects with net/http or fasthttp from a map, or embedded from a database")
	wrap = flag.Bool("wrap", false, "internal: do so with fastlistener")
	pace = flag.Float64("pace", 0, "internal: send this many mixed requests a second")
)

func main() {
	flag.Func("large", "also run with this many links and skewed visits, such as 10000000 (may be repeated)", func(text string) error {
		links, err := strconv.Atoi(text)
		large = append(large, links)
		return err
	})
	flag.Parse()
	var err error
	switch {
	case *bare == embedded:
		err = serveEmbedded(flag.Arg(0), flag.Arg(1))
	case *bare != "":
		err = serveBare(*bare, flag.Arg(0), flag.Arg(1), flag.Arg(2))
	case *pace > 0:
		err = sendPaced(flag.Arg(0), *pace)
	default:
		// It runs as a test, since the tests' helpers start its databases.
		testing.Main(regexp.MatchString, []testing.InternalTest{{Name: "Load", F: compare}}, nil, nil)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "loadtest:", err)
		os.Exit(1)
	}
}

// The servers other than the reference server.
const (
	bareHTTP = "net/http"
	bareFast = "fasthttp"
	nginx    = "nginx"
	embedded = "embedded"
)

// scenario is one server under one load.
type scenario struct {
	name string
	// server is empty for the reference server.
	server string
	// wrapped gives one of the others the sockets of fastlistener.
	wrapped bool
	// shared is the database server, or nil for SQLite.
	shared *backends.Backend
	links  int
	// fast sends the load to --redirect-listen.
	fast bool
	// skewed picks links by Zipf's law with exponent 1, from a cold cache.
	skewed bool
	// createEvery makes one in so many requests a create. 0 makes none.
	createEvery int
	// reconnects makes each request on a new connection, as most visitors do.
	reconnects bool
	tls        bool
}

const (
	baseLinks = 10_000
	manyLinks = 100_000
)

var base = scenario{name: "bare net/http (B)", server: bareHTTP, links: baseLinks}

// stores reports whether the server is shortkit, which keeps links and counts.
func (s scenario) stores() bool { return s.server == "" || s.server == embedded }

// length is longer for many links, since each has its counts written at least once.
func (s scenario) length() time.Duration {
	switch {
	case s == base:
		return 2 * time.Second
	case s.links > baseLinks:
		return *long
	}
	return *duration
}

func scenarios() []scenario {
	all := []scenario{
		{name: "bare fasthttp", server: bareFast, links: baseLinks},
		{name: "bare fasthttp with fastlistener", server: bareFast, wrapped: true, links: baseLinks},
		{name: "nginx map", server: nginx, links: baseLinks},
		{name: "--listen, 10,000 links", links: baseLinks},
		{name: "--redirect-listen, 10,000 links", fast: true, links: baseLinks},
		{name: "--redirect-listen, 100,000 links", fast: true, links: manyLinks},
		{name: "PostgreSQL, 100,000 links", shared: &backends.Postgres, links: manyLinks},
		{name: "Redis, 100,000 links", shared: &backends.Redis, links: manyLinks},
		{name: "MongoDB, 100,000 links", shared: &backends.Mongo, links: manyLinks},
	}
	for _, links := range large {
		all = append(all, scenario{name: fmt.Sprintf("%g million links, Zipf 1.0", float64(links)/1e6), links: links, skewed: true})
	}
	return append(all, []scenario{
		{name: "embedded net/http handler", server: embedded, links: baseLinks},
		{name: "embedded net/http handler with fastlistener", server: embedded, wrapped: true, links: baseLinks},
		{name: "new connections, bare net/http", server: bareHTTP, links: baseLinks, reconnects: true},
		{name: "new connections, bare fasthttp", server: bareFast, links: baseLinks, reconnects: true},
		{name: "new connections, --listen", links: baseLinks, reconnects: true},
		{name: "new TLS connections, bare net/http", server: bareHTTP, links: baseLinks, reconnects: true, tls: true},
		{name: "new TLS connections, bare fasthttp", server: bareFast, links: baseLinks, reconnects: true, tls: true},
		{name: "new TLS connections, --listen", links: baseLinks, reconnects: true, tls: true},
		{name: "durable creates", links: baseLinks, createEvery: 1},
		{name: "mixed, 10 visits to 1 create", links: baseLinks, createEvery: 11},
	}...)
}

func compare(t *testing.T) {
	wanted, err := regexp.Compile(*only)
	require.NoError(t, err)
	chosen := slices.DeleteFunc(scenarios(), func(s scenario) bool { return !wanted.MatchString(s.name) })
	ctx, stop := signal.NotifyContext(t.Context(), os.Interrupt)
	defer stop()
	b := newBench(ctx, t)
	run := func(s scenario) (r result) {
		if !t.Run(s.name, func(t *testing.T) { r = b.run(ctx, t, s) }) {
			t.FailNow()
		}
		return r
	}

	// A machine's speed drifts, so rounds are interleaved, and B is run between every two runs.
	runs, bases := make([][]result, len(chosen)), []result{run(base)}
	for round := range *rounds {
		for i, s := range chosen {
			before, r, after := bases[len(bases)-1], run(s), run(base)
			r.ratio = 2 * r.rate() / (before.rate() + after.rate())
			fmt.Fprintf(os.Stderr, "round %d: %s: %.2f B\n", round+1, s.name, r.ratio)
			runs[i] = append(runs[i], r)
			bases = append(bases, after)
		}
	}
	usual := median(bases, result.rate)
	for i := range bases {
		bases[i].ratio = bases[i].rate() / usual
	}
	require.NoError(t, report(append([]scenario{base}, chosen...), append([][]result{bases}, runs...)))
}
