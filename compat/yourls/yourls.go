// Package yourls serves YOURLS's API at /yourls-api.php, for its existing clients.
// It only translates: a "signature" is a shortkit API key, with its role and limits.
//
//	h, err := httpadapter.New(s, httpadapter.WithAuth(keys), httpadapter.WithExtension(yourls.New(s)))
//
// Timed signatures and passwords are refused, since both need a secret in the clear.
package yourls

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/shortkit/shortkit/analytics"
	"github.com/shortkit/shortkit/compat/internal/lookup"
	"github.com/shortkit/shortkit/httpadapter"
	"github.com/shortkit/shortkit/internal/api"
	"github.com/shortkit/shortkit/internal/problem"
	"github.com/shortkit/shortkit/shortener"
)

const (
	path = "/yourls-api.php"
	// version is that of the YOURLS whose API this is.
	version = "1.10.4"
	maxBody = 64 << 10
)

type server struct{ s *shortener.Shortener }

// New returns the route, for httpadapter.WithExtension.
func New(s *shortener.Shortener) httpadapter.Extension {
	sv := server{s}
	route := api.ForeignRoute{
		Route:  api.Route{Method: "ANY", Path: path, Needs: api.SignedIn, AnyParams: true, MaxBody: maxBody, Scans: true, Serve: sv.serve},
		Bearer: signatureOf, Fail: failure,
	}
	preflight := route
	preflight.Route = api.Route{Method: http.MethodOptions, Path: path, AnyParams: true, Serve: func(c *api.Call) (int, any, error) {
		c.Writer.Header().Set("Access-Control-Allow-Origin", "*")
		c.Writer.Header().Set("Access-Control-Allow-Headers", "Content-Type, X-Requested-With")
		return http.StatusNoContent, nil, nil
	}}
	return httpadapter.Extension{Foreign: func(r *http.Request, at string) *api.ForeignRoute {
		switch {
		case at != path, isVisit(r):
			return nil
		case r.Method == http.MethodOptions:
			return &preflight
		}
		return &route
	}}
}

// isVisit tells a client from the visitor of a link that has the API's path for its code.
func isVisit(r *http.Request) bool {
	query := r.URL.Query()
	return (r.Method == http.MethodGet || r.Method == http.MethodHead) && !query.Has("action") && !query.Has("signature")
}

// paramsOf reads the query, and a form in either encoding.
func paramsOf(c *api.Call) url.Values {
	r := c.Request.Clone(c.Request.Context())
	r.Body = io.NopCloser(bytes.NewReader(c.Body))
	_ = r.ParseMultipartForm(maxBody) // a body that is no form has no parameters
	return r.Form
}

func signatureOf(c *api.Call) string {
	if params := paramsOf(c); !params.Has("timestamp") {
		return params.Get("signature")
	}
	return ""
}

func failure(c *api.Call, _ error, p *problem.Problem) (int, api.File) {
	params := paramsOf(c)
	status, message := p.Status, p.Detail
	if status == http.StatusUnauthorized {
		status, message = http.StatusForbidden, "Please log in"
		if params.Has("username") || params.Has("password") {
			message = "Invalid username or password"
		}
	}
	fields := object{{"message", message}, {"errorCode", strconv.Itoa(status)}}
	if p.Status == http.StatusUnauthorized && callbackOf(params) == "" {
		fields = append(fields, field{"callback", ""})
	}
	return answer{status, message, fields}.encode(c, params)
}

func (sv server) serve(c *api.Call) (int, any, error) {
	params := paramsOf(c)
	action, known := map[string]struct {
		needs api.Rights
		serve func(*api.Call, url.Values) (answer, error)
	}{
		"shorturl": {api.Create, sv.shorten}, "expand": {api.Read, sv.expand}, "url-stats": {api.Read, sv.linkStats},
		"stats": {api.Read, sv.stats}, "db-stats": {api.Read, sv.dbStats}, "version": {api.SignedIn, sv.version},
	}[params.Get("action")]
	if !known {
		return 0, nil, problem.New(http.StatusBadRequest, `Unknown or missing "action" parameter`)
	}
	if !c.Rights.Has(action.needs) {
		return 0, nil, api.Forbidden("Your key's role does not allow this action")
	}
	a, err := action.serve(c, params)
	if err != nil {
		return 0, nil, err
	}
	status, file := a.encode(c, params)
	return status, file, nil
}

