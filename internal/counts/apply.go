package counts

import (
	"context"
	"errors"
	"slices"

	"github.com/shortkit/shortkit/internal/link"
	"github.com/shortkit/shortkit/internal/pace"
	"github.com/shortkit/shortkit/store"
)

const (
	// pacedPage keeps each transaction short, so that creates are not held up.
	pacedPage = 100
	// hurriedPage shares a commit among more links, when a caller is waiting.
	hurriedPage = 500
)

// share is one link's part of some batches.
type share struct {
	ref link.Ref
	// addTo adds whatever the head has not yet taken, marks it, and reports
	// whether there was any.
	addTo func(*head) bool
	// inBulk says that the share is one of very many, from the journal.
	inBulk bool
}

// apply adds shares to their links' heads, and returns those it did not get to.
func (r *Recorder) apply(ctx context.Context, shares []share, pacer *pace.Pacer) ([]share, error) {
	// In key order, neighbouring writes land on the same database pages.
	slices.SortFunc(shares, func(a, b share) int { return slices.Compare(a.ref.ID[:], b.ref.ID[:]) })
	size := pacedPage
	if pacer == nil {
		size = hurriedPage
	}
	for len(shares) > 0 {
		page := shares[:min(len(shares), size)]
		for again := page; len(again) > 0; {
			var err error
			if again, err = r.applyOnce(ctx, again, pacer); err != nil {
				return shares, err
			}
		}
		shares = shares[len(page):]
	}
	return nil, nil
}

// applyOnce returns the shares whose heads someone else changed first.
func (r *Recorder) applyOnce(ctx context.Context, shares []share, pacer *pace.Pacer) (again []share, err error) {
	keys := make([]string, len(shares))
	for i, sh := range shares {
		keys[i] = HeadPrefix + sh.ref.ID.String()
	}
	stored, err := store.GetMany(ctx, r.Store, keys)
	if err != nil {
		return nil, err
	}
	writes := make([]store.Write, 0, len(shares))
	written := make([]share, 0, len(shares))
	for i, sh := range shares {
		pacer.Yield()
		stored[i].Key = keys[i]
		row, err := r.heads.Read(stored[i])
		h := &row.Value
		h.ref = sh.ref
		if !sh.addTo(h) {
			continue
		}
		if err != nil {
			r.Logger.Error("dropping the clicks of a link whose counts cannot be read", "error", err)
			sum := h.recent.totals()
			r.dropped.Add(sum.clicks + sum.bots)
			continue
		}
		if err := r.spill(ctx, h); err != nil {
			return nil, err
		}
		writes = append(writes, r.heads.Put(row.Record, h))
		written = append(written, sh)
	}
	var inserted []store.Record
	for i, err := range store.WriteMany(ctx, r.Store, writes) {
		switch {
		case errors.Is(err, store.ErrConflict):
			again = append(again, written[i])
		case err != nil:
			return nil, err
		case writes[i].Op == store.OpInsert && !r.seemsAlive(&written[i]):
			inserted = append(inserted, writes[i].Record)
		}
	}
	if inserted != nil {
		r.Inserted(ctx, inserted)
	}
	return again, nil
}

// seemsAlive spares a fold the reading of each link, which would double its cost. If
// another instance has only just deleted one, the sweeper finds that out.
func (r *Recorder) seemsAlive(sh *share) bool { return sh.inBulk && r.Cached(sh.ref) }
