package shlink_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shortkit/shortkit/accounts"
	"github.com/shortkit/shortkit/compat/internal/compattest"
	"github.com/shortkit/shortkit/compat/shlink"
	"github.com/shortkit/shortkit/internal/shlinkapi"
	"github.com/shortkit/shortkit/internal/testenv"
	"github.com/shortkit/shortkit/shortener"
)

func keyHeader(s *compattest.Server, owner string, role accounts.Role) string {
	return "X-Api-Key: " + s.NewKey(owner, role)
}

func TestALinkHasShlinksDefaultsAndEveryKey(t *testing.T) {
	s := compattest.Start(t, shlink.New, shortener.WithTTL(time.Hour))
	key := keyHeader(s, "ann", "write")
	made := testenv.Decode[map[string]any](t, s.Expect(200, "POST /rest/v1/short-urls",
		`{"longUrl":"https://example.com/","customSlug":"my slug","tags":[" A b","<i>a b</i>"],"deviceLongUrls":{},"validUntil":null}`, key))
	require.Regexp(t, `^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\+00:00$`, made["dateCreated"])
	require.JSONEq(t, fmt.Sprintf(`{"shortUrl":"https://s.example/my-slug","shortCode":"my-slug","longUrl":"https://example.com/","dateCreated":%q,
		"tags":["a-b"],"meta":{"validSince":null,"validUntil":null,"maxVisits":null},"domain":null,"title":null,"crawlable":false,
		"forwardQuery":true,"visitsSummary":{"total":0,"nonBots":0,"bots":0},"hasRedirectRules":false}`, made["dateCreated"]),
		s.Expect(200, "GET /rest/v2/short-urls/my-slug?domain=s.example", "", key).Body)

	create := func(more string) string {
		return testenv.Decode[shlinkapi.Link](t, s.Expect(200, "POST /rest/v3/short-urls", `{"longUrl":"https://example.org/"`+more+`}`, key)).ShortCode
	}
	first := create("")
	require.NotEqual(t, first, create(""))
	tagged := create(`,"tags":["x"],"findIfExists":true`)
	require.Equal(t, tagged, create(`,"tags":["x"],"findIfExists":true`))
	require.NotEqual(t, tagged, create(`,"tags":["y"],"findIfExists":true`))
	require.Regexp(t, `^p/\w{9}$`, create(`,"pathPrefix":"p/","shortCodeLength":9`))
	once := create(`,"maxVisits":1`)
	s.Expect(302, "GET /"+once, "")
	s.Expect(410, "GET /"+once, "")
}

func TestFindIfExistsWithAVeryLongURL(t *testing.T) {
	s := compattest.Start(t, shlink.New)
	key := keyHeader(s, "ann", "write")
	body := `{"findIfExists":true,"longUrl":"https://example.com/a%20b?q=` + strings.Repeat("X", 1900) + `"}`
	first := s.Expect(200, "POST /rest/v3/short-urls", body, key).Body
	require.Equal(t, first, s.Expect(200, "POST /rest/v3/short-urls", body, key).Body)
}

func TestTheSingleStep(t *testing.T) {
	s := compattest.Start(t, shlink.New)
	request := "GET /rest/v3/short-urls/shorten?longUrl=example.com&apiKey=" + s.NewKey("ann", "create")
	require.Regexp(t, `^https://s.example/\w+$`, s.Expect(200, request+"&format=txt", "").Body)
	require.Regexp(t, `^https://s.example/\w+$`, s.Expect(200, request, "", "Accept: text/plain, */*").Body)
	require.Contains(t, s.Expect(200, request+"&format=json", "", "Accept: text/plain").Body, `"shortUrl"`)
	require.Contains(t, s.Expect(401, "GET /rest/v3/short-urls/shorten?longUrl=example.com", "").Body, `"param":"apiKey"`)
}

