package counts

import (
	"context"
	"encoding/hex"
	"errors"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/shortkit/shortkit/internal/link"
	"github.com/shortkit/shortkit/internal/records"
	"github.com/shortkit/shortkit/internal/wire"
	"github.com/shortkit/shortkit/store"
)

// Total is the start of a link's counts record.
type Total struct {
	Clicks int64
	// LastClick is the start of the quarter hour of the latest, or zero.
	LastClick time.Time
}

// ReadTotal reads a counts record, which may be the zero Record.
func ReadTotal(record store.Record) (Total, error) {
	if record.Version == 0 {
		return Total{}, nil
	}
	r := wire.NewReader(record.Doc, headKind.Format)
	link.ReadRef(&r)
	total := Total{Clicks: r.Int()}
	var last quarter
	if r.Format() >= 2 {
		last = readQuarter(&r, 0)
	} else if row, err := headKind.Read(record); err == nil {
		last = row.Value.lastClick
	}
	if r.Err() != nil {
		return Total{}, records.Unreadable(record.Key, r.Err())
	}
	total.LastClick = store.FromMillis(int64(last) * quarterMillis)
	return total, nil
}

// CatchUp writes this instance's clicks, and folds those of one link that any
// instance has journalled.
func (r *Recorder) CatchUp(ctx context.Context, id link.ID) error {
	return errors.Join(r.Flush(ctx), r.fold(ctx, shardOf(id), nil))
}

// whole joins a link's counts record with its archive.
func (r *Recorder) whole(ctx context.Context, record store.Record) (*history, error) {
	for {
		row, err := r.heads.Read(record)
		h := &row.Value
		if err != nil || h.spills == 0 {
			return &h.recent, err
		}
		archived, err := r.archives.Get(ctx, h.ref.ID.String())
		if err != nil {
			return nil, err
		}
		a := &archived.Value
		if a.spills < h.spills {
			a.merge(&h.spilling)
		}
		if a.spills > h.spills {
			// The archive has since taken some of what this head calls recent.
			if record, err = r.Store.Find(ctx, record.Key); err != nil {
				return nil, err
			}
			if record.Version != row.Record.Version {
				continue
			}
		}
		a.merge(&h.recent)
		return &a.history, nil
	}
}

// Clicked walks the counts records of the links that may have been visited since
// a time, each once.
func (r *Recorder) Clicked(ctx context.Context, since time.Time) iter.Seq2[[]store.Record, error] {
	return func(yield func([]store.Record, error) bool) {
		seen := map[int64]bool{}
		walk := func(from int64) bool {
			for page, err := range r.Store.Pages(ctx, store.Query{List: List, Limit: store.MaxPage}) {
				last := len(page) > 0 && page[len(page)-1].Position.Time < from
				// A head keeps its Seq, which is random, wherever it moves.
				page = slices.DeleteFunc(page, func(h store.Record) bool { return h.Position.Time < from || seen[h.Position.Seq] })
				for _, h := range page {
					seen[h.Position.Seq] = true
				}
				if !yield(page, err) || err != nil {
					return false
				}
				if last {
					break
				}
			}
			return true
		}
		// A head that moved to the top during the walk would otherwise be missed.
		began := r.Store.Millis()
		if walk(store.Millis(since) - dayMillis - quarterMillis) {
			walk(began - quarterMillis - 2*time.Minute.Milliseconds())
		}
	}
}

// Relist puts the counts records of some links, which were stored before there
// was a list of them, in that list.
func (r *Recorder) Relist(ctx context.Context, ids []link.ID) error {
	keys := make([]string, len(ids))
	for i, id := range ids {
		keys[i] = HeadPrefix + id.String()
	}
	stored, err := store.GetMany(ctx, r.Store, keys)
	if err != nil {
		return err
	}
	var writes []store.Write
	for _, record := range stored {
		if row, err := r.heads.Read(record); err == nil && row.Exists() && record.List == "" {
			// From the start of time, filing moves it to its latest click.
			record.List = List
			record.Position = store.Position{Time: 1, Seq: store.NewVersion()}
			writes = append(writes, r.heads.Put(record, &row.Value))
		}
	}
	// A conflict is a write of new clicks, which lists the record too.
	_, err = r.Store.Try(ctx, writes)
	return err
}

// IDOf returns the link that a counts record with a key belongs to.
func IDOf(key string) (id link.ID, ok bool) {
	digits, ok := strings.CutPrefix(key, HeadPrefix)
	if !ok || len(digits) != hex.EncodedLen(len(id)) {
		return id, false
	}
	_, err := hex.Decode(id[:], []byte(digits))
	return id, err == nil
}
