package sqlitestore

import (
	"context"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shortkit/shortkit/store"
	"github.com/shortkit/shortkit/store/storetest"
)

func open(t *testing.T, path string) *Store {
	t.Helper()
	s, err := Open(t.Context(), path)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.Close()) })
	return s
}

func tempPath(t *testing.T) string { return filepath.Join(t.TempDir(), "links #1 100%.db") }

func insert() store.Write {
	return store.Insert(store.Record{Key: "key", Version: 1, Doc: []byte("doc")})
}

func TestConformance(t *testing.T) {
	storetest.Run(t, func(t *testing.T) store.Store { return open(t, tempPath(t)) })
}

func TestRecordsOutliveClose(t *testing.T) {
	path := tempPath(t)
	s := open(t, path)
	require.NoError(t, s.Write(t.Context(), insert()))
	require.NoError(t, s.Close())
	_, err := s.Get(t.Context(), "key")
	require.ErrorIs(t, err, errClosed)

	got, err := open(t, path).Get(t.Context(), "key")
	require.NoError(t, err)
	require.Equal(t, insert().Record, got)
}

func TestFilesArePrivate(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("no permission bits")
	}
	path := tempPath(t)
	require.NoError(t, open(t, path).Write(t.Context(), insert()))
	for _, suffix := range []string{"", "-wal"} {
		info, err := os.Stat(path + suffix)
		require.NoError(t, err)
		require.Equal(t, os.FileMode(0o600), info.Mode().Perm(), info.Name())
	}
}

func TestManyOpenANewFileAtOnce(t *testing.T) {
	path := tempPath(t)
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			if s, err := Open(t.Context(), path); assert.NoError(t, err) {
				assert.NoError(t, s.Close())
			}
		})
	}
	group.Wait()
}

func TestOpenRefusals(t *testing.T) {
	newer, notDatabase := tempPath(t), tempPath(t)
	require.NoError(t, open(t, newer).writer.use(t.Context(), func(c *conn) error { return c.db.Exec("PRAGMA user_version = 99") }))
	require.NoError(t, os.WriteFile(notDatabase, []byte("keyword,url\nabc,https://example.com/\n"), 0o600))
	for path, want := range map[string]string{
		newer: "version 99", notDatabase: "not a database", ":memory:": "memstore", tempPath(t) + "/no/dir": "dir",
	} {
		_, err := Open(t.Context(), path)
		require.ErrorContains(t, err, want)
	}
}

func TestALockedFileHoldsUpWritesOnlyUntilTheirDeadline(t *testing.T) {
	path := tempPath(t)
	s, other := open(t, path), open(t, path)
	require.NoError(t, other.writer.use(t.Context(), func(c *conn) error {
		return c.transact("BEGIN IMMEDIATE", func() error {
			ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
			defer cancel()
			require.ErrorIs(t, s.WriteMany(ctx, []store.Write{insert()})[0], context.DeadlineExceeded)
			_, err := s.Get(t.Context(), "key")
			require.ErrorIs(t, err, store.ErrNotFound)
			return nil
		})
	}))
	require.NoError(t, s.Write(t.Context(), insert()))
}

func TestEveryQuerySeeksAnIndexAndSortsNothing(t *testing.T) {
	for sql, index := range map[string]string{
		getSQL: "(key=?)", listSQL: "records_list (list=? AND (time,seq)<(?,?))",
		ownedSQL: "records_owner (list=? AND owner=? AND (time,seq)<(?,?))", dueSQL: "records_due (due<?)",
	} {
		require.NoError(t, open(t, tempPath(t)).readers.use(t.Context(), func(c *conn) error {
			stmt, err := c.prepare("EXPLAIN QUERY PLAN " + sql)
			require.NoError(t, err)
			require.True(t, stmt.Step())
			require.Contains(t, stmt.ColumnText(3), index)
			require.False(t, stmt.Step(), "the plan has a second step")
			return stmt.Reset()
		}))
	}
}

func TestEachInsertOfOneStatementHasItsOwnOutcome(t *testing.T) {
	s, err := Open(t.Context(), filepath.Join(t.TempDir(), "links.db"))
	require.NoError(t, err)
	defer func() { require.NoError(t, s.Close()) }()
	random, all, stored := rand.New(rand.NewPCG(1, 2)), inserts("key", 60, 10), map[string]bool{}
	for range 200 {
		// A conflict is with the very same write, as when one is sent again.
		random.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
		writes := slices.Clone(all[:1+random.IntN(len(all))])
		for i := range writes {
			if random.IntN(5) == 0 {
				writes[i] = store.Delete(writes[i].Record)
			}
		}
		for i, err := range s.WriteMany(t.Context(), writes) {
			key, inserting := writes[i].Record.Key, writes[i].Op == store.OpInsert
			if stored[key] == inserting {
				require.ErrorIs(t, err, store.ErrConflict)
			} else {
				require.NoError(t, err)
			}
			stored[key] = inserting
		}
	}
}
