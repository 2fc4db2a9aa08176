package fastredirect_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"regexp"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shortkit/shortkit/httpadapter"
	"github.com/shortkit/shortkit/httpadapter/fastredirect"
	"github.com/shortkit/shortkit/internal/testenv"
	"github.com/shortkit/shortkit/shortener"
	"github.com/shortkit/shortkit/store/memstore"
)

// creates is a server whose middleware keeps what it sees of each request.
type creates struct {
	*testenv.Client
	mu   sync.Mutex
	seen []*http.Request
}

func serveCreates(t *testing.T, split bool) *creates {
	s, err := shortener.New(memstore.New(), shortener.WithBaseURL("https://s.example/s"), shortener.WithClock(testenv.NewClock().Now))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.Close(context.Background())) })
	h, err := httpadapter.New(s, httpadapter.WithPublic(true), httpadapter.WithCORS("https://app.example"),
		httpadapter.WithAuth(httpadapter.BearerKeys(map[string]string{"secret": "ann"})))
	require.NoError(t, err)

	c := &creates{}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c.mu.Lock()
		c.seen = append(c.seen, r)
		c.mu.Unlock()
		h.ServeHTTP(w, r)
	}))
	if split {
		var listener net.Listener
		listener, server.Listener = fastredirect.Split(server.Listener, h, server.Config.Handler)
		fast := fastredirect.NewServer(h)
		go func() { assert.NoError(t, fast.Serve(listener)) }()
		t.Cleanup(func() { assert.NoError(t, fast.Shutdown()) })
	}
	server.Start()
	t.Cleanup(server.Close)
	c.Client = testenv.NewClient(t, server.URL, "")
	return c
}

// Each store has a secret of its own, and versions are random.
var codesAndTags = regexp.MustCompile(`"(code|shortURL|etag)":"[^"]*"`)

func TestBothShellsAnswerGeneratedCreatesAlike(t *testing.T) {
	plain, split := serveCreates(t, false), serveCreates(t, true)
	random := rand.New(rand.NewPCG(3, 4))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	const requests = 500
	for i := range requests {
		body := fmt.Sprintf(pick(`{"longURL":"example.com/%d"}`, `{"longURL":"example.com","alias":"a%d"}`, `{"longURL":%d}`, "GET /%d HTTP/1.1\r\n\r\n"), i%50)
		headers := []string{"Host: s.example", "X-Number: " + fmt.Sprint(i)}
		for range random.IntN(5) {
			headers = append(headers, pick(
				"Authorization: Bearer secret", "Authorization: Bearer secret", "authorization: Bearer wrong", "Cookie: a=b;c=\"d e\"", "Idempotency-Key: k",
				"Origin: https://app.example", "Origin: https://other.example", "Content-Type: text/plain", "X-Forwarded-For: 192.0.2.1", "X-Empty: ",
			))
		}
		var answers []string
		for _, c := range []*creates{plain, split} {
			resp, err := c.Try("POST /s/api/shorten", body, headers...)
			require.NoError(t, err)
			resp.Header.Del("Date")
			resp.Header.Del("Content-Length")
			answers = append(answers, fmt.Sprintln(resp.Status, resp.Header, codesAndTags.ReplaceAllString(resp.Body, "")))
		}
		require.Equal(t, answers[0], answers[1], "%s %q", body, headers)
	}

	// Long after each request, its strings are as they were.
	require.Len(t, split.seen, requests)
	for i, r := range split.seen {
		want := plain.seen[i]
		require.Equal(t, fmt.Sprint(want.Host, want.URL, want.RequestURI, want.ContentLength, want.Header), fmt.Sprint(r.Host, r.URL, r.RequestURI, r.ContentLength, r.Header))
		require.Regexp(t, `^127\.0\.0\.1:\d+$`, r.RemoteAddr)
	}
	require.Nil(t, split.seen[0].Context().Value(http.ServerContextKey), "net/http served it")
}
