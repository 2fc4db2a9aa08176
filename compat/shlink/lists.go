package shlink

import (
	"cmp"
	"maps"
	"math"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/shortkit/shortkit/analytics"
	"github.com/shortkit/shortkit/compat/internal/lookup"
	"github.com/shortkit/shortkit/internal/api"
	"github.com/shortkit/shortkit/internal/codes"
	"github.com/shortkit/shortkit/internal/parts"
	"github.com/shortkit/shortkit/internal/period"
	"github.com/shortkit/shortkit/internal/shlinkapi"
	"github.com/shortkit/shortkit/model"
	"github.com/shortkit/shortkit/shortener"
)

// paging is the part of a list that is asked for.
type paging struct {
	page, size int
	// all says that no size was set.
	all bool
}

func pagingOf(c *api.Call, defaultSize int) (p paging, err error) {
	if p.page, err = c.Int("page"); err != nil {
		return p, err
	}
	if p.size, err = c.Int("itemsPerPage"); err != nil {
		return p, err
	}
	if !c.Query.Has("itemsPerPage") {
		p.size = defaultSize
	}
	if p.size > maxPage || p.page > math.MaxInt32 {
		return p, model.Invalid("itemsPerPage", "can be at most %d", maxPage)
	}
	p.page = max(p.page, 1)
	if p.all = p.size < 1; p.all {
		p.size = lookup.MaxWindow
	}
	return p, nil
}

func (p paging) skip() int { return (p.page - 1) * p.size }

func pageOf[T any](p paging, data []T, total int) (page shlinkapi.Page[T]) {
	if p.all && total <= p.size {
		p.size = max(total, 1)
	}
	page.Data = append([]T{}, data...)
	page.Pagination.CurrentPage = p.page
	page.Pagination.PagesCount = max(1, (total+p.size-1)/p.size)
	page.Pagination.ItemsPerPage = p.size
	page.Pagination.ItemsInCurrentPage = len(data)
	page.Pagination.TotalItems = total
	return page
}

// orderOf reads "FIELD-ASC" or "FIELD-DESC". It returns nil for no order.
func orderOf[T any](c *api.Call, fields map[string]func(a, b T) int) (func(a, b T) int, error) {
	if c.Param("orderBy") == "" {
		return nil, nil
	}
	field, direction, _ := strings.Cut(c.Param("orderBy"), "-")
	ascending := fields[field]
	switch {
	case ascending != nil && (direction == "ASC" || direction == ""):
		return ascending, nil
	case ascending != nil && direction == "DESC":
		return func(a, b T) int { return ascending(b, a) }, nil
	}
	return nil, model.Invalid("orderBy", "must be one of %q, with -ASC or -DESC", slices.Sorted(maps.Keys(fields)))
}

func byClicks(a, b shortener.Link) int { return cmp.Compare(a.Clicks, b.Clicks) }

var linkOrders = map[string]func(a, b shortener.Link) int{
	"longUrl":     func(a, b shortener.Link) int { return strings.Compare(a.LongURL, b.LongURL) },
	"shortCode":   func(a, b shortener.Link) int { return strings.Compare(a.Code, b.Code) },
	"title":       func(a, b shortener.Link) int { return strings.Compare(a.Title, b.Title) },
	"dateCreated": func(a, b shortener.Link) int { return a.CreatedAt.Compare(b.CreatedAt) },
	"visits":      byClicks, "nonBotVisits": byClicks,
}

// tagFilter is met by a link with any, or all, of some tags.
type tagFilter struct {
	// typed are the tags as they were sent, and tags as Shlink spells them.
	typed, tags []string
	all         bool
}

func tagFilterOf(c *api.Call, name string) (tagFilter, error) {
	mode := cmp.Or(c.Param(name+"Mode"), "any")
	if mode != "any" && mode != "all" {
		return tagFilter{}, model.Invalid(name+"Mode", "must be any or all")
	}
	typed := c.Query[name+"[]"]
	return tagFilter{typed: typed, tags: cleanTags(typed), all: mode == "all"}, nil
}