func TestErrorsHaveShlinksShape(t *testing.T) {
	s := compattest.Start(t, shlink.New)
	ann, reader, maker := keyHeader(s, "ann", "write"), keyHeader(s, "ann", "read"), keyHeader(s, "ann", "create")
	s.Add(shortener.Link{Code: "bobs", Owner: "bob", Tags: []string{"theirs"}})
	s.Add(shortener.Link{Code: "split", Owner: "ann", Tags: []string{"a", "b"}, Rules: []shortener.Rule{{Weight: 5, LongURL: "https://example.org/"}}})
	s.Add(shortener.Link{Code: "plain", Owner: "ann"})
	for _, c := range []struct {
		status                         int
		request, body, key, kind, more string
	}{
		{401, "GET /short-urls", "", "Accept: */*", "missing-authentication", `"expectedHeaders":["X-Api-Key"]`},
		{401, "GET /short-urls", "", "X-Api-Key: wrong", "invalid-api-key", ""},
		{401, "GET /short-urls", "", "Authorization: Bearer " + s.NewKey("ann", "write"), "missing-authentication", ""},
		{403, "POST /short-urls", `{"longUrl":"example.com"}`, reader, "forbidden", ""},
		{403, "GET /short-urls/plain", "", maker, "forbidden", ""},
		{403, "DELETE /tags?tags[]=a", "", reader, "forbidden-tag-operation", ""},
		{403, "PATCH /domains/redirects", `{"domain":"go.example"}`, ann, "forbidden", ""},
		{400, "POST /short-urls", `{}`, ann, "invalid-data", `["longUrl"]`},
		{400, "POST /short-urls", `{"longUrl":7}`, ann, "invalid-data", `["longUrl"]`},
		{400, "POST /short-urls", `{"longUrl":"example.com","maxVisits":"many"}`, ann, "invalid-data", `["maxVisits"]`},
		{400, "POST /short-urls", `{"longUrl":"example.com","customSlug":"a?b"}`, ann, "invalid-data", `["customSlug"]`},
		{400, "POST /short-urls", `{"longUrl":"example.com","customSlug":"bobs"}`, ann, "non-unique-slug", `"customSlug":"bobs"`},
		{400, "POST /short-urls", `{"longUrl":"example.com","domain":"else.example","findIfExists":true}`, ann, "invalid-data", `["domain"]`},
		{400, "POST /short-urls", `{`, ann, "malformed-request-body", ""},
		{400, "GET /short-urls?orderBy=colour-ASC", "", ann, "invalid-data", `["orderBy"]`},
		{400, "POST /short-urls/plain/redirect-rules", `{"redirectRules":[{"longUrl":"example.org","conditions":[{"type":"browser"}]}]}`, ann, "invalid-data", "browser"},
		{404, "GET /short-urls/bobs", "", ann, "short-url-not-found", `"shortCode":"bobs"`},
		{404, "PATCH /short-urls/bobs", `{"title":"x"}`, ann, "short-url-not-found", ""},
		{404, "DELETE /short-urls/bobs", "", ann, "short-url-not-found", ""},
		{404, "GET /short-urls/plain?domain=else.example", "", ann, "short-url-not-found", `"domain":"else.example"`},
		{404, "PUT /tags", `{"oldName":"theirs","newName":"x"}`, ann, "tag-not-found", ""},
		{404, "GET /nothing", "", ann, "not-found", ""},
		{409, "PUT /tags", `{"oldName":"a","newName":"b"}`, ann, "tag-conflict", ""},
		{501, "GET /short-urls/plain/visits", "", ann, "not-implemented", ""},
		{501, "POST /short-urls/split/redirect-rules", `{"redirectRules":[]}`, ann, "not-implemented", ""},
	} {
		resp, err := s.Try(strings.Replace(c.request, " ", " /rest/v3", 1), c.body, c.key, "Origin: https://app.example")
		require.NoError(t, err)
		assert.Equal(t, c.status, resp.Status, c)
		assert.Equal(t, "application/problem+json *", resp.Header.Get("Content-Type")+" "+resp.Header.Get("Access-Control-Allow-Origin"), c)
		assert.Contains(t, resp.Body, `"https://shlink.io/api/error/`+c.kind+`"`, c)
		assert.Contains(t, resp.Body, c.more, c)
	}
}

