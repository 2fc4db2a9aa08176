// Package report reads links together with their counts: one link, a page, an
// export, or the statistics of a selection.
package report

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/shortkit/shortkit/analytics"
	"github.com/shortkit/shortkit/internal/catalog"
	"github.com/shortkit/shortkit/internal/counts"
	"github.com/shortkit/shortkit/internal/records"
	"github.com/shortkit/shortkit/internal/tally"
	"github.com/shortkit/shortkit/internal/tasks"
	"github.com/shortkit/shortkit/internal/wire"
	"github.com/shortkit/shortkit/model"
	"github.com/shortkit/shortkit/store"
)

const (
	// A page ends early once its links take so many bytes, or a search has run so long.
	maxPageBytes = 2 << 20
	maxPageTime  = time.Second
	// firstSearch is how many links a search looks at first.
	firstSearch = 250
)

// Reporter reads links and their counts.
type Reporter struct {
	Catalog *catalog.Catalog
	Clicks  *counts.Recorder
	saved   savedSummaries
}

// described is a link with its counts.
type described struct {
	*model.Link
	head store.Record
	// damage says that the counts or the tally could not be read.
	damage error
}

// describeAll fills shown, which the results point into, with the links.
func (r *Reporter) describeAll(ctx context.Context, links []*catalog.Stored, shown []model.Link) ([]described, error) {
	keys := make([]string, len(links))
	for i, l := range links {
		keys[i] = counts.HeadPrefix + l.ID.String()
		if l.MaxVisits > 0 {
			keys = append(keys, tally.Prefix+l.ID.String())
		}
	}
	found, err := store.GetMany(ctx, r.Catalog.Store, keys)
	if err != nil {
		return nil, err
	}
	all, tallies := make([]described, len(links)), found[len(links):]
	for i, l := range links {
		d := &all[i]
		shown[i] = r.Catalog.Show(l)
		d.Link = &shown[i]
		d.head = found[i]
		var total counts.Total
		total, d.damage = counts.ReadTotal(d.head)
		d.Clicks += total.Clicks
		d.LastClickedAt = total.LastClick
		if l.MaxVisits > 0 {
			d.UsedVisits, err = tally.Used(&l.Link, tallies[0])
			d.damage = cmp.Or(d.damage, err)
			tallies = tallies[1:]
		}
	}
	return all, nil
}

// Describe returns a link with its counts, or without those that cannot be read.
func (r *Reporter) Describe(ctx context.Context, l *catalog.Stored) (model.Link, error) {
	all, err := r.describeAll(ctx, []*catalog.Stored{l}, make([]model.Link, 1))
	if err != nil {
		return model.Link{}, err
	}
	if all[0].damage != nil {
		r.Catalog.Store.Logger.Error("showing a link without its counts", "error", all[0].damage)
	}
	return *all[0].Link, nil
}

// List returns a page of a selection.
func (r *Reporter) List(ctx context.Context, q model.Query, scope catalog.Scope) (page model.Page, err error) {
	limit, err := catalog.PageLimit(q.Limit)
	if err != nil {
		return page, err
	}
	selection, err := r.Catalog.Select(ctx, q, scope)
	if err != nil {
		return page, err
	}
	// One link more than the page shows whether there is another.
	first := min(limit+1, firstSearch)
	if q.Search != "" {
		first = firstSearch
	}
	found, err := fillPage(ctx, selection, first, limit, &page)
	if err != nil {
		return model.Page{}, err
	}
	page.Links = make([]model.Link, len(found))
	all, err := r.describeAll(ctx, found, page.Links)
	for i := range all {
		if all[i].damage != nil {
			page.Unreadable = append(page.Unreadable, records.NameIn(all[i].damage))
		}
	}
	return page, err
}

func fillPage(ctx context.Context, selection *catalog.Selection, first, limit int, page *model.Page) (found []*catalog.Stored, err error) {
	deadline := time.Now().Add(maxPageTime)
	if selection.Exact != nil && selection.Cursor() == "" {
		// Whoever typed a code is not kept waiting for what else may match.
		deadline = time.Now().Add(maxPageTime / 50)
	}
	size := 0
	for batch, err := range selection.All(ctx, first) {
		if err != nil {
			return nil, err
		}
		page.Unreadable = append(page.Unreadable, batch.Unreadable...)
		for _, l := range batch.Links {
			if len(found) == limit || size > maxPageBytes {
				page.Next = selection.CursorAfter(found[len(found)-1])
				return found, nil
			}
			found = append(found, l)
			size += len(l.Record.Doc)
		}
		page.Next = batch.Next
		if time.Now().After(deadline) {
			return found, nil
		}
	}
	page.Next = ""
	return found, nil
}

// describedBatch is some links of a selection, and their counts.
type describedBatch struct {
	catalog.Batch
	all []described
}

func (r *Reporter) describedBatches(ctx context.Context, batches iter.Seq2[catalog.Batch, error]) iter.Seq2[describedBatch, error] {
	return func(yield func(describedBatch, error) bool) {
		for batch, err := range batches {
			var all []described
			if err == nil {
				all, err = r.describeAll(ctx, batch.Links, make([]model.Link, len(batch.Links)))
			}
			if !yield(describedBatch{batch, all}, err) || err != nil {
				return
			}
		}
	}
}

