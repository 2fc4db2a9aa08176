//go:build linux

package main

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/shortkit/shortkit/internal/catalog"
	"github.com/shortkit/shortkit/internal/counts"
	"github.com/shortkit/shortkit/internal/records"
	"github.com/shortkit/shortkit/store"
)

// target is where a server listens.
type target struct {
	addr string
	// trust is nil for plain HTTP.
	trust *tls.Config
}

func (to target) url() string {
	if to.trust != nil {
		return "https://" + to.addr
	}
	return "http://" + to.addr
}

// checkAnswers asks for a run of links with HEAD, which counts no click.
func (to target) checkAnswers(ctx context.Context, first, n int) error {
	// Unlike fasthttp's client, this keeps its connection after a HEAD. Closed ones
	// would linger in the kernel, and slow the run that follows.
	transport := &http.Transport{TLSClientConfig: to.trust}
	defer transport.CloseIdleConnections()
	for link := first; link < first+n; link++ {
		req, err := http.NewRequestWithContext(ctx, http.MethodHead, to.url()+"/"+codeOf(link), nil)
		if err != nil {
			return err
		}
		resp, err := transport.RoundTrip(req)
		if err != nil {
			return err
		}
		_ = resp.Body.Close() // it is empty
		if location := resp.Header.Get("Location"); resp.StatusCode != http.StatusFound || location != longURLOf(link) {
			return fmt.Errorf("%s answered %d, to %q", req.URL, resp.StatusCode, location)
		}
	}
	return nil
}

// warmUp checks every link, which also caches it.
func (to target) warmUp(ctx context.Context, links int) error {
	const workers = 50
	var group errgroup.Group
	for worker := range workers {
		group.Go(func() error { return to.checkAnswers(ctx, worker*links/workers, links/workers) })
	}
	return group.Wait()
}

// checkStored requires each request to have left a link, or a click in its link's
// own counts: no deferred work may be left. Up to one request on each connection
// was still in flight when the load ended.
func checkStored(ctx context.Context, t *testing.T, st store.Store, s scenario, requests int64) {
	guarded := records.New(records.Config{Inner: st, Timeout: time.Minute, Logger: slog.Default()})
	defer guarded.Close()
	walk := func(list string, each func(store.Record)) {
		for page, err := range guarded.Pages(ctx, store.Query{List: list, Limit: store.MaxPage}) {
			require.NoError(t, err)
			for _, record := range page {
				each(record)
			}
		}
	}
	var stored int64
	walk(counts.List, func(record store.Record) {
		total, err := counts.ReadTotal(record)
		require.NoError(t, err)
		stored += total.Clicks
	})
	if s.createEvery > 0 {
		stored -= int64(s.links)
		walk(catalog.List, func(store.Record) { stored++ })
	}
	require.True(t, stored >= requests && stored <= requests+connections, "%d requests were answered, and %d clicks and links were stored", requests, stored)
}
