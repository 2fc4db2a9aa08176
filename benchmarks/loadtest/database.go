//go:build linux

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/shortkit/shortkit/internal/testenv/backends"
	"github.com/shortkit/shortkit/shortener"
	"github.com/shortkit/shortkit/store"
	"github.com/shortkit/shortkit/store/sqlitestore"
)

// database is a seeded store for one run.
type database struct {
	backend backends.Backend
	// address is a URL, or the path of an SQLite file.
	address string
	// processes are those of its server, if it has one.
	processes []process
}

// url is the value of --store.
func (d *database) url() string {
	if d.processes == nil {
		return "sqlite:" + d.address
	}
	return d.address
}

func (b *bench) database(ctx context.Context, t *testing.T, s scenario) database {
	if s.shared == nil {
		return database{backend: backends.SQLite, address: b.copyOfSeeded(ctx, t, s.links)}
	}
	d := database{backend: *s.shared, address: s.shared.Start(t).NewURL(t)}
	d.processes = process(os.Getpid()).children()
	require.NoError(t, seed(ctx, d.backend.Open(t, d.address), s.links))
	for _, p := range d.processes {
		require.NoError(t, p.pin(ctx, serverCore))
	}
	return d
}

// settledCPU waits for the database's server to finish what it has been given, and
// returns the processor time that it has used so far.
func (d *database) settledCPU() time.Duration {
	const look, idle = 500 * time.Millisecond, 20 * time.Millisecond
	for before := time.Duration(0); ; time.Sleep(look) {
		var used time.Duration
		for _, p := range d.processes {
			used += p.cpuTime()
		}
		if used-before <= idle {
			return used
		}
		before = used
	}
}

func (b *bench) copyOfSeeded(ctx context.Context, t *testing.T, links int) (path string) {
	seeded := filepath.Join(cmp.Or(*keep, b.dir), fmt.Sprint(links, ".db"))
	if _, err := os.Stat(seeded); err != nil {
		st, err := sqlitestore.Open(ctx, b.path("draft.db"))
		require.NoError(t, err)
		require.NoError(t, errors.Join(seed(ctx, st, links), st.Close()))
		require.NoError(t, os.Rename(b.path("draft.db"), seeded))
	}
	from, err := os.Open(seeded)
	require.NoError(t, err)
	to, err := os.Create(b.path("run.db"))
	require.NoError(t, err)
	_, err = io.Copy(to, from)
	require.NoError(t, errors.Join(err, to.Sync(), to.Close(), from.Close()))
	return to.Name()
}

func seed(ctx context.Context, st store.Store, links int) (err error) {
	s, err := shortener.New(st, shortener.WithSweeper(nil))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.Close(ctx)) }()
	importer, batch := s.NewImporter(), make([]shortener.Snapshot, 0, 1000)
	expires := time.Now().AddDate(1, 0, 0)
	for link := range links {
		batch = append(batch, shortener.Snapshot{Link: shortener.Link{Code: codeOf(link), LongURL: longURLOf(link), Owner: "admin", ExpiresAt: expires}})
		if len(batch) < cap(batch) && link < links-1 {
			continue
		}
		for _, result := range importer.Import(ctx, batch) {
			if result.Err != nil {
				return result.Err
			}
		}
		batch = batch[:0]
	}
	return nil
}