func (f tagFilter) meets(l *shortener.Link) bool {
	if f.tags == nil {
		return false
	}
	own := cleanTags(l.Tags)
	has := func(tag string) bool { return slices.Contains(own, tag) }
	if f.all {
		return !slices.ContainsFunc(f.tags, func(tag string) bool { return !has(tag) })
	}
	return slices.ContainsFunc(f.tags, has)
}

// maxSpellings is the most tags that are looked up to spare a scan.
const maxSpellings = 64

// spellingsOf returns the tags that Shlink takes for one, since it writes a space as
// a hyphen. It stops once it has more than maxSpellings.
func spellingsOf(tag string) []string {
	spellings := []string{tag}
	for i := 0; i < len(tag) && len(spellings) <= maxSpellings; i++ {
		if tag[i] == '-' {
			for _, s := range spellings {
				spellings = append(spellings, s[:i]+" "+s[i+1:])
			}
		}
	}
	return spellings
}

// spellings returns tags of ours, of which every link that meets the filter has one.
// It returns none if they would be too many.
func (f tagFilter) spellings() (spellings []string) {
	for _, typed := range f.typed {
		for _, tag := range cleanTags([]string{typed}) {
			for _, spelling := range append(spellingsOf(tag), strings.TrimSpace(typed)) {
				spellings = append(spellings, codes.Fold(spelling))
			}
		}
		if len(spellings) > maxSpellings {
			return nil
		}
		if f.all && spellings != nil {
			break
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(spellings)))
}

// indexedTag returns one tag of ours that every link which meets the filter has, or "".
func (sv server) indexedTag(c *api.Call, f tagFilter) (string, error) {
	spellings := f.spellings()
	var used []string
	for _, tag := range spellings {
		page, err := sv.s.List(c.Ctx, shortener.Query{Tag: tag, Limit: 1}, scope(c)...)
		if err != nil {
			return "", err
		}
		if len(page.Links) > 0 || page.Next != "" {
			used = append(used, tag)
		}
	}
	switch {
	case len(used) == 1:
		return used[0], nil
	case len(used) == 0 && len(spellings) > 0:
		// No link meets the filter, which any of them shows at once.
		return spellings[0], nil
	}
	return "", nil
}

func (sv server) list(c *api.Call, _ string) (any, error) {
	p, err1 := pagingOf(c, 10)
	order, err2 := orderOf(c, linkOrders)
	included, err3 := tagFilterOf(c, "tags")
	excluded, err4 := tagFilterOf(c, "excludeTags")
	from, err5 := period.Start("startDate", c.Param("startDate"), time.UTC)
	to, err6 := period.End("endDate", c.Param("endDate"), time.UTC)
	if err := cmp.Or(err1, err2, err3, err4, err5, err6); err != nil {
		return nil, err
	}
	if c.Query.Has("apiKeyName") {
		return nil, model.Invalid("apiKeyName", "cannot be used: links belong to owners here, not to keys")
	}
	if c.Param("orderBy") == "dateCreated-DESC" {
		order = nil
	}
	q := shortener.Query{Search: c.Param("searchTerm"), CreatedFrom: from}
	if !to.IsZero() {
		q.CreatedTo = to.Add(time.Second) // Shlink includes the end, to the second
	}
	var err error
	if q.Tag, err = sv.indexedTag(c, included); err != nil {
		return nil, err
	}
	list := lookup.List{Links: sv.s.Links(c.Ctx, q, scope(c)...), Order: order, Skip: p.skip(), Take: p.size}
	now := time.Now()
	dropUsedUp, dropExpired := c.Param("excludeMaxVisitsReached") == "true", c.Param("excludePastValidUntil") == "true"
	list.Keep = func(l *shortener.Link) bool {
		usedUp, expired := l.MaxVisits > 0 && l.UsedVisits >= l.MaxVisits, !l.ExpiresAt.IsZero() && l.ExpiresAt.Before(now)
		return (included.tags == nil || included.meets(l)) && !excluded.meets(l) && (!usedUp || !dropUsedUp) && (!expired || !dropExpired)
	}
	// With no condition that is Shlink's alone, the list is a selection of ours.
	if (included.tags == nil || len(included.tags) == 1 && q.Tag != "") && excluded.tags == nil && !dropUsedUp && !dropExpired {
		list.Count = func() (int, error) {
			summary, err := sv.summary(c, q)
			return int(summary.Links), err
		}
	}
	links, total, err := list.Window()
	shown := make([]shlinkapi.Link, len(links))
	for i := 0; i < len(links) && err == nil; i++ {
		shown[i], err = sv.show(c, &links[i], false)
	}
	return shlinkapi.LinkList{ShortURLs: pageOf(p, shown, total)}, err
}

