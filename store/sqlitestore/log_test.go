package sqlitestore

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"testing"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/vfs"
	"github.com/stretchr/testify/require"

	"github.com/shortkit/shortkit/store"
)

// watchedFile is the file under a logFile.
type watchedFile struct {
	vfs.File
	writes int
	// failure, unless nil, is the outcome of each write, of which half lands.
	failure error
}

func (f *watchedFile) WriteAt(p []byte, offset int64) (int, error) {
	f.writes++
	if f.failure != nil {
		n, _ := f.File.WriteAt(p[:len(p)/2], offset)
		return n, f.failure
	}
	return f.File.WriteAt(p, offset)
}

func openTwice(t *testing.T) (s, other *Store, log *watchedFile) {
	path := filepath.Join(t.TempDir(), "links.db")
	open := func() *Store {
		s, err := Open(t.Context(), path)
		require.NoError(t, err)
		t.Cleanup(func() { require.NoError(t, s.Close()) })
		return s
	}
	s, other = open(), open()
	require.NoError(t, s.writer.use(t.Context(), func(c *conn) error {
		file, err := c.db.FileControl("main", sqlite3.FCNTL_JOURNAL_POINTER)
		log = &watchedFile{File: file.(*logFile).File}
		file.(*logFile).File = log
		return err
	}))
	return s, other, log
}

func inserts(prefix string, n, size int) (writes []store.Write) {
	for i := range n {
		key := fmt.Sprint(prefix, "-", i)
		doc := bytes.Repeat([]byte(key), size/len(key)+1)
		writes = append(writes, store.Insert(store.Record{Key: key, Version: store.NewVersion(), Doc: doc}))
	}
	return writes
}

func TestACommitIsOneWriteToTheLog(t *testing.T) {
	s, _, log := openTwice(t)
	require.NoError(t, errors.Join(s.WriteMany(t.Context(), inserts("a", 100, 1000))...))
	require.Equal(t, 1, log.writes)
}

func TestNoWriteIsHeldOnceACommitHasEnded(t *testing.T) {
	_, _, file := openTwice(t)
	log := &logFile{File: file}
	write := func() error {
		_, err := log.WriteAt([]byte("x"), 1<<20)
		return err
	}
	require.Error(t, log.during(func() error { return errors.Join(write(), context.Canceled) }))
	require.NoError(t, log.Sync(vfs.SYNC_NORMAL))
	require.Zero(t, file.writes, "what a failed commit left was written")

	// SQLite may pad the log after its sync.
	require.NoError(t, log.during(func() error { return errors.Join(write(), log.Sync(vfs.SYNC_NORMAL), write()) }))
	require.NoError(t, write())
	require.Equal(t, 3, file.writes)
}

func abandon(ctx context.Context, s *Store, writes []store.Write) error {
	return s.writer.use(ctx, func(c *conn) error {
		return c.transact("BEGIN IMMEDIATE", func() error {
			return errors.Join(c.writeAll(writes, make([]error, len(writes))), context.Canceled)
		})
	})
}

// Some transactions are larger than the page cache, so SQLite writes pages early and then again.
func TestAnotherProcessReadsWhatWasCommittedAndNothingElse(t *testing.T) {
	s, other, log := openTwice(t)
	random := rand.New(rand.NewPCG(1, 2))
	var committed, failed []store.Write
	for round := range 60 {
		writes := inserts(fmt.Sprint("round", round), 1+random.IntN(100), []int{10, 100, 5000}[random.IntN(3)])
		if round%25 == 5 {
			writes = inserts(fmt.Sprint("round", round), 80, 250_000)
		}
		if log.failure = nil; random.IntN(3) == 0 {
			log.failure = sqlite3.FULL
		}
		if err := errors.Join(s.WriteMany(t.Context(), writes)...); log.failure != nil {
			require.ErrorIs(t, err, store.ErrFull)
			failed = append(failed, writes...)
		} else {
			require.NoError(t, err)
			committed = append(committed, writes...)
		}
		if round%25 == 10 {
			log.failure = nil
			writes = inserts(fmt.Sprint("abandoned", round), 80, 250_000)
			failed = append(failed, writes...)
			require.ErrorIs(t, abandon(t.Context(), s, writes), context.Canceled)
		}
		// This takes the place in the log of a transaction that failed.
		writes = inserts(fmt.Sprint("other", round), 5, 100)
		require.NoError(t, errors.Join(other.WriteMany(t.Context(), writes)...))
		committed = append(committed, writes...)
	}
	for _, w := range committed {
		got, err := other.Get(t.Context(), w.Record.Key)
		require.NoError(t, err)
		require.True(t, bytes.Equal(w.Record.Doc, got.Doc), w.Record.Key)
	}
	for _, w := range failed {
		_, err := other.Get(t.Context(), w.Record.Key)
		require.ErrorIs(t, err, store.ErrNotFound)
	}
	require.NoError(t, other.readers.use(t.Context(), func(c *conn) error {
		stmt, err := c.prepare("PRAGMA integrity_check")
		require.True(t, err == nil && stmt.Step())
		require.Equal(t, "ok", stmt.ColumnText(0))
		return reset(stmt)
	}))
}
