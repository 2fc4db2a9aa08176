package catalog

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/shortkit/shortkit/internal/codes"
	"github.com/shortkit/shortkit/internal/link"
	"github.com/shortkit/shortkit/internal/records"
	"github.com/shortkit/shortkit/internal/tasks"
	"github.com/shortkit/shortkit/model"
	"github.com/shortkit/shortkit/store"
)

// Selection is the links that a query and a scope have in common.
type Selection struct {
	c     *Catalog
	scope Scope
	query model.Query
	// tags are folded, and from and to are bounds on the time of creation.
	tags     []string
	from, to int64
	words    search
	// before is where to start, or zero for the top.
	before store.Position

	// Exact is the selected link whose code or short URL is the search text, if
	// there is one. Batches leaves it out.
	Exact *Stored
	// onlyExact says that the search text is a whole short URL.
	onlyExact bool
}

// top is the cursor of a walk that has seen nothing but the exact match.
var top = store.Position{Time: link.LastMillis + 1}

var states = []model.State{"", model.StateLive, model.StateExpired, model.StateDisabled, model.StateBlocked}

// PageLimit checks the size of a page, and gives 0 the default.
func PageLimit(limit int) (int, error) {
	if limit < 0 || limit > store.MaxPage {
		return 0, model.Invalid("limit", "must be from 1 to %d", store.MaxPage)
	}
	return cmp.Or(limit, 50), nil
}

// ParseCursor returns the zero Position for no cursor.
func ParseCursor(cursor string) (store.Position, error) {
	if cursor == "" {
		return store.Position{}, nil
	}
	// No position comes this near the largest number, so an offset can be added.
	position, err := store.ParsePosition(cursor)
	if err != nil || position.Seq > math.MaxInt64/4*3 {
		return position, model.Invalid("cursor", "is not the next of an earlier page")
	}
	return position, nil
}

// Select checks a query.
func (c *Catalog) Select(ctx context.Context, q model.Query, scope Scope) (s *Selection, err error) {
	if scope.Owner == model.Stranger && !scope.Admin {
		return nil, model.ErrStranger
	}
	if err := link.CheckOwner(scope.Owner); err != nil {
		return nil, err
	}
	if !slices.Contains(states, q.State) {
		return nil, model.Invalid("state", "must be live, expired, disabled or blocked, not %.20q", q.State)
	}
	q.ExternalID = strings.TrimSpace(q.ExternalID)
	s = &Selection{c: c, scope: scope, query: q}
	if s.scope.Domain, err = c.Sites.Named(scope.Domain); err != nil {
		return nil, err
	}
	if s.from, err = link.Millis("createdFrom", q.CreatedFrom); err != nil {
		return nil, err
	}
	if s.to, err = link.Millis("createdTo", q.CreatedTo); err != nil {
		return nil, err
	}
	if s.before, err = ParseCursor(q.Cursor); err != nil {
		return nil, err
	}
	if s.before.IsZero() && s.to != 0 {
		s.before = store.Position{Time: s.to}
	}
	for _, tag := range append(slices.Clone(q.Tags), q.Tag) {
		if tag = strings.TrimSpace(tag); tag != "" {
			s.tags = append(s.tags, codes.Fold(tag))
		}
	}
	if len(s.tags) > maxConditions {
		return nil, model.Invalid("tag", "is given %d times, and the limit is %d", len(s.tags), maxConditions)
	}
	return s, s.readSearch(ctx, strings.TrimSpace(q.Search))
}

// readSearch looks up what can be found at once: a code, a short URL or a domain.
func (s *Selection) readSearch(ctx context.Context, text string) (err error) {
	if text == "" {
		return nil
	}
	if !s.scope.HasDomain {
		if domain, _ := s.c.Sites.Named(text); domain != "" && s.c.Sites.Site(domain).Host != "" {
			s.scope.Domain = domain
			s.scope.HasDomain = true
			return nil
		}
	}
	if s.words, err = newSearch(text); err != nil {
		return err
	}
	l, err := s.c.Find(ctx, text, &s.scope)
	if errors.Is(err, model.ErrNotFound) || errors.Is(err, model.ErrUnreadable) {
		return nil
	}
	if err == nil && s.meets(l) {
		s.Exact = l
		_, isCode := codes.WellFormed(text)
		s.onlyExact = !isCode || s.c.startsWithOwnHost(text)
	}
	return err
}

// Narrowed reports whether anything but the owner narrows the selection.
func (s *Selection) Narrowed() bool {
	return s.scope.HasDomain || len(s.tags) > 0 || s.query.ExternalID != "" || s.query.State != "" ||
		s.from != 0 || s.to != 0 || len(s.words) > 0
}

// Has reports whether a link is selected.
func (s *Selection) Has(l *Stored) bool {
	if s.Exact != nil && l.ID == s.Exact.ID {
		return s.meets(l)
	}
	return !s.onlyExact && s.meets(l) && (len(s.words) == 0 || s.words.finds(&l.Link))
}

// meets checks every condition but the search.
func (s *Selection) meets(l *Stored) bool {
	switch {
	case !s.c.Exists(l), !s.scope.Reaches(&l.Link):
		return false
	case s.scope.HasDomain && l.Domain != s.scope.Domain && (l.Domain != "" || s.scope.Domain != s.c.Sites.Home()):
		return false
	case s.query.ExternalID != "" && l.ExternalID != s.query.ExternalID:
		return false
	case l.CreatedAt < s.from, s.to != 0 && l.CreatedAt >= s.to:
		return false
	case s.query.State != "" && l.State(s.c.Store.Millis()) != s.query.State:
		return false
	}
	for _, tag := range s.tags {
		if !link.HasTag(l.Tags, tag) {
			return false
		}
	}
	return true
}

