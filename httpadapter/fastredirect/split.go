package fastredirect

import (
	"bytes"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/shortkit/shortkit/httpadapter"
	"github.com/shortkit/shortkit/internal/halfclose"
)

// Split lets one plain HTTP address serve both visitors, fast, and all of h. Serve
// fast with [NewServer], and rest with net/http. Closing fast closes l.
//
// A connection stays with fast for as long as its requests are simple visits. At
// the first that is not, it moves to rest for good, with that request unread. A
// simple request is one that arrives whole and alone, so the two servers never
// disagree on where it ends.
//
// Unless creates is nil, simple requests to POST /api/shorten stay too, and are
// given to it. It should be the handler that serves rest, with any middleware.
func Split(l net.Listener, h *httpadapter.Handler, creates http.Handler) (fast, rest net.Listener) {
	moved := &movedListener{addr: l.Addr(), conns: make(chan net.Conn), closed: make(chan struct{})}
	return &fastListener{Listener: l, handler: h, creates: creates, moved: moved}, moved
}

type fastListener struct {
	net.Listener
	handler *httpadapter.Handler
	creates http.Handler
	moved   *movedListener
}

func (l *fastListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &fastConn{Conn: conn, from: l}, nil
}

// keeps reports whether data is a request for the fast server.
func (l *fastListener) keeps(data string) bool {
	method, target, ok := simpleRequest(data)
	if method == http.MethodPost {
		return ok && l.creates != nil && l.handler.IsCreate(target)
	}
	return ok && l.handler.IsVisit(target)
}

// fastConn gives fasthttp one whole request at each read, or else the end of the stream.
type fastConn struct {
	net.Conn
	from *fastListener
	// over says that the connection has been closed, or has moved.
	over atomic.Bool
}

func (c *fastConn) Read(p []byte) (int, error) {
	if c.over.Load() {
		return 0, io.EOF
	}
	n, err := c.Conn.Read(p)
	if n == 0 || c.from.keeps(view(p[:n])) {
		return n, err
	}
	if c.over.CompareAndSwap(false, true) {
		c.from.moved.add(&movedConn{Conn: halfclose.Of(c.Conn), unread: bytes.Clone(p[:n])})
	}
	return 0, io.EOF
}

func (c *fastConn) Close() error {
	if !c.over.CompareAndSwap(false, true) {
		return nil
	}
	return c.Conn.Close()
}

// simpleRequest reports whether data is exactly one HTTP/1.1 request: a GET or
// HEAD with no body, or a POST with a body of a stated length.
func simpleRequest(data string) (method, target string, ok bool) {
	line, data, ok := cutLine(data)
	method, line, _ = strings.Cut(line, " ")
	target, version, _ := strings.Cut(line, " ")
	if !ok || version != "HTTP/1.1" {
		return "", "", false
	}
	// length is the whole line of the Content-Length header.
	var length string
	for {
		line, data, ok = cutLine(data)
		switch {
		case !ok:
			return "", "", false
		case line == "" && method == http.MethodPost:
			return method, target, strings.EqualFold(length, "Content-Length: "+strconv.Itoa(len(data)))
		case line == "":
			return method, target, length == "" && data == "" && (method == http.MethodGet || method == http.MethodHead)
		case hasName(line, "Content-Length") && length == "":
			length = line
		case line[0] <= ' ', hasName(line, "Content-Length"), hasName(line, "Transfer-Encoding"), hasName(line, "Expect"):
			return "", "", false
		case method == http.MethodPost && !isUsual(line):
			return "", "", false
		}
	}
}

// isUsual leaves out the header lines that fasthttp and net/http take differently.
func isUsual(line string) bool {
	name, value, _ := strings.Cut(line, ": ")
	switch {
	case strings.EqualFold(name, "Connection"):
		return value == "keep-alive" || value == "close"
	case strings.EqualFold(name, "Host"):
		return strings.TrimSpace(value) != ""
	}
	return httpguts.ValidHeaderFieldName(name) && !strings.EqualFold(name, "Trailer")
}

// cutLine takes a line that ends in CRLF, and has no other CR or LF.
func cutLine(data string) (line, rest string, ok bool) {
	end := strings.IndexByte(data, '\n')
	if end < 1 || strings.IndexByte(data[:end], '\r') != end-1 {
		return "", "", false
	}
	return data[:end-1], data[end+1:], true
}

func hasName(line, name string) bool {
	return len(line) >= len(name) && strings.EqualFold(line[:len(name)], name)
}

// movedListener accepts the connections that have moved.
type movedListener struct {
	addr      net.Addr
	conns     chan net.Conn
	closed    chan struct{}
	closeOnce sync.Once
}

func (l *movedListener) add(conn net.Conn) {
	_ = conn.SetDeadline(time.Time{}) // the next server sets its own
	select {
	case l.conns <- conn:
	case <-l.closed:
		_ = conn.Close() // nobody is left to serve it
	}
}

func (l *movedListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *movedListener) Close() error {
	l.closeOnce.Do(func() { close(l.closed) })
	return nil
}

func (l *movedListener) Addr() net.Addr { return l.addr }

// movedConn first gives back what was read before it moved.
type movedConn struct {
	halfclose.Conn
	unread []byte
}

func (c *movedConn) Read(p []byte) (int, error) {
	if len(c.unread) == 0 {
		return c.Conn.Read(p)
	}
	n := copy(p, c.unread)
	c.unread = c.unread[n:]
	return n, nil
}