func TestLists(t *testing.T) {
	s := compattest.Start(t, shlink.New)
	day := func(n int) time.Time { return time.Date(2026, 1, n, 0, 0, 0, 0, time.UTC) }
	s.Add(shortener.Link{Code: "b", Owner: "ann", CreatedAt: day(1), Clicks: 5, Tags: []string{"x", "y"}, Title: "Zebra"})
	s.Add(shortener.Link{Code: "a", Owner: "ann", CreatedAt: day(2), Clicks: 9, Tags: []string{"y"}, MaxVisits: 1, UsedVisits: 1})
	s.Add(shortener.Link{Code: "c", Owner: "ann", CreatedAt: day(3), Domain: "go.example", ExpiresAt: day(4)})
	s.Add(shortener.Link{Code: "d", Owner: "bob", CreatedAt: day(4), Clicks: 100, Tags: []string{"z"}})
	key := keyHeader(s, "ann", "read")
	for query, want := range map[string]string{
		"": "cab of 3", "itemsPerPage=2&page=2": "b of 3", "page=9": " of 3", "itemsPerPage=-1": "cab of 3", "orderBy=shortCode-ASC": "abc of 3",
		"orderBy=visits-DESC&itemsPerPage=1&page=2": "b of 3", "orderBy=dateCreated-ASC&itemsPerPage=-1": "bac of 3",
		"searchTerm=zeb": "b of 1", "tags%5B%5D=x&tags%5B%5D=y": "ab of 2", "tags[]=x&tags[]=y&tagsMode=all": "b of 1", "excludeTags[]=x": "ca of 2",
		"domain=DEFAULT": "ab of 2", "domain=go.example": "c of 1", "excludeMaxVisitsReached=true": "cb of 2", "excludePastValidUntil=true": "ab of 2",
		"startDate=2026-01-02T00:00:00Z&endDate=2026-01-02T02:00:00%2B02:00": "a of 1",
	} {
		page := testenv.Decode[shlinkapi.LinkList](t, s.Expect(200, "GET /rest/v3/short-urls?"+query, "", key)).ShortURLs
		var codes strings.Builder
		for _, l := range page.Data {
			codes.WriteString(l.ShortCode)
		}
		assert.Equal(t, want, fmt.Sprint(codes.String(), " of ", page.Pagination.TotalItems), query)
	}
	assert.Contains(t, s.Expect(200, "GET /rest/v3/tags", "", key).Body, `"data":["x","y"]`)
	assert.Contains(t, s.Expect(200, "GET /rest/v3/tags/stats?orderBy=visits-DESC", "", key).Body, `[{"tag":"y","shortUrlsCount":2,"visitsSummary":{"total":14,`)
	assert.Contains(t, s.Expect(200, "GET /rest/v3/visits", "", key).Body, `"nonOrphanVisits":{"total":14,`)
	assert.Contains(t, s.Expect(200, "GET /rest/v3/visits", "", keyHeader(s, "root", "admin")).Body, `"nonOrphanVisits":{"total":114,`)
}

func TestAListReadsFewLinksCountsAndFindsEverySpellingOfATag(t *testing.T) {
	s := compattest.Start(t, shlink.New)
	for i, tag := range []string{"Spring Sale", "summer sale", "summer-sale", "İstanbul", "<b>news</b>"} {
		s.Add(shortener.Link{Code: fmt.Sprint("tagged", i), Owner: "ann", Tags: []string{tag}})
	}
	const links = 8000
	for i := 5; i < links; i++ {
		s.Add(shortener.Link{Code: fmt.Sprint("plain", i), Owner: "ann"})
	}
	key := keyHeader(s, "ann", "read")
	list := func(query string) (found string, reads int64) {
		before := s.Store.Reads.Load()
		page := testenv.Decode[shlinkapi.LinkList](t, s.Expect(200, "GET /rest/v3/short-urls?"+query, "", key)).ShortURLs
		return fmt.Sprint(len(page.Data), " of ", page.Pagination.TotalItems), s.Store.Reads.Load() - before
	}
	for query, want := range map[string]string{
		"": "10 of 8000", "tags[]=spring-sale": "1 of 1", "tags[]=Spring+Sale&tags[]=unused": "1 of 1", "tags[]=unused": "0 of 0",
		"tags[]=%C4%B0stanbul": "1 of 1", "tags[]=%3Cb%3Enews%3C/b%3E": "1 of 1",
	} {
		found, reads := list(query)
		assert.Equal(t, want, found, query)
		assert.Less(t, reads, int64(links), query)
	}
	for query, want := range map[string]string{
		"tags[]=summer-sale": "2 of 2", "tags[]=summer-sale&tags[]=spring-sale": "3 of 3", "excludeTags[]=summer-sale": "10 of 7998",
		"tags[]=a" + strings.Repeat("-a", 30): "0 of 0", "itemsPerPage=3000&page=3": "2000 of 8000",
	} {
		found, _ := list(query)
		assert.Equal(t, want, found, query)
	}
}

func TestHealthAndPreflightNeedNoKey(t *testing.T) {
	s := compattest.Start(t, shlink.New)
	preflight := s.Expect(204, "OPTIONS /rest/v3/short-urls/a", "", "Origin: https://app.example", "Access-Control-Request-Headers: x-api-key").Header
	require.Equal(t, "DELETE,GET,PATCH x-api-key", preflight.Get("Access-Control-Allow-Methods")+" "+preflight.Get("Access-Control-Allow-Headers"))
	require.Contains(t, s.Expect(200, "GET /rest/v3/health", "", "X-Api-Key: wrong").Body, `"status":"pass"`)

	down := compattest.Start(t, shlink.New)
	down.Store.Down()
	defer down.Store.Intercept(nil)
	require.Contains(t, down.Expect(http.StatusServiceUnavailable, "GET /rest/health", "").Body, `"status":"fail"`)
}
