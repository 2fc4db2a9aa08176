package coalesce

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shortkit/shortkit/internal/race"
	"github.com/shortkit/shortkit/store"
)

func TestWaitingWritesShareABatchAndGetTheirOwnOutcomes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		var batches [][]string
		w := NewWriter(1, func(_ context.Context, writes []store.Write) (errs []error) {
			<-release
			var keys []string
			for _, write := range writes {
				keys, errs = append(keys, write.Record.Key), append(errs, fmt.Errorf("outcome of %s", write.Record.Doc))
			}
			batches = append(batches, keys)
			return errs
		})
		leaving, leave := context.WithCancel(t.Context())
		for i, key := range []string{"first", "a", "b", "a", "left", "c"} {
			go func() {
				write := store.Insert(store.Record{Key: key, Doc: fmt.Append(nil, i)})
				if key == "left" {
					assert.ErrorIs(t, w.Write(leaving, write), context.Canceled)
				} else {
					assert.EqualError(t, w.Write(t.Context(), write), fmt.Sprint("outcome of ", i))
				}
			}()
			synctest.Wait()
		}
		leave()
		close(release)
		synctest.Wait()
		require.Equal(t, [][]string{{"first"}, {"a", "b", "c"}, {"a"}}, batches)
	})
}

func TestWaitingReadsShareABatchAndABadRecordFailsOnlyItsOwn(t *testing.T) {
	errBad := errors.New("bad record")
	get := func(_ context.Context, key string) (store.Record, error) {
		switch key {
		case "bad":
			return store.Record{}, errBad
		case "absent":
			return store.Record{}, store.ErrNotFound
		}
		return store.Record{Key: key, Version: 1}, nil
	}
	for _, waiting := range [][]string{{"a", "absent", "b"}, {"a", "absent", "b", "bad"}} {
		synctest.Test(t, func(t *testing.T) {
			release := make(chan struct{})
			var batches [][]string
			r := NewReader(1, get, func(ctx context.Context, keys []string) (records []store.Record, err error) {
				<-release
				batches = append(batches, keys)
				for _, key := range keys {
					record, err := get(ctx, key)
					if errors.Is(err, errBad) {
						return nil, err
					}
					records = append(records, record)
				}
				return records, nil
			})
			// A read that comes while a batch with its key is under way must not take that answer.
			for _, key := range append([]string{"a"}, waiting...) {
				go func() {
					want, wantErr := get(t.Context(), key)
					got, err := r.Get(t.Context(), key)
					assert.Equal(t, want, got)
					assert.Equal(t, wantErr, err)
				}()
				synctest.Wait()
			}
			close(release)
			synctest.Wait()
			require.Equal(t, [][]string{{"a"}, waiting}, batches)
		})
	}
}

func TestReadsOfOneKeyShareABatchAndPassLanesThatHang(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var trips atomic.Int64
		r := NewReader(2, nil, func(_ context.Context, keys []string) ([]store.Record, error) {
			if keys[0] == "hangs" {
				<-t.Context().Done()
			} else {
				trips.Add(1)
			}
			assert.Len(t, keys, 1)
			return []store.Record{{Key: keys[0], Version: 1, Doc: []byte("doc")}}, nil
		})
		for range 2 {
			go func() { _, _ = r.Get(t.Context(), "hangs") }()
			synctest.Wait()
		}
		race.Run(200, func(int) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			record, err := r.Get(ctx, "popular")
			assert.NoError(t, err)
			assert.Equal(t, "doc", string(record.Doc))
			clear(record.Doc)
		})
		require.EqualValues(t, 1, trips.Load())
	})
}

func TestEveryCallIsAnsweredWithinItsLanes(t *testing.T) {
	const lanes = 3
	var running, calls atomic.Int64
	w := NewWriter(lanes, func(_ context.Context, writes []store.Write) []error {
		defer running.Add(-1)
		assert.LessOrEqual(t, running.Add(1), int64(lanes))
		calls.Add(int64(len(writes)))
		runtime.Gosched()
		return make([]error, len(writes))
	})
	var want int64
	// The number of callers goes up and down, so that writes go alone and together by turns.
	for _, callers := range []int{1, 2, 300, 1, 4, 64, 2} {
		race.Run(callers, func(caller int) {
			for range 300 {
				assert.NoError(t, w.Write(t.Context(), store.Insert(store.Record{Key: fmt.Sprint(caller % 200)})))
			}
		})
		want += 300 * int64(callers)
	}
	require.Equal(t, want, calls.Load())
}
