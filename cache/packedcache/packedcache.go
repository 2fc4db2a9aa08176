// Package packedcache is an in-process cache for millions of links. It keeps them
// encoded, outside the garbage collector's heap, and holds two to three times as many
// as [cache.New] does in the same memory.
//
//	s, err := shortener.New(st, shortener.WithCache(packedcache.New(512<<20)))
//
// In return, a hit on any but the busiest links decodes one, and so allocates.
// When the cache is full its oldest entries go, however busy, and are read again.
package packedcache

import (
	"encoding/binary"
	"hash/maphash"
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/VictoriaMetrics/fastcache"

	"github.com/shortkit/shortkit/cache"
	"github.com/shortkit/shortkit/internal/wire"
	"github.com/shortkit/shortkit/store"
)

// MinBytes is the smallest size that a cache can have.
const MinBytes = 48 << 20

const (
	// ringStep is what fastcache rounds its size up to.
	ringStep = 32 << 20
	// maxPacked is the largest link that is quick enough to decode at each visit.
	maxPacked = 4 << 10
	// slots is how many busy links are kept decoded, if they are within maxDecoded.
	slots      = 1 << 14
	maxDecoded = 1 << 10
	// One hit in slotOdds takes a slot, so a link that is seldom visited seldom
	// pushes out a busy one.
	slotOdds = 16
)

// Cache is a [cache.Cache].
type Cache struct {
	packed *fastcache.Cache
	// large has the entries that are not packed.
	large *cache.Memory
	seed  maphash.Seed
	slots [slots]slot
}

// slot has one of the keys that hash to it, decoded.
type slot struct {
	// mu keeps a link that is being decoded from outliving its replacement.
	mu sync.Mutex
	// hash is that of held's key. It spares other keys a look at held, which is
	// seldom in the processor's cache.
	hash atomic.Uint64
	held atomic.Pointer[decoded]
}

// decoded is an entry and its link, side by side in memory.
type decoded struct {
	key            store.Key
	readAt, source int64
	link           store.Link
}

func (d *decoded) entry() cache.Entry {
	return cache.Entry{Link: &d.link, ReadAt: d.readAt, Source: d.source}
}

// find returns nil unless the slot has the key.
func (s *slot) find(key store.Key, hash uint64) *decoded {
	if s.hash.Load() != hash {
		return nil
	}
	if held := s.held.Load(); held != nil && held.key == key {
		return held
	}
	return nil
}

// New returns an empty cache that takes about maxBytes, or [MinBytes] if that is more.
func New(maxBytes int64) *Cache {
	maxBytes = max(maxBytes, MinBytes)
	// The rest is for the ring's index and the large links.
	ring := maxBytes * 3 / 4 / ringStep * ringStep
	c := &Cache{packed: fastcache.New(int(ring)), large: cache.New(cache.WithMaxBytes(maxBytes / 8)), seed: maphash.MakeSeed()}
	runtime.AddCleanup(c, (*fastcache.Cache).Reset, c.packed)
	return c
}

func (c *Cache) slotOf(key store.Key) (s *slot, hash uint64) {
	hash = maphash.Comparable(c.seed, key)
	return &c.slots[hash%slots], hash
}

func appendKey(b []byte, key store.Key) []byte {
	return append(wire.AppendString(b, key.Domain), key.Code...)
}

// Get implements [cache.Cache].
func (c *Cache) Get(key store.Key) (cache.Entry, bool) {
	s, hash := c.slotOf(key)
	if d := s.find(key, hash); d != nil {
		return d.entry(), true
	}
	takesSlot := rand.Uint32()%slotOdds == 0
	if takesSlot {
		s.mu.Lock()
		defer s.mu.Unlock()
	}
	value, ok := c.packed.HasGet(make([]byte, 0, 512), appendKey(make([]byte, 0, 64), key))
	if !ok {
		return c.large.Get(key)
	}
	d := unpack(value)
	if takesSlot && d.link.Size() <= maxDecoded {
		d.key = d.link.Own(key)
		s.held.Store(d)
		s.hash.Store(hash)
	}
	return d.entry(), true
}

func pack(b []byte, entry cache.Entry) []byte {
	b = binary.LittleEndian.AppendUint64(b, uint64(entry.ReadAt))
	b = binary.LittleEndian.AppendUint64(b, uint64(entry.Source))
	return entry.Link.Encode(b)
}

func unpack(value []byte) *decoded {
	d := &decoded{readAt: int64(binary.LittleEndian.Uint64(value)), source: int64(binary.LittleEndian.Uint64(value[8:]))}
	_ = d.link.UnmarshalBinary(value[16:]) // it gives back what pack was given
	return d
}

// Set implements [cache.Cache].
func (c *Cache) Set(key store.Key, entry cache.Entry) {
	if entry.Link == nil || entry.Link.Size() > maxPacked {
		c.Delete(key)
		c.large.Set(key, entry)
		return
	}
	c.packed.Set(appendKey(make([]byte, 0, 64), key), pack(make([]byte, 0, 256), entry))
	c.dropUnpacked(key)
}

// Delete implements [cache.Cache].
func (c *Cache) Delete(key store.Key) {
	c.packed.Del(appendKey(make([]byte, 0, 64), key))
	c.dropUnpacked(key)
}

// dropUnpacked is called after the packed entry has changed.
func (c *Cache) dropUnpacked(key store.Key) {
	if _, ok := c.large.Get(key); ok {
		c.large.Delete(key)
	}
	s, hash := c.slotOf(key)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.find(key, hash) != nil {
		s.held.Store(nil)
	}
}
