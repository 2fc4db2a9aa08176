// Package httpadapter serves a shortener over HTTP: redirects for visitors, and
// a JSON API under /api.
//
//	h, err := httpadapter.New(s, httpadapter.WithAuth(httpadapter.BearerKeys(keys)))
//	mux.Handle("/s/", h)
//
// The handler serves the path of the shortener's base URL, so mount it there,
// with or without [http.StripPrefix]. [Handler.Redirects] and [Handler.API] are
// its two halves, for different listeners or different instances.
//
// The API is closed until [WithAuth] says who a caller is, or [WithPublic] lets
// strangers in. It describes itself at /api/openapi.json.
package httpadapter

import (
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/shortkit/shortkit/internal/api"
	"github.com/shortkit/shortkit/internal/parts"
	"github.com/shortkit/shortkit/internal/problem"
	"github.com/shortkit/shortkit/ratelimit"
	"github.com/shortkit/shortkit/shortener"
)

// Handler is an [http.Handler] for redirects and the API together. It has no
// goroutines, and needs no closing.
type Handler struct {
	config
	s *shortener.Shortener
	p *parts.Parts
	// basePath is unescaped, and escapedBase is not. Neither has a final slash.
	basePath, escapedBase string

	api            http.Handler
	patterns       []string
	openAPI        []byte
	authenticators []Authenticator

	inFlight, scans, bodies, responses *budget
	draining                           atomic.Bool
}

// New returns a handler for s.
func New(s *shortener.Shortener, options ...Option) (*Handler, error) {
	if s == nil {
		return nil, errors.New("httpadapter: the shortener cannot be nil")
	}
	h := &Handler{s: s, p: parts.Of(s), config: config{apiLimit: ratelimit.PerMinute(600), maxInFlight: 1024}}
	WithPublicAllowance(1000, 100_000)(&h.config)
	for _, option := range options {
		option(&h.config)
	}
	if h.maxInFlight < 1 {
		return nil, fmt.Errorf("httpadapter: the most requests in flight must be at least 1, not %d", h.maxInFlight)
	}
	if h.countryHeader != "" && len(h.proxies) == 0 {
		return nil, errors.New("httpadapter: a country header is only believed from trusted proxies, and there are none")
	}
	base, err := url.Parse(s.BaseURL())
	if err != nil {
		return nil, fmt.Errorf("httpadapter: %w", err)
	}
	h.basePath = base.Path
	h.escapedBase = base.EscapedPath()
	h.openAPI = describeAPI(s.BaseURL())
	h.inFlight = newBudget(h.maxInFlight, h.maxInFlight-h.maxInFlight/4)
	h.scans = newBudget(maxScans, scansPerOwner)
	h.bodies = newBudget(heldBytes, heldBytes/2)
	h.responses = newBudget(heldBytes, heldBytes/2)
	for _, extension := range h.extensions {
		if extension.Authenticate != nil {
			h.authenticators = append(h.authenticators, extension.Authenticate)
		}
	}
	if h.auth != nil {
		h.authenticators = append(h.authenticators, h.auth)
	}
	if h.api, err = h.guardOrigins(h.mux(), base); err != nil {
		return nil, fmt.Errorf("httpadapter: %w", err)
	}
	return h, nil
}

// ServeHTTP serves redirects, the API and the web page, if there is one.
func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) { h.serve(w, r, true, true) }

// Redirects returns the half that visitors use, with /healthz and /readyz.
func (h *Handler) Redirects() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { h.serve(w, r, true, false) })
}

// API returns the other half: the API and the web page, with /healthz and /readyz.
func (h *Handler) API() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { h.serve(w, r, false, true) })
}

func (h *Handler) serve(w http.ResponseWriter, r *http.Request, visitors, managers bool) {
	x := &stdExchange{w, r}
	path, ok := h.localPath(r)
	if ok && managers {
		if route := h.foreignRoute(r, path); route != nil {
			start := h.startTimer()
			h.endKeepAlive(x)
			h.stopTimer(start, route.Method+" "+route.Path, h.serveForeign(w, r, route))
			return
		}
		if h.manages(path) && (len(path) > 1 || !visitors || !h.rootLeadsAway(r)) {
			h.serveManagement(x, path)
			return
		}
	}
	ctx, cancel := workContext(r, false)
	defer cancel()
	h.serveVisitor(ctx, x, path, ok && (visitors || isHealthCheck(path)))
}

