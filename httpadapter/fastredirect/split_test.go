package fastredirect

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/valyala/fasthttp"

	"github.com/shortkit/shortkit/httpadapter"
	"github.com/shortkit/shortkit/shortener"
	"github.com/shortkit/shortkit/store/memstore"
)

func FuzzASimpleRequestIsOneWholeRequestToBothServers(f *testing.F) {
	for _, headers := range []string{"", "content-length: 1\r\n", "A: b\nTransfer-Encoding: chunked\r\n", " x\r\n", "\r\nGET / HTTP/1.1\r\n"} {
		f.Add("GET /abc HTTP/1.1\r\nHost: x\r\n" + headers + "\r\n")
		f.Add("POST /abc HTTP/1.1\r\nHost: x\r\nContent-Length: 2\r\n" + headers + "\r\n{}")
	}
	f.Fuzz(func(t *testing.T, data string) {
		method, target, ok := simpleRequest(data)
		reader := bufio.NewReader(strings.NewReader(data))
		request, err := http.ReadRequest(reader)
		if !ok || err != nil {
			return
		}
		require.Equal(t, method+" "+target, request.Method+" "+request.RequestURI)
		body, err := io.ReadAll(request.Body)
		require.NoError(t, err)
		require.True(t, len(body) == 0 || method == http.MethodPost)
		rest, _ := io.ReadAll(reader)
		require.Empty(t, rest)

		reader.Reset(strings.NewReader(data))
		if fast := new(fasthttp.Request); fast.Header.Read(reader) == nil {
			require.Equal(t, len(body), max(0, fast.Header.ContentLength()))
			rest, _ = io.ReadAll(reader)
			require.Equal(t, string(body), string(rest))
		}
	})
}

func TestWhichPostsAreSimple(t *testing.T) {
	for headers, want := range map[string]bool{
		"content-length: 2": true, "Content-Length: 2\r\nConnection: close": true,
		"Content-Length: 1": false, "Content-Length: 3": false, "Content-Length: +2": false, "X: no length": false,
		"Content-Length: 2\r\nContent-Length: 2": false, "Content-Length: 2\r\nX Y: 1": false,
		"Content-Length: 2\r\nConnection: Close": false, "Content-Length: 2\r\nTrailer: Authorization": false,
	} {
		_, _, simple := simpleRequest("POST / HTTP/1.1\r\nHost: x\r\n" + headers + "\r\n\r\n{}")
		assert.Equal(t, want, simple, headers)
	}
}

func TestAConnectionMovesAtItsFirstRequestThatIsNoSimpleVisit(t *testing.T) {
	s, err := shortener.New(memstore.New())
	require.NoError(t, err)
	defer func() { assert.NoError(t, s.Close(t.Context())) }()
	_, err = s.Shorten(t.Context(), "example.com", shortener.Alias("abc"))
	require.NoError(t, err)
	h, err := httpadapter.New(s)
	require.NoError(t, err)

	slow := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Shell", "net/http")
		h.ServeHTTP(w, r)
	}))
	var visits net.Listener
	visits, slow.Listener = Split(slow.Listener, h, nil)
	fast := NewServer(h)
	go func() { assert.NoError(t, fast.Serve(visits)) }()
	defer func() { assert.NoError(t, fast.Shutdown()) }()
	slow.Start()
	defer slow.Close()

	const visit = "GET /abc HTTP/1.1\r\nHost: x\r\n\r\n"
	for request, statuses := range map[string][]int{
		"GET /api/session HTTP/1.1\r\nHost: x\r\n\r\n":                         {200},
		"GET /%61pi/session HTTP/1.1\r\nHost: x\r\n\r\n":                       {200},
		"GET /abc HTTP/1.1\nHost: x\n\n":                                       {302},
		"POST /api/shorten HTTP/1.1\r\nHost: x\r\nContent-Length: 2\r\n\r\n{}": {401},
		visit + visit: {302, 302},
		// A body that looks like a request stays a body.
		fmt.Sprintf("GET /nothing HTTP/1.1\r\nHost: x\r\ncontent-length: %d\r\n\r\n%s", len(visit), visit): {404},
	} {
		conn, err := net.Dial("tcp", visits.Addr().String())
		require.NoError(t, err)
		reader := bufio.NewReader(conn)
		exchange := func(request, shell string, statuses ...int) {
			fmt.Fprint(conn, request)
			for _, status := range statuses {
				resp, err := http.ReadResponse(reader, nil)
				require.NoError(t, err, request)
				_, err = io.Copy(io.Discard, resp.Body)
				require.NoError(t, errors.Join(err, resp.Body.Close()))
				require.Equal(t, fmt.Sprint(status, shell), fmt.Sprint(resp.StatusCode, resp.Header.Get("Shell")), request)
			}
		}
		exchange(visit, "", 302)
		exchange(visit, "", 302)
		exchange(request, "net/http", statuses...)
		exchange("GET /healthz HTTP/1.1\r\nHost: x\r\n\r\n", "net/http", 200)
		require.NoError(t, conn.Close())
	}
}
