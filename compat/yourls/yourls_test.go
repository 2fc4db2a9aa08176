package yourls_test

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shortkit/shortkit/compat/internal/compattest"
	"github.com/shortkit/shortkit/compat/yourls"
	"github.com/shortkit/shortkit/shortener"
)

const api = "GET /yourls-api.php?"

func start(t *testing.T) (s *compattest.Server, signed string) {
	s = compattest.Start(t, yourls.New, shortener.WithTTL(time.Hour))
	made := time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	s.Add(shortener.Link{Code: "a", Owner: "ann", Title: "<A & B>", Clicks: 9, CreatedAt: made})
	s.Add(shortener.Link{Code: "once", Owner: "ann", MaxVisits: 1, Clicks: 2, CreatedAt: made.Add(time.Hour)})
	s.Add(shortener.Link{Code: "bobs", Owner: "bob", Clicks: 100})
	return s, api + "signature=" + s.NewKey("ann", "write") + "&"
}

func TestEachActionInJSON(t *testing.T) {
	s, signed := start(t)
	const (
		link   = `{"shorturl":"https://s.example/a","url":"https://example.com/a","title":"<A & B>","timestamp":"2026-01-02 03:04:05","ip":"","clicks":9}`
		totals = `{"total_links":2,"total_clicks":11}`
		ok     = `,"statusCode":"200","message":"success"}`
	)
	for query, want := range map[string]string{
		"expand&shorturl=https://s.example/a": `{"keyword":"a","shorturl":"https://s.example/a","longurl":"https://example.com/a","title":"<A & B>"` + ok,
		"url-stats&shorturl=a":                `{"link":` + link + ok,
		"db-stats":                            `{"db-stats":` + totals + ok,
		"stats":                               `{"stats":` + totals + ok,
		"stats&limit=1":                       `{"links":{"link_1":` + link + `},"stats":` + totals + ok,
		"stats&limit=5&start=1&filter=last":   `{"links":{"link_1":` + link + `},"stats":` + totals + ok,
		"stats&limit=5&start=1&filter=bottom": `{"links":{"link_1":` + link + `},"stats":` + totals + ok,
		"version&db=1":                        `{"version":"1.10.4","db_version":507}`,
	} {
		assert.JSONEq(t, want, s.Expect(200, signed+"format=json&action="+query, "").Body, query)
	}
	// A summary names only the links that have clicks.
	s.Add(shortener.Link{Code: "unclicked", Owner: "ann"})
	assert.Regexp(t, `link_1.*/once.*link_2.*/unclicked`, s.Expect(200, signed+"format=json&action=stats&filter=top&start=1&limit=2", "").Body)
	assert.Regexp(t, `link_1.*/a.*link_2.*/once`, s.Expect(200, signed+"format=json&action=stats&filter=top&limit=2", "").Body)
	// Scripts that fetch every link ask for more than there can be.
	assert.Contains(t, s.Expect(200, signed+"format=json&action=stats&filter=last&limit=999999", "").Body, "link_2")
	assert.Contains(t, s.Expect(200, signed+"format=json&action=stats&filter=rand&limit=999999", "").Body, "link_2")
}

func TestFormats(t *testing.T) {
	s, signed := start(t)
	for query, want := range map[string]string{
		"":                           `application/xml.*<\?xml .*\n<root><keyword>a</keyword>.*<title>&lt;A &amp; B&gt;</title>`,
		"&format=simple":             `text/plain.* https://example.com/a$`,
		"&format=other":              `text/plain.* https://example.com/a$`,
		"&format=jsonp&callback=a.b": `application/javascript a\.b\(\{.*"callback":"a.b"\}\)$`,
	} {
		resp := s.Expect(200, signed+"action=expand&shorturl=a"+query, "")
		assert.Regexp(t, want, resp.Header.Get("Content-Type")+" "+resp.Body)
	}
	assert.NotContains(t, s.Expect(400, signed+"action=version&format=jsonp&callback=alert(1)", "").Body, "alert")
}

func TestShortening(t *testing.T) {
	s, signed := start(t)
	shorten := signed + "action=shorturl&format=json&url="
	body := s.Expect(200, shorten+"https://example.org/&keyword=new&title=T", "").Body
	require.JSONEq(t, `{"status":"success","code":"","message":"https://example.org/ added to database","errorCode":"","statusCode":"200",
		"url":{"keyword":"new","url":"https://example.org/","title":"T","date":"","ip":""},"title":"T","shorturl":"https://s.example/new"}`,
		regexp.MustCompile(`\d{4}-\d\d-\d\d \d\d:\d\d:\d\d`).ReplaceAllString(body, ""))
	made, err := s.Shortener.Get(t.Context(), "new")
	require.NoError(t, err)
	require.Zero(t, made.ExpiresAt)
	for query, want := range map[string]string{
		"": "error:nourl", "javascript:alert(1)": "error:nourl", "https://s.example/a": "error:noloop",
		"example.net&keyword=bobs": "error:keyword", "example.net&keyword=api": "error:keyword",
		"https://example.com/a&keyword=bobs": `error:url.*"clicks":9.*"shorturl":"https://s.example/a"`,
	} {
		assert.Regexp(t, want, s.Expect(400, shorten+query, "").Body, query)
	}
	// Neither a one-time link nor someone else's is handed out.
	s.Expect(200, shorten+"https://example.com/once", "")
	s.Expect(200, shorten+"https://example.com/bobs", "")
}

func TestRefusals(t *testing.T) {
	s, signed := start(t)
	for request, want := range map[string]string{
		api: "Please log in", api + "signature=wrong&": "Please log in", signed + "timestamp=1&": "Please log in",
		api + "username=ann&password=x&": "Invalid username or password",
	} {
		assert.JSONEq(t, `{"message":"`+want+`","errorCode":"403","callback":""}`, s.Expect(403, request+"action=version&format=json", "").Body)
	}
	s.Expect(403, api+"action=shorturl&url=example.com&signature="+s.NewKey("ann", "read"), "")
	s.Expect(403, api+"action=expand&shorturl=a&signature="+s.NewKey("ann", "create"), "")
	s.Expect(400, signed+"action=delete", "")
	s.Expect(404, signed+"action=url-stats&shorturl=bobs", "")
	s.Expect(404, signed+"action=expand", "")
	assert.Equal(t, "not found", s.Expect(404, signed+"action=expand&shorturl=bobs&format=simple", "").Body)
	s.Expect(413, strings.Replace(signed, "GET", "POST", 1), strings.Repeat("x", 65<<10))
}

func TestALinkWithTheAPIsPathIsNotHidden(t *testing.T) {
	s, _ := start(t)
	s.Add(shortener.Link{Code: "yourls-api.php"})
	s.Expect(302, "GET /yourls-api.php", "")
	s.Expect(302, "HEAD /yourls-api.php", "")
}
