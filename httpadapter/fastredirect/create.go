package fastredirect

import (
	"bytes"
	"io"
	"net/http"
	"net/url"

	"github.com/valyala/fasthttp"
)

// serveCreate calls a net/http handler with a request that [Split] has found to
// be a simple create. Package fasthttpadaptor would start a goroutine for it, and
// lend it strings that change afterwards, while an owner's name may be kept.
func serveCreate(ctx *fasthttp.RequestCtx, handler http.Handler) {
	target := string(ctx.RequestURI())
	address, _ := url.ParseRequestURI(target) // it is the route's own path
	body := ctx.PostBody()
	r := &http.Request{
		Method: http.MethodPost, URL: address, RequestURI: target,
		Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1,
		Host: string(ctx.Request.Header.Host()), RemoteAddr: ctx.RemoteAddr().String(), Header: http.Header{},
		Body: io.NopCloser(bytes.NewReader(body)), ContentLength: int64(len(body)),
	}
	for name, value := range ctx.Request.Header.AllInOrder() {
		if view(name) != "Host" {
			r.Header.Add(string(name), string(value))
		}
	}
	w := &responseWriter{response: &ctx.Response, header: http.Header{}}
	handler.ServeHTTP(w, r)
	w.WriteHeader(http.StatusOK)
}

// responseWriter is an [http.ResponseWriter] that sends nothing until the handler returns.
type responseWriter struct {
	response *fasthttp.Response
	header   http.Header
	started  bool
}

func (w *responseWriter) Header() http.Header { return w.header }

func (w *responseWriter) WriteHeader(status int) {
	if w.started {
		return
	}
	w.started = true
	w.response.SetStatusCode(status)
	for name, values := range w.header {
		for _, value := range values {
			w.response.Header.Add(name, value)
		}
	}
}

func (w *responseWriter) Write(p []byte) (int, error) {
	w.WriteHeader(http.StatusOK)
	w.response.AppendBody(p)
	return len(p), nil
}
