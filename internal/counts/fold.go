package counts

import (
	"cmp"
	"context"
	"slices"

	"github.com/shortkit/shortkit/internal/link"
	"github.com/shortkit/shortkit/internal/pace"
	"github.com/shortkit/shortkit/internal/records"
	"github.com/shortkit/shortkit/internal/wire"
	"github.com/shortkit/shortkit/store"
)

// chunk is a record of the journal. Chunks are written click by click, so the
// kind has no Encode.
type chunk struct {
	record      store.Record
	shard       int
	writer, seq int64
	events      wire.Reader
}

var chunkKind = records.Kind[chunk]{
	Prefix: JournalPrefix, Format: chunkFormat,
	Decode: func(r *wire.Reader, c *chunk) {
		*c = chunk{shard: int(r.Int() % shards), writer: r.Int(), seq: r.Int()}
		c.events = *r
	},
}

// Rule returns how the journal is swept: what a dead process left is folded.
func (r *Recorder) Rule() records.Rule {
	return records.Rule{Prefix: JournalPrefix, Sweep: func(ctx context.Context, due []store.Record) (int, error) {
		var unreadable []store.Write
		var pending [shards]bool
		for _, record := range due {
			row, err := r.chunks.Read(record)
			if err == nil && record.List != shardList(row.Value.shard) {
				err = records.Unreadable(record.Key, wire.ErrCorrupt)
			}
			if err != nil {
				unreadable = append(unreadable, r.Store.Postpone(record, err))
			} else {
				pending[row.Value.shard] = true
			}
		}
		_, err := r.Store.Try(ctx, unreadable)
		for shard := 0; shard < shards && err == nil; shard++ {
			if pending[shard] {
				err = r.fold(ctx, shard, new(pace.Pacer))
			}
		}
		return 0, err
	}}
}

// FoldOwn folds the shards that this instance has written to.
func (r *Recorder) FoldOwn(ctx context.Context) (err error) {
	for shard := 0; shard < shards && err == nil; shard++ {
		if r.unfolded[shard].Load() {
			err = r.fold(ctx, shard, nil)
		}
	}
	return err
}

// FoldAll brings every link's head up to date with the clicks that any
// instance has written.
func (r *Recorder) FoldAll(ctx context.Context) error {
	err := r.Flush(ctx)
	for shard := 0; shard < shards && err == nil; shard++ {
		err = r.fold(ctx, shard, nil)
	}
	return err
}

// fold adds one shard's chunks to their heads and deletes them.
func (r *Recorder) fold(ctx context.Context, shard int, pacer *pace.Pacer) (err error) {
	// Overlapping folds would be right, but each would do all the work.
	if err := r.folding[shard].Acquire(ctx, 1); err != nil {
		return err
	}
	defer r.folding[shard].Release(1)
	var expected int64
	if r.unfolded[shard].Swap(false) {
		expected = r.lastSent[shard].Load()
		defer func() {
			if err != nil {
				r.unfolded[shard].Store(true)
			}
		}()
	}

	chunks, err := r.listChunks(ctx, shard, expected, pacer)
	if err != nil || len(chunks) == 0 {
		return err
	}
	if _, err := r.apply(ctx, divide(chunks, quarterOf(r.Store.Millis()), pacer), pacer); err != nil {
		return err
	}
	folded := make([]store.Record, len(chunks))
	for i, c := range chunks {
		folded[i] = c.record
		if err := c.events.Err(); err != nil {
			r.Logger.Error("dropping the clicks after the damage in a journal record", "error", records.Unreadable(c.record.Key, err))
		}
	}
	_, err = r.Store.Remove(ctx, folded...)
	return err
}

// listChunks returns a shard's readable chunks by writer and sequence, with no
// gap. Unless 0, expected is the number of one that this instance has written.
func (r *Recorder) listChunks(ctx context.Context, shard int, expected int64, pacer *pace.Pacer) ([]*chunk, error) {
	var chunks []*chunk
	have := map[string]bool{}
	keep := func(record store.Record) {
		have[record.Key] = true
		// The sweeper names a chunk that cannot be read at all.
		if row, err := r.chunks.Read(record); err == nil && row.Exists() {
			row.Value.record = record
			row.Value.record.Doc = nil
			chunks = append(chunks, &row.Value)
		}
	}
	fetch := func(writer, seq int64) error {
		key := chunkKey(shard, writer, seq)
		if seq < 1 || have[key] {
			return nil
		}
		record, err := r.Store.Find(ctx, key)
		keep(record)
		return err
	}
	for page, err := range r.Store.Pages(ctx, store.Query{List: shardList(shard), Limit: chunksPerWrite}) {
		if err != nil {
			return nil, err
		}
		for _, record := range page {
			keep(record)
		}
		pacer.Yield()
	}
	if err := fetch(r.journal.writer, expected); err != nil {
		return nil, err
	}
	// A list may lag, and a chunk that was passed over would never be counted.
	// One that is really gone has been folded, with all those before it.
	for i := 0; i < len(chunks); i++ { //nolint:intrange // chunks grows
		if err := fetch(chunks[i].writer, chunks[i].seq-1); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(chunks, func(a, b *chunk) int { return cmp.Or(cmp.Compare(a.writer, b.writer), cmp.Compare(a.seq, b.seq)) })
	return chunks, nil
}

// entry is one click of a chunk. It has no pointer for the collector to follow.
type entry struct {
	chunk, profile, share int32
	visitor               cell
}

// divide groups the clicks of ordered chunks by link. Of a damaged chunk it takes
// those before the damage.
func divide(chunks []*chunk, now quarter, pacer *pace.Pacer) []share {
	var shares []share
	var profiles []*profile
	var entries []entry
	var ends []int
	shareOf := map[link.ID]int32{}
	for i, c := range chunks {
		for first := int64(len(profiles)); c.events.More(); {
			pacer.Step()
			ref, visitor, number := link.ReadRef(&c.events), cell(c.events.Int()), c.events.Int()
			if unused := int64(len(profiles)) - first; number == unused {
				profiles = append(profiles, readProfile(&c.events))
			} else if number > unused {
				c.events.Fail(wire.ErrCorrupt)
			}
			if c.events.Err() != nil {
				break
			}
			n, ok := shareOf[ref.ID]
			if !ok {
				n = int32(len(shares))
				shareOf[ref.ID] = n
				shares = append(shares, share{ref: ref, inBulk: true})
				ends = append(ends, 0)
			}
			entries = append(entries, entry{chunk: int32(i), profile: int32(first + number), share: n, visitor: visitor})
			ends[n]++
		}
	}

	// A counting sort, which keeps each link's clicks in the order of the chunks.
	sorted, start := make([]entry, len(entries)), 0
	for n, clicks := range ends {
		own := sorted[start : start+clicks]
		shares[n].addTo = func(h *head) bool { return h.addEntries(own, chunks, profiles, now, pacer) }
		ends[n] = start
		start += clicks
	}
	for _, e := range entries {
		sorted[ends[e.share]] = e
		ends[e.share]++
	}
	return shares
}

func (h *head) addEntries(entries []entry, chunks []*chunk, profiles []*profile, now quarter, pacer *pace.Pacer) (added bool) {
	for i, e := range entries {
		c := chunks[e.chunk]
		if c.seq <= h.counted(c.writer) {
			continue
		}
		pacer.Step()
		h.recent.add(profiles[e.profile], e.visitor)
		added = true
		if i+1 == len(entries) || chunks[entries[i+1].chunk].writer != c.writer {
			h.mark(mark{writer: c.writer, seq: c.seq, at: now})
		}
	}
	return added
}
