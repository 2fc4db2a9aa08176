package packedcache_test

import (
	"fmt"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shortkit/shortkit/cache"
	"github.com/shortkit/shortkit/cache/cachetest"
	"github.com/shortkit/shortkit/cache/packedcache"
	"github.com/shortkit/shortkit/model"
	"github.com/shortkit/shortkit/store"
)

func TestConformance(t *testing.T) {
	cachetest.Run(t, func(*testing.T) cache.Cache { return packedcache.New(0) })
}

func entryOf(code string, urlBytes int) cache.Entry {
	return cache.Entry{ReadAt: 1, Source: -2, Link: &store.Link{Code: code, LongURL: strings.Repeat("x", urlBytes), Owner: "admin", CreatedAt: 1 << 40}}
}

// hits is enough for a link to be kept decoded.
const hits = 1000

func TestALinkComesBackWholeAtAnySizeAndReplacesOneOfAnyOther(t *testing.T) {
	c, key := packedcache.New(0), store.Key{Domain: "go.example", Code: "folded"}
	sizes := []int{80, 2 << 10, 8 << 10, 200 << 10}
	for _, first := range sizes {
		for _, second := range sizes {
			for _, size := range []int{first, second + 1} {
				want := entryOf("Folded", size)
				want.Link.PasswordHash = "hash"
				want.Link.Rules = []model.Rule{{Countries: []string{"SE"}, LongURL: "https://example.se"}}
				c.Set(key, want)
				var got cache.Entry
				for range hits {
					got, _ = c.Get(key)
				}
				require.Equal(t, want, got)
			}
			c.Delete(key)
			_, ok := c.Get(key)
			require.False(t, ok)
		}
	}
}

func TestABusyLinkCostsNoAllocation(t *testing.T) {
	c, key := packedcache.New(0), store.Key{Code: "abc"}
	c.Set(key, entryOf("abc", 80))
	for range hits {
		c.Get(key)
	}
	require.Zero(t, testing.AllocsPerRun(100, func() { c.Get(key) }))
}

func TestAReaderNeverBringsBackWhatWasReplaced(t *testing.T) {
	c, key := packedcache.New(0), store.Key{Code: "abc"}
	var done atomic.Bool
	var readers sync.WaitGroup
	for range 4 {
		readers.Go(func() {
			for !done.Load() {
				for range 20 {
					c.Get(key)
				}
				runtime.Gosched()
			}
		})
	}
	entry := entryOf("abc", 80)
	for ; entry.ReadAt < 30_000 && !t.Failed(); entry.ReadAt++ {
		c.Set(key, entry)
		for range 8 {
			got, _ := c.Get(key)
			assert.Equal(t, entry.ReadAt, got.ReadAt)
		}
	}
	done.Store(true)
	readers.Wait()
}

func TestItHoldsOverTwiceAsManyUsualLinksWithinItsSize(t *testing.T) {
	const size, offered = packedcache.MinBytes, 400_000
	kept := func(c cache.Cache) (n int) {
		for i := range offered {
			code := fmt.Sprintf("%07x", i)
			c.Set(store.Key{Code: code}, entryOf(code, 80))
		}
		for i := range offered {
			if _, ok := c.Get(store.Key{Code: fmt.Sprintf("%07x", i)}); ok {
				n++
			}
		}
		return n
	}
	packed := kept(packedcache.New(size))
	require.Greater(t, packed, 2*kept(cache.New(cache.WithMaxBytes(size))))
	require.Less(t, packed*len(entryOf("0000000", 80).Link.Encode(nil)), size*2/3)
}