// walk yields the links of a selection with their counts, until yield returns an
// error. It ends with an error that names the records which it had to pass over.
func (r *Reporter) walk(ctx context.Context, selection *catalog.Selection, yield func(*catalog.Stored, *described) error) error {
	var damaged damage
	// Listing, reading counts and the caller's own work go on side by side.
	for batch, err := range tasks.Ahead(r.describedBatches(ctx, selection.Ahead(ctx))) {
		damaged.add(batch.Unreadable...)
		for i := 0; i < len(batch.all) && err == nil; i++ {
			d := &batch.all[i]
			err = yield(batch.Links[i], d)
			if d.damage != nil {
				damaged.add(records.NameIn(d.damage))
			}
		}
		if err != nil {
			return err
		}
	}
	return damaged.err()
}

// damage collects the names of unreadable records.
type damage struct {
	count int
	names []string
}

func (d *damage) add(names ...string) {
	const maxNames = 100
	d.count += len(names)
	d.names = append(d.names, names[:min(len(names), maxNames-len(d.names))]...)
}

func (d *damage) err() error {
	if d.count == 0 {
		return nil
	}
	return fmt.Errorf("%w: all else is whole, but %d had to be passed over: %q", model.ErrUnreadable, d.count, d.names)
}

var errStopped = errors.New("the caller has stopped")

// iterate turns a walk into an iterator of what convert makes, unless that is nil.
func iterate[T any](ctx context.Context, r *Reporter, q model.Query, scope catalog.Scope, convert func(*catalog.Stored, *described) (*T, error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		selection, err := r.Catalog.Select(ctx, q, scope)
		if err == nil {
			err = r.walk(ctx, selection, func(l *catalog.Stored, d *described) error {
				value, err := convert(l, d)
				if value != nil && !yield(*value, nil) {
					return errStopped
				}
				return err
			})
		}
		if err != nil && !errors.Is(err, errStopped) {
			yield(*new(T), err)
		}
	}
}

// Links yields every link of a selection.
func (r *Reporter) Links(ctx context.Context, q model.Query, scope catalog.Scope) iter.Seq2[model.Link, error] {
	return iterate(ctx, r, q, scope, func(_ *catalog.Stored, d *described) (*model.Link, error) { return d.Link, nil })
}

// Export yields every link of a selection, whole.
func (r *Reporter) Export(ctx context.Context, q model.Query, scope catalog.Scope) iter.Seq2[model.Snapshot, error] {
	return func(yield func(model.Snapshot, error) bool) {
		if err := r.Clicks.FoldAll(ctx); err != nil {
			// A store that refuses writes is one that badly needs a backup.
			r.Catalog.Store.Logger.Warn("the export may leave out the last minute of clicks", "error", err)
		}
		iterate(ctx, r, q, scope, func(l *catalog.Stored, d *described) (*model.Snapshot, error) { return r.snapshot(ctx, l, d) })(yield)
	}
}

func (r *Reporter) snapshot(ctx context.Context, l *catalog.Stored, d *described) (*model.Snapshot, error) {
	if l.TooNew {
		// Without its protection the link would arrive open.
		d.damage = records.Unreadable(l.Record.Key, wire.ErrNewer)
		return nil, nil
	}
	s := &model.Snapshot{Link: *d.Link, PasswordHash: l.PasswordHash}
	s.ETag = ""
	history, err := r.Clicks.Export(ctx, d.head)
	if errors.Is(err, model.ErrUnreadable) {
		d.damage = err
		return s, nil
	}
	if err != nil {
		return nil, err
	}
	// The history may have been read later than the total.
	s.History = history
	s.Clicks = l.ImportedClicks
	if history != nil {
		for _, quarter := range history.Timeline {
			s.Clicks += quarter.Clicks
		}
	}
	return s, nil
}

func checkRange(span analytics.Range) error {
	if !span.To.IsZero() && span.To.Before(span.From) {
		return model.Invalid("to", "is before from")
	}
	return nil
}

// undated returns the imported clicks that count in a range.
func undated(l *catalog.Stored, span analytics.Range) int64 {
	if span.From.IsZero() {
		return l.ImportedClicks
	}
	return 0
}

// Stats describes the clicks on one link.
func (r *Reporter) Stats(ctx context.Context, name string, span analytics.Range, scope *catalog.Scope) (stats analytics.Stats, err error) {
	if err := checkRange(span); err != nil {
		return stats, err
	}
	l, err := r.Catalog.Find(ctx, name, scope)
	if err != nil {
		return stats, err
	}
	r.warnIfBehind(ctx, r.Clicks.CatchUp(ctx, l.ID))
	head, err := r.Catalog.Store.Find(ctx, counts.HeadPrefix+l.ID.String())
	if err != nil {
		return stats, err
	}
	sum := r.Clicks.NewSum(span)
	if _, err := sum.Add(ctx, head); err != nil {
		return stats, err
	}
	stats = sum.Stats()
	stats.Undated = undated(l, span)
	stats.Clicks += stats.Undated
	return stats, nil
}

// warnIfBehind lets a store that refuses writes still show what it has.
func (r *Reporter) warnIfBehind(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil {
		r.Catalog.Store.Logger.Warn("statistics leave out the latest clicks", "error", err)
	}
}
