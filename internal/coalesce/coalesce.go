// Package coalesce turns concurrent single reads or writes into batches, so that
// many callers share one round trip or one disk sync. The batches obey
// [store.Batcher], and nothing here needs closing.
package coalesce

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/shortkit/shortkit/store"
)

// Writer batches writes.
type Writer struct{ group group[store.Write, error] }

// NewWriter returns a Writer that keeps at most lanes calls to writeMany under way.
func NewWriter(lanes int, writeMany func(context.Context, []store.Write) []error) *Writer {
	return &Writer{group[store.Write, error]{many: writeMany, lanes: lanes}}
}

// Write sends w with whichever writes are waiting, and returns its outcome.
func (c *Writer) Write(ctx context.Context, w store.Write) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if c.group.goAlone() {
		defer c.group.leave()
		return c.group.many(ctx, []store.Write{w})[0]
	}
	w.Record.Doc = bytes.Clone(w.Record.Doc)
	outcome, err := c.group.join(ctx, w.Record.Key, w)
	return cmp.Or(err, outcome)
}

// Reader batches reads. A batch begins after every call in it, so each still
// sees the writes that came before it.
type Reader struct {
	group group[string, *store.Record]
	get   func(context.Context, string) (store.Record, error)
}

// NewReader returns a Reader that keeps lanes batches under way, or more while those
// hang. It calls get for a read that has no company.
func NewReader(
	lanes int,
	get func(context.Context, string) (store.Record, error),
	getMany func(context.Context, []string) ([]store.Record, error),
) *Reader {
	const patience = 50 * time.Millisecond
	many := func(ctx context.Context, keys []string) []*store.Record { return readAll(ctx, keys, getMany) }
	return &Reader{group: group[string, *store.Record]{many: many, lanes: lanes, patience: patience}, get: get}
}

// readAll asks for each key once, and gives each of its callers a record of their
// own. If that fails they all get nil.
func readAll(ctx context.Context, keys []string, getMany func(context.Context, []string) ([]store.Record, error)) []*store.Record {
	replies := make([]*store.Record, len(keys))
	distinct := slices.Compact(slices.Sorted(slices.Values(keys)))
	records, err := getMany(ctx, distinct)
	if err != nil {
		return replies
	}
	given := make([]bool, len(distinct))
	for i, key := range keys {
		place, _ := slices.BinarySearch(distinct, key)
		replies[i] = &records[place]
		if given[place] {
			replies[i] = new(records[place])
			replies[i].Doc = bytes.Clone(replies[i].Doc)
		}
		given[place] = true
	}
	return replies
}

// Get reads key with whichever keys are waiting.
func (c *Reader) Get(ctx context.Context, key string) (store.Record, error) {
	if c.group.goAlone() {
		defer c.group.leave()
		return c.get(ctx, key)
	}
	record, err := c.group.join(ctx, "", key)
	switch {
	case err != nil:
		return store.Record{}, err
	case record == nil:
		// One bad record fails a whole batch, and must not fail its neighbours.
		return c.get(ctx, key)
	case record.Version == 0:
		return store.Record{}, store.ErrNotFound
	}
	return *record, nil
}

// Fail returns the outcome of a batch of n writes that failed as a whole.
func Fail(n int, err error) []error {
	return slices.Repeat([]error{err}, n)
}

// InOrder returns the outcome of a batch of reads, from the records that a
// database found in any order.
func InOrder(keys []string, found []store.Record) []store.Record {
	byKey := make(map[string]store.Record, len(found))
	for _, r := range found {
		byKey[r.Key] = r
	}
	records := make([]store.Record, len(keys))
	for i, key := range keys {
		records[i] = byKey[key]
	}
	return records
}