func (sv server) summary(c *api.Call, q shortener.Query) (shortener.Summary, error) {
	return sv.s.Summarize(c.Ctx, q, analytics.Range{}, 1, scope(c)...)
}

func byTagClicks(a, b shortener.TagTotal) int { return cmp.Compare(a.Clicks, b.Clicks) }

var tagOrders = map[string]func(a, b shortener.TagTotal) int{
	"tag":            func(a, b shortener.TagTotal) int { return strings.Compare(a.Tag, b.Tag) },
	"shortUrlsCount": func(a, b shortener.TagTotal) int { return cmp.Compare(a.Links, b.Links) },
	"visits":         byTagClicks, "nonBotVisits": byTagClicks,
}

// tagPage returns the tags that are asked for, each as show has it.
func tagPage[T any](sv server, c *api.Call, show func(shortener.TagTotal) T) (any, error) {
	p, err1 := pagingOf(c, -1)
	order, err2 := orderOf(c, tagOrders)
	if err := cmp.Or(err1, err2); err != nil {
		return nil, err
	}
	summary, err := sv.summary(c, shortener.Query{})
	term := strings.ToLower(c.Param("searchTerm"))
	tags := slices.DeleteFunc(summary.Tags, func(t shortener.TagTotal) bool { return !strings.Contains(strings.ToLower(t.Tag), term) })
	if order != nil {
		slices.SortStableFunc(tags, order)
	}
	var shown []T
	for _, tag := range tags[min(len(tags), p.skip()):min(len(tags), p.skip()+p.size)] {
		shown = append(shown, show(tag))
	}
	return map[string]shlinkapi.Page[T]{"tags": pageOf(p, shown, len(tags))}, err
}

func (sv server) tags(c *api.Call, _ string) (any, error) {
	return tagPage(sv, c, func(t shortener.TagTotal) string { return t.Tag })
}

type tagInfo struct {
	Tag            string            `json:"tag"`
	ShortURLsCount int64             `json:"shortUrlsCount"`
	VisitsSummary  shlinkapi.Summary `json:"visitsSummary"`
}

func (sv server) tagStats(c *api.Call, _ string) (any, error) {
	return tagPage(sv, c, func(t shortener.TagTotal) tagInfo {
		return tagInfo{t.Tag, t.Links, shlinkapi.Summary{Total: t.Clicks, NonBots: t.Clicks}}
	})
}

// retag changes every link of the caller's that has a tag, and returns how many.
func (sv server) retag(c *api.Call, tag string, change shortener.Change, dryRun bool) (int, error) {
	done, err := shortener.Finish(shortener.Bulk{Query: shortener.Query{Tag: tag}, DryRun: dryRun}, func(b shortener.Bulk) (shortener.Progress, error) {
		return sv.s.EditAll(c.Ctx, b, change, scope(c)...)
	})
	if err == nil && len(done.Failed) > 0 && !dryRun {
		err = api.Forbidden("%d links were left as they were, such as %q: %s", len(done.Failed), done.Failed[0].Code, done.Failed[0].Reason)
	}
	return done.Done, err
}