func scope(c *api.Call) shortener.Scope {
	if c.Admin() {
		return shortener.Scope{}
	}
	return shortener.Owner(c.Owner)
}

func dateOf(l *shortener.Link) string { return l.CreatedAt.Format(time.DateTime) }

func failed(code, message string, more ...field) answer {
	return answer{http.StatusBadRequest, message, append(object{
		{"status", "fail"}, {"code", code}, {"message", message}, {"errorCode", "400"}, {"statusCode", "400"},
	}, more...)}
}

func described(l *shortener.Link, more ...field) object {
	return object{
		{"url", append(object{{"keyword", l.Code}, {"url", l.LongURL}, {"title", l.Title}, {"date", dateOf(l)}, {"ip", ""}}, more...)},
		{"title", l.Title}, {"shorturl", l.ShortURL},
	}
}

// isPlain keeps a client from being handed a link that ends, or that may lead elsewhere.
func isPlain(l *shortener.Link) bool {
	return l.MaxVisits == 0 && l.ExpiresAt.IsZero() && l.StartsAt.IsZero() && len(l.Rules) == 0
}

// shorten keeps YOURLS's defaults: one link to a URL, which never expires.
func (sv server) shorten(c *api.Call, params url.Values) (answer, error) {
	existing, err := lookup.Existing(c, sv.s, params.Get("url"), "", isPlain)
	if err != nil {
		return answer{}, err
	}
	if existing != nil {
		a := failed("error:url", existing.LongURL+" already exists in database", described(existing, field{"clicks", existing.Clicks})...)
		a.simple = existing.ShortURL
		return a, nil
	}
	result, err := sv.s.Create(c.Ctx, shortener.Request{
		LongURL: params.Get("url"), Alias: strings.TrimSpace(params.Get("keyword")), Title: params.Get("title"), TTL: shortener.Never, Owner: c.Owner,
	})
	wrong, _ := errors.AsType[*shortener.FieldError](err)
	switch {
	case errors.Is(err, shortener.ErrAliasTaken), wrong != nil && wrong.Field == "alias":
		return failed("error:keyword", err.Error()), nil
	case wrong != nil && strings.Contains(wrong.Error(), "loop"):
		return failed("error:noloop", err.Error()), nil
	case wrong != nil && wrong.Field == "longURL":
		return failed("error:nourl", err.Error()), nil
	case err != nil:
		return answer{}, err
	}
	l := &result.Link
	return answer{http.StatusOK, l.ShortURL, append(object{
		{"status", "success"}, {"code", ""}, {"message", l.LongURL + " added to database"}, {"errorCode", ""}, {"statusCode", "200"},
	}, described(l)...)}, nil
}

const (
	notFound = "Error: short URL not found"
	// needsFormat is all that the simple format can say of statistics.
	needsFormat = "Need either XML or JSON format for stats"
)

func success(simple string, fields ...field) answer {
	return answer{http.StatusOK, simple, append(fields, field{"statusCode", "200"}, field{"message", "success"})}
}

func (sv server) expand(c *api.Call, params url.Values) (answer, error) {
	l, err := sv.s.Get(c.Ctx, params.Get("shorturl"), scope(c))
	if errors.Is(err, shortener.ErrNotFound) {
		return answer{http.StatusNotFound, "not found", object{{"keyword", params.Get("shorturl")}, {"message", notFound}, {"errorCode", "404"}}}, nil
	}
	return success(l.LongURL, field{"keyword", l.Code}, field{"shorturl", l.ShortURL}, field{"longurl", l.LongURL}, field{"title", l.Title}), err
}

func row(l *shortener.Link) object {
	return object{{"shorturl", l.ShortURL}, {"url", l.LongURL}, {"title", l.Title}, {"timestamp", dateOf(l)}, {"ip", ""}, {"clicks", l.Clicks}}
}

