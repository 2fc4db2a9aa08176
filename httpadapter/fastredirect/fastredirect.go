// Package fastredirect serves visitors on fasthttp, which is much faster than
// net/http. It is a shell on the same code as [httpadapter.Handler.Redirects]
// and gives well-formed requests the same answers. It has no API, no web page
// and no HTTP/2. Give it a listener of its own, or share one with net/http by [Split].
//
//	server := fastredirect.NewServer(h)
//	go server.Serve(fastlistener.Wrap(listener))
//	defer server.Shutdown()
package fastredirect

import (
	"bytes"
	"cmp"
	"context"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"runtime/debug"
	"strings"
	"time"
	"unsafe"

	"github.com/valyala/fasthttp"

	"github.com/shortkit/shortkit/httpadapter"
)

const (
	// maxHeaderBytes has room for a long query and the cookies of a parent domain.
	maxHeaderBytes = 16 << 10
	maxBodyBytes   = 16 << 10

	// A connection has this long to send its first request whole, and then the
	// second, which outlasts a balancer's idle minute, to take each response
	// and send the next request.
	firstRequestTimeout = 10 * time.Second
	nextRequestTimeout  = 75 * time.Second
)

// Option configures [NewServer].
type Option func(*config)

type config struct{ idleTimeout time.Duration }

// WithIdleTimeout sets how long a connection has for each request after its first.
// Make it longer than your balancer keeps one idle. The default is 75 seconds.
func WithIdleTimeout(d time.Duration) Option {
	return func(c *config) { c.idleTimeout = cmp.Or(d, c.idleTimeout) }
}

// extendDeadline gives a connection's requests of one moment the same deadline, so
// that package fastlistener need not move a timer for each.
func (c *config) extendDeadline(ctx *fasthttp.RequestCtx, now time.Time) {
	moment := c.idleTimeout / 64
	age := now.Sub(ctx.ConnTime()).Truncate(moment) + moment
	_ = ctx.Conn().SetDeadline(ctx.ConnTime().Add(age + c.idleTimeout)) // a closed connection needs none
}

// NewServer returns a server for h's visitors, with limits and timeouts that
// suit the open internet. Change its fields, if need be, before it serves. Give it
// a listener from package fastlistener, or it stops when descriptors run out.
func NewServer(h *httpadapter.Handler, options ...Option) *fasthttp.Server {
	c := config{idleTimeout: nextRequestTimeout}
	for _, option := range options {
		option(&c)
	}
	return &fasthttp.Server{
		Handler: func(ctx *fasthttp.RequestCtx) {
			defer survive(ctx, h)
			if conn, split := ctx.Conn().(*fastConn); split && ctx.IsPost() {
				// A create may wait long for its turn to hash a password.
				defer func() { c.extendDeadline(ctx, time.Now()) }()
				serveCreate(ctx, conn.from.creates)
				return
			}
			c.extendDeadline(ctx, ctx.Time())
			// The names that are asked for are canonical, and need not be made so each time.
			ctx.Request.Header.DisableNormalizing()
			// A RequestCtx is a context too, but one that ends as soon as a
			// shutdown begins, which would fail the requests being drained.
			h.ServeVisitor(context.Background(), exchange{ctx})
		},
		// One deadline for each request does the work of fasthttp's three
		// timeouts, which would take a twentieth of the core.
		ConnState: func(conn net.Conn, state fasthttp.ConnState) {
			if state == fasthttp.StateNew {
				_ = conn.SetDeadline(time.Now().Add(firstRequestTimeout))
			}
		},
		ReadBufferSize: maxHeaderBytes, MaxRequestBodySize: maxBodyBytes,
		NoDefaultServerHeader: true, NoDefaultContentType: true, DisablePreParseMultipartForm: true,
		CloseOnShutdown: true, Logger: silent{},
	}
}

// survive fails one request for a panic, as net/http does. fasthttp would let it
// end the process.
func survive(ctx *fasthttp.RequestCtx, h *httpadapter.Handler) {
	if cause := recover(); cause != nil {
		h.Logger().Error("panic while serving a request", "cause", cause, "stack", string(debug.Stack()))
		ctx.Error("something went wrong on the server, whose log says what", http.StatusInternalServerError)
		ctx.Response.Header.Set("Cache-Control", "no-store")
	}
}

// silent drops fasthttp's notes on broken connections, which name the visitor's
// address and quote the request.
type silent struct{}

func (silent) Printf(string, ...any) {}

// exchange is an [httpadapter.Exchange].
type exchange struct{ ctx *fasthttp.RequestCtx }

// view lends a buffer as a string, which the Exchange contract allows.
func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// bytesOf lends a string to a function that only copies it.
func bytesOf(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }

// Request reads the target itself, because fasthttp would also resolve dot
// segments and double slashes, and then the two shells would differ.
func (x exchange) Request() (method, host, path, query string) {
	header := &x.ctx.Request.Header
	method, host = view(header.Method()), view(header.Host())
	target := view(header.RequestURI())
	if path, query, _ = strings.Cut(target, "?"); strings.HasPrefix(path, "/") && !strings.Contains(path, "%") {
		return method, host, path, query
	}
	u, err := url.ParseRequestURI(target)
	if err != nil {
		return method, host, "", ""
	}
	if u.Host != "" {
		host = u.Host
	}
	return method, host, u.Path, u.RawQuery
}

func (x exchange) Peer() netip.Addr {
	tcp, _ := x.ctx.RemoteAddr().(*net.TCPAddr)
	return tcp.AddrPort().Addr()
}

func (x exchange) Header(name string) string {
	header := &x.ctx.Request.Header
	if name != "X-Forwarded-For" {
		return view(header.Peek(name))
	}
	lines := header.PeekAll(name)
	if len(lines) == 1 {
		return view(lines[0])
	}
	return view(bytes.Join(lines, []byte(",")))
}

func (x exchange) Body(limit int) string {
	body := x.ctx.PostBody()
	return view(body[:min(len(body), limit)])
}

func (x exchange) SetHeader(name, value string) {
	x.ctx.Response.Header.SetCanonical(bytesOf(name), bytesOf(value))
}

func (x exchange) Respond(status int, body []byte) {
	if x.ctx.Response.SetStatusCode(status); len(body) > 0 {
		x.ctx.Response.SetBodyRaw(body)
	}
}
