package httpadapter

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/shortkit/shortkit/internal/api"
	"github.com/shortkit/shortkit/internal/problem"
	"github.com/shortkit/shortkit/internal/strictjson"
)

const (
	createPath    = "/api/shorten"
	maxBatchBytes = 10 << 20
	batchWeight   = 32
)

// routes returns the handler's own endpoints.
func (h *Handler) routes() []api.Route {
	const request = strictjson.MaxRequest
	one := func(more ...string) []string { return append(more, "owner", "domain") }
	many := func(more ...string) []string { return append(more, api.SelectionParams...) }
	return []api.Route{
		{Method: "POST", Path: createPath, Needs: api.Create, Public: true, Params: []string{"owner", "qr"}, MaxBody: request, Serve: h.shorten},
		{Method: "POST", Path: "/api/shorten/batch", Needs: api.Create, Params: []string{"owner"}, MaxBody: maxBatchBytes, Weight: batchWeight, Serve: h.shortenBatch},
		{Method: "GET", Path: "/api/expand", Needs: api.Anyone, Params: []string{"shortURL", "domain"}, Serve: h.expand},

		{Method: "GET", Path: "/api/links/{code}", Needs: api.Read, Params: one(), Serve: h.get},
		{Method: "PATCH", Path: "/api/links/{code}", Needs: api.Edit, Params: one(), MaxBody: request, Serve: h.edit},
		{Method: "DELETE", Path: "/api/links/{code}", Needs: api.Edit, Params: one(), Serve: h.delete},
		{Method: "GET", Path: "/api/links/{code}/stats", Needs: api.Read, Params: one("from", "to", "tz", "interval", "format"), Serve: h.stats},
		{Method: "GET", Path: "/api/links/{code}/qr", Needs: api.Read, Params: one("format", "size", "color"), Serve: h.qr},
		{Method: "GET", Path: "/api/links/{code}/history", Needs: api.Read, Params: one("limit", "cursor"), Scans: true, Serve: h.history},

		{Method: "GET", Path: "/api/links", Needs: api.Read, Params: many("limit", "cursor"), Scans: true, Serve: h.list},
		{Method: "GET", Path: "/api/stats", Needs: api.Read, Params: many("from", "to", "tz", "interval", "format", "top"), Scans: true, Serve: h.summary},
		{Method: "GET", Path: "/api/tags", Needs: api.Read, Params: many("from", "to", "tz"), Scans: true, Serve: h.tags},
		{Method: "POST", Path: "/api/bulk/edit", Needs: api.Edit, Params: many("all", "dryRun", "cursor"), MaxBody: request, Scans: true, Serve: h.bulkEdit},
		{Method: "POST", Path: "/api/bulk/delete", Needs: api.Edit, Params: many("all", "dryRun", "cursor"), Scans: true, Serve: h.bulkDelete},
		{Method: "GET", Path: "/api/audit", Needs: api.Read, Params: []string{"owner", "limit", "cursor"}, Scans: true, Serve: h.audit},

		{Method: "GET", Path: "/api/domains", Needs: api.SignedIn, Params: []string{"owner"}, Serve: h.domains},
		{Method: "PUT", Path: "/api/domains/{host}", Needs: api.Administer, MaxBody: request, Serve: h.putDomain},
		{Method: "DELETE", Path: "/api/domains/{host}", Needs: api.Administer, Serve: h.deleteDomain},
		{Method: "GET", Path: "/api/denied-hosts", Needs: api.Administer, Serve: h.deniedHosts},
		{Method: "PUT", Path: "/api/denied-hosts/{host}", Needs: api.Administer, Serve: h.setDenied},
		{Method: "DELETE", Path: "/api/denied-hosts/{host}", Needs: api.Administer, Serve: h.setDenied},
		{Method: "DELETE", Path: "/api/owners/{owner}", Needs: api.Administer, Params: []string{"dryRun", "cursor"}, Scans: true, Serve: h.eraseOwner},
		{Method: "DELETE", Path: "/api/data-loss", Needs: api.Administer, Serve: h.acceptLoss},

		{Method: "GET", Path: "/api/session", Needs: api.Anyone, Serve: h.session},
		{Method: "GET", Path: "/api/openapi.json", Needs: api.Anyone, Serve: h.description},
	}
}

var errNoRoute = problem.New(http.StatusNotFound, "there is no such API route: they are listed in api/openapi.json, below the base URL")

// mux returns the handler of every endpoint, the extensions' included.
func (h *Handler) mux() http.Handler {
	routes := h.routes()
	for _, extension := range h.extensions {
		routes = append(routes, extension.Routes...)
	}
	mux, allowed := http.NewServeMux(), map[string][]string{}
	for _, route := range routes {
		pattern := route.Method + " " + route.Path
		h.patterns = append(h.patterns, pattern)
		mux.Handle(pattern, h.endpoint(pattern, func(w http.ResponseWriter, r *http.Request) int { return h.serveRoute(w, r, pattern, &route) }))
		allowed[route.Path] = append(allowed[route.Path], route.Method)
		if route.Method == http.MethodGet {
			allowed[route.Path] = append(allowed[route.Path], http.MethodHead)
		}
	}
	for path, methods := range allowed {
		allow := strings.Join(methods, ", ")
		mux.Handle(path, h.endpoint("other", func(w http.ResponseWriter, _ *http.Request) int {
			w.Header().Set("Allow", allow)
			return h.refuse(w, problem.New(http.StatusMethodNotAllowed, "this route takes "+allow))
		}))
	}
	mux.Handle("/", h.endpoint("other", func(w http.ResponseWriter, _ *http.Request) int { return h.refuse(w, errNoRoute) }))
	return mux
}

// Routes returns the pattern of each endpoint of the API, such as "GET /api/links/{code}".
func (h *Handler) Routes() []string { return slices.Clone(h.patterns) }

func (h *Handler) endpoint(name string, serve func(http.ResponseWriter, *http.Request) int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		start := h.startTimer()
		h.stopTimer(start, name, serve(w, r))
	}
}

func (h *Handler) startTimer() (start time.Time) {
	if h.monitor != nil {
		start = time.Now()
	}
	return start
}

func (h *Handler) stopTimer(start time.Time, route string, status int) {
	if h.monitor != nil {
		h.monitor.Request(route, status, time.Since(start))
	}
}