// IsVisit reports whether a GET of a request target, such as "/abc?x=1", is surely
// one for [Handler.ServeVisitor], and not for the API or the page.
func (h *Handler) IsVisit(target string) bool {
	path, query, _ := strings.Cut(target, "?")
	path, err := url.PathUnescape(path)
	local, ok := h.belowBase(path)
	if err != nil || !ok || h.manages(local) {
		return false
	}
	hasForeign := slices.ContainsFunc(h.extensions, func(e Extension) bool { return e.Foreign != nil })
	return !hasForeign || h.foreignRoute(&http.Request{Method: http.MethodGet, URL: &url.URL{Path: path, RawQuery: query}}, local) == nil
}

// IsCreate reports whether a request target is surely that of POST /api/shorten,
// with no parameters. Its answer is small, and is never a stream.
func (h *Handler) IsCreate(target string) bool {
	local, ok := strings.CutPrefix(target, h.escapedBase)
	return ok && local == createPath
}

func (h *Handler) foreignRoute(r *http.Request, path string) *api.ForeignRoute {
	for i := range h.extensions {
		if find := h.extensions[i].Foreign; find != nil {
			if route := find(r, path); route != nil {
				return route
			}
		}
	}
	return nil
}

func (h *Handler) rootLeadsAway(r *http.Request) bool {
	domain, err := h.p.Sites.OfHost(r.Context(), r.Host)
	return err == nil && h.p.Sites.Site(domain).RootURL != ""
}

// Logger returns the shortener's logger, for shells to share.
func (h *Handler) Logger() *slog.Logger { return h.s.Logger() }

// Drain makes /readyz fail, so that a load balancer stops sending requests.
// Those that still come are served, and told to close their connections.
func (h *Handler) Drain() { h.draining.Store(true) }

// endKeepAlive lets a draining server's clients leave between requests, where
// closing their connections might cut one off.
func (h *Handler) endKeepAlive(x Exchange) {
	if h.draining.Load() {
		x.SetHeader("Connection", "close")
	}
}

// localPath returns the part of a request's path below the base path.
func (h *Handler) localPath(r *http.Request) (path string, ok bool) {
	if h.basePath != "" && strings.HasPrefix(r.RequestURI, h.escapedBase+r.URL.EscapedPath()) {
		// A mux has stripped the base path already.
		return r.URL.Path, r.URL.Path == "" || r.URL.Path[0] == '/'
	}
	return h.belowBase(r.URL.Path)
}

func (h *Handler) belowBase(path string) (rest string, ok bool) {
	rest, ok = strings.CutPrefix(path, h.basePath)
	// A QR code is smaller in upper case, base path and all.
	if n := len(h.basePath); !ok && len(path) >= n && h.p.Facts.Get().CaseInsensitive {
		rest, ok = path[n:], strings.EqualFold(path[:n], h.basePath)
	}
	return rest, ok && (rest == "" || rest[0] == '/')
}

// PagePath is an address of the web page, below the base URL, that no code can have.
const PagePath = "/~app"

func (h *Handler) manages(path string) bool {
	return strings.HasPrefix(path, "/api/") || h.page != nil && (len(path) <= 1 || path == PagePath || strings.HasPrefix(path, "/assets/"))
}

func (h *Handler) serveManagement(x *stdExchange, path string) {
	h.endKeepAlive(x)
	w, r := x.w, x.r
	if path == "" {
		// The page's relative addresses need the slash.
		http.Redirect(w, r, h.escapedBase+"/", http.StatusFound)
		return
	}
	if path == PagePath {
		path = "/"
	}
	if path != r.URL.Path {
		local, u := *r, *r.URL
		u.Path, u.RawPath, local.URL = path, strings.TrimPrefix(u.RawPath, h.escapedBase), &u
		r = &local
	}
	switch {
	case !strings.HasPrefix(path, "/api/"):
		h.page.ServeHTTP(w, r)
	case strings.Contains(r.URL.EscapedPath(), "//") || strings.Contains(path, "/."):
		// A mux would redirect these to a clean path, outside the base path.
		h.refuse(w, errNoRoute)
	default:
		h.api.ServeHTTP(w, r)
	}
}

// describe logs an error that is the server's fault, and returns what to tell the client.
func (h *Handler) describe(err error) *problem.Problem {
	p := problem.Of(err)
	if p.Status == http.StatusInternalServerError {
		h.s.Logger().Error("request failed", "error", err)
	}
	return p
}