func (sv server) renameTag(c *api.Call, _ string) (any, error) {
	var in struct{ OldName, NewName string }
	if err := decode(c, &in); err != nil {
		return nil, err
	}
	renamed := cleanTags([]string{in.NewName})
	if strings.TrimSpace(in.OldName) == "" || renamed == nil {
		return nil, model.Invalid("oldName", "and newName are required")
	}
	taken, err := sv.retag(c, renamed[0], shortener.Change{}, true)
	if err != nil {
		return nil, err
	}
	if taken > 0 && !strings.EqualFold(in.OldName, renamed[0]) {
		r := refuse(http.StatusConflict, "tag-conflict", "Tag conflict", "A tag with the new name exists")
		r.OldName, r.NewName = in.OldName, in.NewName
		return nil, r
	}
	changed, err := sv.retag(c, in.OldName, shortener.Change{RemoveTags: []string{in.OldName}, AddTags: renamed}, false)
	if err == nil && changed == 0 {
		r := refuse(http.StatusNotFound, "tag-not-found", "Tag not found", "No link has this tag")
		r.Tag = in.OldName
		return nil, r
	}
	return nil, err
}

func (sv server) deleteTags(c *api.Call, _ string) (any, error) {
	for _, tag := range c.Query["tags[]"] {
		if _, err := sv.retag(c, tag, shortener.Change{RemoveTags: []string{tag}}, false); err != nil {
			return nil, err
		}
	}
	return nil, nil
}

// visits has no orphans: visits that meet no link are not counted.
func (sv server) visits(c *api.Call, _ string) (any, error) {
	summary, err := sv.summary(c, shortener.Query{})
	return map[string]map[string]shlinkapi.Summary{"visits": {"nonOrphanVisits": summaryOf(&summary.Stats), "orphanVisits": {}}}, err
}

func redirectsOf(site shortener.Site) shlinkapi.Redirects {
	notFound := shlinkapi.Text(site.NotFoundURL)
	return shlinkapi.Redirects{BaseURL: shlinkapi.Text(site.RootURL), Regular404: notFound, InvalidShortURL: notFound}
}

func (sv server) domains(c *api.Call, _ string) (any, error) {
	sites := parts.Of(sv.s).Sites
	var list shlinkapi.DomainList
	_, host, _ := strings.Cut(strings.TrimSuffix(sites.URL.Href, sites.URL.Path), "://")
	list.Domains.DefaultRedirects = redirectsOf(sites.Site(""))
	list.Domains.Data = []shlinkapi.Domain{{Domain: host, IsDefault: true, Redirects: list.Domains.DefaultRedirects}}
	for _, site := range c.UsableSites(sv.s) {
		list.Domains.Data = append(list.Domains.Data, shlinkapi.Domain{Domain: site.Host, Redirects: redirectsOf(site)})
	}
	return list, nil
}

func (sv server) setRedirects(c *api.Call, _ string) (any, error) {
	var in struct {
		Domain                                                       string
		BaseURLRedirect, Regular404Redirect, InvalidShortURLRedirect clearable[string]
	}
	if err := decode(c, &in); err != nil {
		return nil, err
	}
	sites := parts.Of(sv.s).Sites
	host, err := sites.Named(domainOf(in.Domain))
	if err != nil || in.Domain == "" {
		return nil, cmp.Or(err, model.Invalid("domain", "is required"))
	}
	site := sites.Site(host)
	site.Host = host
	site.RootURL = *cmp.Or(in.BaseURLRedirect.value, &site.RootURL)
	// There is one target here for both kinds of unknown path.
	invalid, regular := in.InvalidShortURLRedirect.value, in.Regular404Redirect.value
	if invalid != nil || regular != nil {
		site.NotFoundURL = cmp.Or(*cmp.Or(invalid, regular), *cmp.Or(regular, invalid))
	}
	site, err = sv.s.PutDomain(c.Ctx, site)
	return redirectsOf(site), err
}
