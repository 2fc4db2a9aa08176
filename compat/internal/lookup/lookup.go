// Package lookup asks a shortener what other products' APIs ask of their databases.
package lookup

import (
	"errors"
	"iter"
	"slices"

	"github.com/shortkit/shortkit/internal/api"
	"github.com/shortkit/shortkit/internal/longurl"
	"github.com/shortkit/shortkit/model"
	"github.com/shortkit/shortkit/shortener"
)

// MaxWindow is how far into an ordered list a page may end, which bounds memory.
const MaxWindow = 20_000

// Existing returns the newest live link of the caller's to a URL that passes
// same, or nil. It searches for up to a second, and only if the caller may read.
func Existing(c *api.Call, s *shortener.Shortener, longURL, domain string, same func(*shortener.Link) bool) (*shortener.Link, error) {
	u, invalid := longurl.ParsePasted(longURL)
	if invalid != nil || !c.Rights.Has(api.Read) {
		return nil, nil //nolint:nilerr // making the link will say what is wrong
	}
	q := shortener.Query{Search: u.Href, State: shortener.StateLive, Limit: 1000}
	page, err := s.For(c.Owner).List(c.Ctx, q, shortener.Domain(domain))
	for i := range page.Links {
		if l := &page.Links[i]; l.LongURL == u.Href && !l.Locked && same(l) {
			return l, nil
		}
	}
	return nil, err
}

// List is a list of links, and the part of it that is wanted.
type List struct {
	// Links are newest first.
	Links iter.Seq2[shortener.Link, error]
	// Keep, unless nil, says which of them are in the list.
	Keep func(*shortener.Link) bool
	// Order is nil for newest first.
	Order func(a, b shortener.Link) int
	// Count, unless nil, returns about how long the list is, and spares reading a
	// long one to its end.
	Count      func() (int, error)
	Skip, Take int
}

// countedAhead is how far past a window links are counted one by one. So the
// total is exact near the end, and a client that goes by it misses no page.
const countedAhead = 1000

// Window returns the part that is wanted, and how many links there are in all.
func (list *List) Window() (window []shortener.Link, total int, err error) {
	if list.Skip < 0 || list.Take > MaxWindow || list.Order != nil && list.Skip > MaxWindow-list.Take {
		return nil, 0, model.Invalid("page", "reaches past the first %d links in this order: narrow the list", MaxWindow)
	}
	trim := func() {
		slices.SortStableFunc(window, list.Order)
		window = window[:min(len(window), list.Skip+list.Take)]
	}
	for l, err := range list.Links {
		if errors.Is(err, shortener.ErrUnreadable) {
			break
		}
		if err != nil {
			return nil, 0, err
		}
		if list.Keep != nil && !list.Keep(&l) {
			continue
		}
		if list.Order != nil || total >= list.Skip && total-list.Skip < list.Take {
			window = append(window, l)
		}
		total++
		if list.Order == nil && list.Count != nil && total-list.Skip > list.Take+countedAhead {
			counted, err := list.Count()
			return window, max(counted, total), err
		}
		if list.Order != nil && len(window) > 2*(list.Skip+list.Take) {
			trim()
		}
	}
	if list.Order != nil {
		trim()
		window = window[min(len(window), list.Skip):]
	}
	return window, total, nil
}