// Batch is some selected links, newest first. It may have none.
type Batch struct {
	Links []*Stored
	// Unreadable names the records that were passed over.
	Unreadable []string
	// Next is the cursor after the batch, or empty at the end of the selection.
	Next string
}

func (b *Batch) passOver(key string) { b.Unreadable = append(b.Unreadable, key) }

// Cursor returns the cursor that the selection starts from.
func (s *Selection) Cursor() string { return s.query.Cursor }

// CursorAfter returns the cursor that goes on after a link of the selection.
func (s *Selection) CursorAfter(l *Stored) string {
	if l == s.Exact {
		return cmp.Or(s.before, top).String()
	}
	return l.Record.Position.String()
}

// source is a list that holds every selected link, among others.
type source struct {
	query store.Query
	// term is empty for a list of the links themselves.
	term term
	page []store.Record
}

func (src *source) offset() int64 {
	if src.term == "" {
		return 0
	}
	return src.term.offset()
}

// read fetches the next page, and returns the position of the link that it ends
// on, or zero if the list ends there.
func (src *source) read(ctx context.Context, st *records.Store, before store.Position, size int) (reached store.Position, err error) {
	q := src.query
	q.Before = shifted(before, src.offset())
	q.Limit = size
	if src.page, err = st.List(ctx, q); len(src.page) == size {
		reached = shifted(src.page[size-1].Position, -src.offset())
	}
	return reached, err
}

func (s *Selection) sources() (sources []source) {
	var terms []term
	// Until the older links are indexed, only the list of links has them all.
	if s.c.Facts.Get().Indexed {
		if s.query.ExternalID != "" {
			terms = append(terms, s.c.externalTerm(s.query.ExternalID))
		}
		if t, indexed := s.c.stateTerm(s.query.State); indexed {
			terms = append(terms, t)
		}
		for _, tag := range s.tags {
			terms = append(terms, s.c.tagTerm(tag))
		}
		if s.scope.HasDomain && s.scope.Domain != s.c.Sites.Home() {
			terms = append(terms, s.c.domainTerm(s.scope.Domain))
		}
	}
	for _, t := range terms {
		sources = append(sources, source{query: store.Query{List: entryKind.List, Owner: string(t)}, term: t})
	}
	if s.scope.HasOwner {
		return append(sources, source{query: store.Query{List: List, Owner: ownerTerm(s.scope.Owner)}})
	}
	if sources == nil {
		return []source{{query: store.Query{List: List}}}
	}
	return sources
}

// sparsest reads a page of each source, and returns the one that got furthest.
func (s *Selection) sparsest(ctx context.Context, sources []source, before store.Position, size int) (best *source, reached store.Position, err error) {
	for i := range sources {
		at, err := sources[i].read(ctx, s.c.Store, before, size)
		if err != nil {
			return nil, at, err
		}
		if best == nil || at.Compare(reached) < 0 {
			best, reached = &sources[i], at
		}
		if at.IsZero() {
			break
		}
	}
	return best, reached, nil
}

// Batches walks the selection to its end, or to an error. The first batch comes
// from looking at so many links, and later ones from ever more.
func (s *Selection) Batches(ctx context.Context, size int) iter.Seq2[Batch, error] {
	return func(yield func(Batch, error) bool) {
		sources, before := s.sources(), s.before
		for n := 0; !s.onlyExact; n++ {
			// Which list is sparsest changes with age, so they are compared now and then.
			if n%16 == 1 {
				sources = s.sources()
			}
			size = min(size, store.MaxPage)
			best, reached, err := s.sparsest(ctx, sources, before, size)
			var batch Batch
			if err == nil {
				err = s.fill(ctx, best, &batch)
			}
			if !reached.IsZero() && reached.Time >= s.from {
				batch.Next = reached.String()
			}
			if !yield(batch, err) || err != nil || batch.Next == "" {
				return
			}
			sources = []source{*best}
			before = reached
			size *= 4
		}
	}
}

func (s *Selection) fill(ctx context.Context, src *source, batch *Batch) error {
	keep := func(l *Stored) bool { return s.Has(l) && (s.Exact == nil || l.ID != s.Exact.ID) }
	if src.term != "" {
		return s.c.follow(ctx, src.page, keep, batch)
	}
	var l Stored
	for _, record := range src.page {
		l.Record = record
		if l.UnmarshalBinary(record.Doc) != nil {
			batch.passOver(record.Key)
		} else if keep(&l) {
			batch.Links = append(batch.Links, new(l))
		}
	}
	return nil
}

// All is Batches with the exact match in front, for those who want every link.
func (s *Selection) All(ctx context.Context, size int) iter.Seq2[Batch, error] {
	return func(yield func(Batch, error) bool) {
		if s.Exact != nil && s.query.Cursor == "" {
			batch := Batch{Links: []*Stored{s.Exact}}
			if !s.onlyExact {
				batch.Next = s.CursorAfter(s.Exact)
			}
			if !yield(batch, nil) {
				return
			}
		}
		s.Batches(ctx, size)(yield)
	}
}

// Ahead is All for a long walk, which reads each batch while the one before it is in use.
func (s *Selection) Ahead(ctx context.Context) iter.Seq2[Batch, error] {
	return tasks.Ahead(s.All(ctx, store.MaxPage/4))
}
