package benchmarks

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/shortkit/shortkit/accounts"
	"github.com/shortkit/shortkit/internal/testenv"
	"github.com/shortkit/shortkit/internal/testenv/backends"
	"github.com/shortkit/shortkit/internal/testenv/servertest"
	"github.com/shortkit/shortkit/shortener"
	"github.com/shortkit/shortkit/webhook"
)

// campaignLinks is the size of a campaign, and of a tenant, in a store of any size.
const campaignLinks = 100

// company is a store that uses every feature, with a shortener and a server on it.
// It has 200 owners, each with a key, and 50 teams, 20 domains and 200 denied hosts.
// Its oldest links are the campaign "first", of the owner "founder". A tenth of the
// rest have a tag and an external ID, and a tenth of all have a click.
type company struct {
	b      *testing.B
	s      *shortener.Shortener
	people *accounts.Accounts
	server *servertest.Server
	// member is the key of a person in the team "team-0".
	member string
	// storeFlags lead a command to the store.
	storeFlags []string
	// heard counts the events that the webhook's receiver has been sent.
	heard atomic.Int64
	// hooked and hookedServer send those events.
	hooked       *shortener.Shortener
	hookedServer *servertest.Server
}

var titles = []string{"Quarterly report", "Café menu, été", "Größenübersicht", "신제품 안내", "年度报告", "Новости недели", "Guía de instalación"}

func variedRequest(i int) shortener.Request {
	req := shortener.Request{
		Owner:   fmt.Sprintf("person%d@example.com", i%200),
		LongURL: fmt.Sprintf("https://site%d.example/%s/%x?ref=%d", rand.IntN(5000), strings.Repeat("path/", rand.IntN(12)), rand.Uint64(), i),
		Title:   fmt.Sprint(titles[i%len(titles)], " ", i),
	}
	if i%10 == 1 {
		req.Tags = []string{fmt.Sprint("campaign-", i/(10*campaignLinks))}
		req.ExternalID = fmt.Sprint("recipient-", i)
		req.Meta = map[string]string{"variant": "b", "sent": "2027-01-02"}
	}
	return req
}

func newCompany(b *testing.B, backend backends.Backend, links int) *company {
	ctx, address := b.Context(), backend.Start(b).NewURL(b)
	st := backend.Open(b, address)
	c := &company{b: b, s: start(b, st, shortener.WithHistory(90*24*time.Hour), shortener.WithStoreTimeout(time.Minute))}
	var err error
	c.people, err = accounts.New(ctx, c.s)
	check(b, err)
	for i := range 200 {
		person := fmt.Sprintf("person%d@example.com", i)
		_, c.member, err = c.people.CreateKey(ctx, accounts.KeyRequest{Owner: person})
		check(b, err)
		check(b, c.s.SetDenied(ctx, fmt.Sprintf("bad%d.example", i), true))
		check(b, errOf(c.s.PutDomain(ctx, shortener.Site{Host: fmt.Sprintf("go%d.example", i%20)})))
		team := accounts.Team{Name: fmt.Sprint("team-", (199-i)%50), Members: map[string]accounts.Role{person: "write"}}
		check(b, errOf(c.people.PutTeam(ctx, team)))
	}

	codes := c.campaign("first", "founder")
	shortenAll(b, c.s, []shortener.Request{
		{Alias: "docs", LongURL: newURL(), ForwardPath: true},
		{Alias: "team/wiki", LongURL: newURL()},
		{Alias: "shop", LongURL: newURL(), Domain: "go7.example"},
		{Alias: "paused", LongURL: newURL(), Disabled: true},
		{Alias: "button", LongURL: newURL(), Confirm: shortener.On},
		{Alias: "over", LongURL: newURL(), ExpiredURL: newURL()},
	})
	check(b, errOf(c.s.Edit(ctx, "over", shortener.Change{ExpireNow: true})))
	for len(codes) < links {
		requests := make([]shortener.Request, min(shortener.MaxBatch, links-len(codes)))
		for i := range requests {
			requests[i] = variedRequest(len(codes) + i)
		}
		codes = append(codes, shortenAll(b, c.s, requests)...)
	}
	for i := 0; i < links; i += 10 {
		check(b, errOf(c.s.Visit(ctx, &shortener.Visit{Code: codes[i], UserAgent: testenv.Phone})))
	}
	check(b, c.s.Flush(ctx))

	if backend.Name == backends.SQLite.Name {
		address = "sqlite:" + address
	}
	c.storeFlags = []string{"--store", address, "--base-url", "https://s.example"}
	c.server = servertest.Start(b, append(c.storeFlags, "--compat", "shlink,yourls")...)

	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // a short count makes the benchmark wait
		c.heard.Add(int64(bytes.Count(body, []byte(`"link.created"`))))
	}))
	b.Cleanup(receiver.Close)
	secret := "whsec_" + base64.StdEncoding.EncodeToString(make([]byte, 32))
	hook, err := webhook.New(receiver.URL, secret)
	check(b, err)
	c.hooked = start(b, st, shortener.WithObserver(hook))
	c.hookedServer = servertest.Start(b, append(c.storeFlags, "--webhook", receiver.URL, "--webhook-secret", secret)...)
	return c
}

// campaign makes the links of one, and returns their codes.
func (c *company) campaign(tag, owner string) []string {
	requests := newRequests(campaignLinks)
	for i := range requests {
		requests[i].Owner = owner
		requests[i].Tags = []string{tag}
		requests[i].ExternalID = fmt.Sprint(tag, "-", i)
	}
	return shortenAll(c.b, c.s, requests)
}

// delivered calls create, which makes a batch of links, and waits for their events.
func (c *company) delivered(create func()) {
	want := c.heard.Load() + shortener.MaxBatch
	create()
	for began := time.Now(); c.heard.Load() < want; time.Sleep(time.Millisecond) {
		require.Less(c.b, time.Since(began), time.Minute, "the events did not arrive")
	}
}

// walk follows a list to its first page that has a link, or to its end.
func (c *company) walk(ctx context.Context, q shortener.Query, scope ...shortener.Scope) (links int, err error) {
	for {
		page, err := c.s.List(ctx, q, scope...)
		if q.Cursor = page.Next; err != nil || len(page.Links) > 0 || page.Next == "" {
			return len(page.Links), err
		}
	}
}

// follow is walk over HTTP. It also takes a bulk change to its end.
func (c *company) follow(request, body string) (links int) {
	for cursor := ""; ; {
		step := testenv.Decode[struct {
			Links []json.RawMessage
			Done  int
			Next  string
		}](c.b, c.server.Expect(http.StatusOK, request+cursor, body))
		links += len(step.Links) + step.Done
		if len(step.Links) > 0 || step.Next == "" {
			return links
		}
		cursor = "&cursor=" + step.Next
	}
}

// file is one to import, in memory and on disk.
type file struct{ path, content string }

func (c *company) file(name, content string) file {
	path := filepath.Join(c.server.Dir, name)
	check(c.b, os.WriteFile(path, []byte(content), 0o600))
	return file{path, content}
}