func (sv server) linkStats(c *api.Call, params url.Values) (answer, error) {
	l, err := sv.s.Get(c.Ctx, params.Get("shorturl"), scope(c))
	if errors.Is(err, shortener.ErrNotFound) {
		return answer{http.StatusNotFound, needsFormat, object{{"statusCode", "404"}, {"message", notFound}}}, nil
	}
	if err != nil {
		return answer{}, err
	}
	stats, err := sv.s.Stats(c.Ctx, l.Code, analytics.Range{}, shortener.Domain(l.Domain))
	l.Clicks = stats.Clicks
	return success(needsFormat, field{"link", row(&l)}), err
}

// topLinks is how many of the most clicked links a summary is asked for.
const topLinks = 1000

func (sv server) summary(c *api.Call) (shortener.Summary, error) {
	return sv.s.Summarize(c.Ctx, shortener.Query{}, analytics.Range{}, topLinks, scope(c))
}

func totalsOf(summary *shortener.Summary) object {
	return object{{"total_links", summary.Links}, {"total_clicks", summary.Clicks}}
}

func (sv server) dbStats(c *api.Call, _ url.Values) (answer, error) {
	summary, err := sv.summary(c)
	return success(needsFormat, field{"db-stats", totalsOf(&summary)}), err
}

// linksOf reads the links that a summary names, but for any that have since gone.
func (sv server) linksOf(c *api.Call, top []shortener.TopLink) (links []shortener.Link, err error) {
	for _, named := range top {
		l, err := sv.s.Get(c.Ctx, named.Code, scope(c), shortener.Domain(named.Domain))
		if err == nil {
			links = append(links, l)
		} else if !errors.Is(err, shortener.ErrNotFound) {
			return nil, err
		}
	}
	return links, nil
}

func orderOf(filter string) func(a, b shortener.Link) int {
	switch filter {
	case "last":
		return nil
	case "bottom":
		return func(a, b shortener.Link) int { return cmp.Compare(a.Clicks, b.Clicks) }
	case "rand", "random":
		salt := rand.Uint64() | 1
		rank := func(l *shortener.Link) uint64 { return xxhash.Sum64String(l.ShortURL) * salt }
		return func(a, b shortener.Link) int { return cmp.Compare(rank(&a), rank(&b)) }
	}
	return func(a, b shortener.Link) int { return cmp.Compare(b.Clicks, a.Clicks) }
}

func (sv server) stats(c *api.Call, params url.Values) (answer, error) {
	summary, err := sv.summary(c)
	totals, count := totalsOf(&summary), int(summary.Links)
	// As in PHP, what is not a number is 0.
	limit, _ := strconv.Atoi(params.Get("limit"))
	start, _ := strconv.Atoi(params.Get("start"))
	if err != nil || limit <= 0 {
		return success(needsFormat, field{"stats", totals}), err
	}
	// A huge limit is how clients ask for everything.
	if count <= lookup.MaxWindow {
		start = min(max(start, 0), lookup.MaxWindow)
		limit = min(limit, lookup.MaxWindow-start)
	}
	filter := params.Get("filter")
	list := lookup.List{
		Links: sv.s.Links(c.Ctx, shortener.Query{}, scope(c)), Order: orderOf(filter), Skip: max(start, 0), Take: limit,
		Count: func() (int, error) { return count, nil },
	}
	var links []shortener.Link
	if (filter == "top" || filter == "") && list.Skip <= len(summary.Top)-limit {
		links, err = sv.linksOf(c, summary.Top[list.Skip:][:limit])
	} else {
		links, _, err = list.Window()
	}
	var rows object
	for i := range links {
		rows = append(rows, field{"link_" + strconv.Itoa(i+1), row(&links[i])})
	}
	return success(needsFormat, field{"links", rows}, field{"stats", totals}), err
}

func (server) version(_ *api.Call, params url.Values) (answer, error) {
	a := answer{http.StatusOK, version, object{{"version", version}}}
	if params.Get("db") == "1" {
		a.fields = append(a.fields, field{"db_version", int64(507)})
	}
	return a, nil
}
