package benchmarks

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/xuri/excelize/v2"

	"github.com/shortkit/shortkit/accounts"
	"github.com/shortkit/shortkit/analytics"
	"github.com/shortkit/shortkit/internal/testenv"
	"github.com/shortkit/shortkit/internal/testenv/backends"
	"github.com/shortkit/shortkit/internal/testenv/servertest"
	"github.com/shortkit/shortkit/shortener"
	"github.com/shortkit/shortkit/transfer"
	"github.com/shortkit/shortkit/transfer/workbook"
)

// feature is one thing that users do, through each interface that has it.
type feature struct {
	name string
	// prepare, unless nil, comes before each call, and is not timed.
	prepare func()
	library func() error
	http    func()
	cli     func() []string
}

// BenchmarkFeatures times what tenants, campaigns and a company's people do.
func BenchmarkFeatures(b *testing.B) {
	for _, backend := range []backends.Backend{backends.SQLite, backends.Postgres} {
		for _, links := range sizes {
			b.Run(fmt.Sprintf("store=%s/links=%d", backend.Name, links), func(b *testing.B) {
				c := newCompany(b, backend, links)
				// Those that add links come last, so that the others meet the stated size.
				for _, group := range []func() []feature{c.visits, c.lists, c.reports, c.settings, c.otherAPIs, c.changes, c.additions} {
					for _, f := range group() {
						c.time(b, f)
					}
				}
			})
		}
	}
}

func (c *company) time(b *testing.B, f feature) {
	run := func(via string, call func(b *testing.B)) {
		b.Run("op="+f.name+"/via="+via, func(b *testing.B) {
			prepare := func() {
				if f.prepare != nil {
					b.StopTimer()
					f.prepare()
					b.StartTimer()
				}
			}
			// The first call fills caches, and adds up a sum that later ones may be given.
			prepare()
			began := time.Now()
			call(b)
			first := time.Since(began)
			for b.Loop() {
				prepare()
				call(b)
			}
			b.ReportMetric(float64(first), "first-ns")
		})
	}
	if f.library != nil {
		run("library", func(b *testing.B) { check(b, f.library()) })
	}
	if f.http != nil {
		run("http", func(*testing.B) { f.http() })
	}
	if f.cli != nil {
		run("cli", func(b *testing.B) { command(b, append(f.cli(), c.storeFlags...)...) })
	}
}

func (c *company) send(status int, request string, headers ...string) func() {
	return func() { c.server.Expect(status, request, "", headers...) }
}

func words(line string) func() []string { return func() []string { return strings.Fields(line) } }

func fresh() string { return fmt.Sprintf("n%x", rand.Uint64()) }

func (c *company) visits() []feature {
	visit := func(name, host, path string, status int) feature {
		return feature{name: "visit-" + name, http: c.send(status, "GET /"+path, "Host: "+host), library: func() error {
			err := errOf(c.s.Visit(c.b.Context(), &shortener.Visit{Host: host, Code: path, UserAgent: testenv.Desktop}))
			if status == 404 {
				return unless(err, shortener.ErrNotFound)
			}
			return err
		}}
	}
	return []feature{
		visit("forwarded-path", "s.example", "docs/guide/install", 302),
		visit("alias-with-slash", "s.example", "team/wiki", 302),
		visit("other-domain", "go7.example", "shop", 302),
		visit("expired-url", "s.example", "over", 302),
		visit("button", "s.example", "button", 200),
		visit("unknown-path", "s.example", "wp/admin/js/x/y.php", 404),
	}
}

func (c *company) lists() []feature {
	ctx, began := c.b.Context(), time.Now()
	first, err := c.s.Get(ctx, "over")
	check(c.b, err)
	early := first.CreatedAt.Add(time.Millisecond)
	list := func(name, params string, q shortener.Query, scope ...shortener.Scope) feature {
		return feature{
			name: "list-by-" + name,
			http: func() { require.Positive(c.b, c.follow("GET /api/links?"+params, "")) },
			library: func() error {
				links, err := c.walk(ctx, q, scope...)
				require.Positive(c.b, links)
				return err
			},
		}
	}
	return []feature{
		list("tag", "tag=first", shortener.Query{Tag: "first"}),
		list("external-id", "externalID=first-0", shortener.Query{ExternalID: "first-0"}),
		list("owner", "owner=founder", shortener.Query{}, shortener.OwnedBy("founder")),
		list("owner-and-tag", "owner=founder&tag=first", shortener.Query{Tag: "first"}, shortener.OwnedBy("founder")),
		list("domain", "domain=go7.example", shortener.Query{}, shortener.Domain("go7.example")),
		list("early-date", "createdTo="+url.QueryEscape(early.Format(time.RFC3339Nano)), shortener.Query{CreatedTo: early}),
		list("late-date", "createdTo="+url.QueryEscape(began.Format(time.RFC3339Nano)), shortener.Query{CreatedTo: began}),
		list("rare-state", "state=disabled", shortener.Query{State: "disabled"}),
		list("common-words", "q=cafe+ete", shortener.Query{Search: "cafe ete"}),
		list("rare-words", "q=first-99", shortener.Query{Search: "first-99"}),
	}
}

func (c *company) reports() []feature {
	ctx := c.b.Context()
	stats := func(name, params, flags string, q shortener.Query, scope ...shortener.Scope) feature {
		return feature{
			name: "stats-of-" + name, http: c.send(200, "GET /api/stats?"+params), cli: words("stats " + flags),
			library: func() error { return errOf(c.s.Summarize(ctx, q, analytics.Range{}, 10, scope...)) },
		}
	}
	export := func(name, params, flags string, q shortener.Query) feature {
		return feature{
			name: "export-" + name, http: c.send(200, "GET /api/export?format=csv&"+params), cli: words("export --format csv " + flags),
			library: func() error { return errOf(transfer.Write(io.Discard, transfer.CSV, c.s.ExportSelection(ctx, q))) },
		}
	}
	return []feature{
		stats("tag", "tag=first", "--tag first", shortener.Query{Tag: "first"}),
		stats("owner", "owner=person20@example.com", "--owner person20@example.com", shortener.Query{}, shortener.OwnedBy("person20@example.com")),
		stats("all", "", "", shortener.Query{}),
		{name: "stats-by-hour-as-csv", http: c.send(200, "GET /api/stats?tag=first&interval=hour&format=csv&from="+time.Now().UTC().Format(time.DateOnly))},
		{name: "tags", http: c.send(200, "GET /api/tags")},
		export("tag", "tag=first", "--tag first", shortener.Query{Tag: "first"}),
		export("all", "", "", shortener.Query{}),
	}
}

func (c *company) settings() []feature {
	ctx := c.b.Context()
	return []feature{
		{name: "list-keys", library: func() error { return errOf(c.people.Keys(ctx)) }, http: c.send(200, "GET /api/keys"), cli: words("keys list")},
		{
			name: "create-key",
			http: func() { c.server.Expect(201, "POST /api/keys", `{"owner":"`+fresh()+`"}`) },
			cli:  func() []string { return []string{"keys", "create", "--owner", fresh()} },
			library: func() error {
				_, _, err := c.people.CreateKey(ctx, accounts.KeyRequest{Owner: fresh()})
				return err
			},
		},
		{
			name: "put-team",
			http: func() {
				c.server.Expect(200, "PUT /api/teams/team-1", `{"members":{"`+fresh()+`@example.com":"read"}}`)
			},
			library: func() error {
				return errOf(c.people.PutTeam(ctx, accounts.Team{Name: "team-1", Members: map[string]accounts.Role{fresh() + "@example.com": "read"}}))
			},
		},
		{
			name:    "put-domain",
			http:    func() { c.server.Expect(200, "PUT /api/domains/go1.example", `{"rootURL":"`+newURL()+`"}`) },
			library: func() error { return errOf(c.s.PutDomain(ctx, shortener.Site{Host: "go1.example", RootURL: newURL()})) },
		},
		{
			name: "deny-host", prepare: func() { check(c.b, c.s.SetDenied(ctx, "worse.example", false)) },
			http:    c.send(204, "PUT /api/denied-hosts/worse.example"),
			library: func() error { return c.s.SetDenied(ctx, "worse.example", true) },
		},
	}
}

func (c *company) changes() []feature {
	ctx, all := c.b.Context(), func(links int) { require.Equal(c.b, campaignLinks, links) }
	finish := func(q shortener.Query, step func(shortener.Bulk) (shortener.Progress, error)) error {
		progress, err := shortener.Finish(shortener.Bulk{Query: q}, step)
		all(progress.Done)
		return err
	}
	var name, etag string
	newTenant := func() {
		name = fresh()
		c.campaign(name, name)
	}
	return []feature{
		{
			name: "hand-over-if-unchanged",
			prepare: func() {
				l, err := c.s.Get(ctx, "docs")
				check(c.b, err)
				etag = l.ETag
			},
			library: func() error {
				return errOf(c.s.Edit(ctx, "docs", shortener.Change{Owner: new(fresh())}, shortener.IfMatch(etag)))
			},
			http: func() {
				c.server.Expect(200, "PATCH /api/links/docs", `{"owner":"`+fresh()+`"}`, `If-Match: "`+etag+`"`)
			},
		},
		{name: "history", library: func() error { return errOf(c.s.History(ctx, "docs", shortener.Query{})) }, http: c.send(200, "GET /api/links/docs/history")},
		{name: "audit", library: func() error { return errOf(c.s.Audit(ctx, shortener.Query{})) }, http: c.send(200, "GET /api/audit")},
		{
			name: "bulk-edit", prepare: newTenant,
			library: func() error {
				return finish(shortener.Query{Tag: name}, func(bulk shortener.Bulk) (shortener.Progress, error) {
					return c.s.EditAll(ctx, bulk, shortener.Change{AddTags: []string{"sent"}})
				})
			},
			http: func() { all(c.follow("POST /api/bulk/edit?tag="+name, `{"addTags":["sent"]}`)) },
			cli:  func() []string { return []string{"bulk", "edit", "--tag", name, "--add-tag", "sent"} },
		},
		{
			name: "bulk-delete", prepare: newTenant,
			library: func() error {
				return finish(shortener.Query{Tag: name}, func(bulk shortener.Bulk) (shortener.Progress, error) { return c.s.DeleteAll(ctx, bulk) })
			},
			http: func() { all(c.follow("POST /api/bulk/delete?tag="+name, "")) },
			cli:  func() []string { return []string{"bulk", "delete", "--tag", name} },
		},
		{
			name: "erase-owner", prepare: newTenant,
			library: func() error {
				return finish(shortener.Query{}, func(bulk shortener.Bulk) (shortener.Progress, error) { return c.s.EraseOwner(ctx, name, bulk) })
			},
			http: func() { all(c.follow("DELETE /api/owners/"+name+"?dryRun=false", "")) },
			cli:  func() []string { return []string{"erase", name} },
		},
	}
}

func (c *company) otherAPIs() []feature {
	const shlinkKey, yourls = "X-Api-Key: " + servertest.Key, "GET /yourls-api.php?format=json&signature=" + servertest.Key + "&action="
	return []feature{
		{name: "shlink-list", http: c.send(200, "GET /rest/v3/short-urls", shlinkKey)},
		{name: "shlink-list-by-tag", http: c.send(200, "GET /rest/v3/short-urls?tags[]=first", shlinkKey)},
		{name: "shlink-tags", http: c.send(200, "GET /rest/v3/tags", shlinkKey)},
		{name: "shlink-visits", http: c.send(200, "GET /rest/v3/visits", shlinkKey)},
		{name: "yourls-top", http: c.send(200, yourls+"stats&filter=top&limit=10")},
		{name: "yourls-totals", http: c.send(200, yourls+"db-stats")},
		{name: "shlink-create", http: func() { c.server.Expect(200, "POST /rest/v3/short-urls", `{"longUrl":"`+newURL()+`"}`, shlinkKey) }},
		{name: "yourls-create", http: func() { c.server.Expect(200, yourls+"shorturl&url="+url.QueryEscape(newURL()), "") }},
	}
}

func (c *company) additions() []feature {
	ctx := c.b.Context()
	personal := func() shortener.Request {
		req := variedRequest(1)
		req.Domain = "go3.example"
		req.ExternalID = fresh()
		return req
	}
	asJSON := func(value any) string {
		text, _ := json.Marshal(value)
		return string(text)
	}
	var in file
	importing := func(name string, prepare func(), params, flags string, options transfer.ImportOptions) feature {
		options.Workbook = workbook.AsCSV
		return feature{
			name: "import-1000-" + name, prepare: prepare,
			library: func() error {
				report, err := transfer.Import(ctx, c.s, strings.NewReader(in.content), options)
				require.Zero(c.b, report.Refused)
				return err
			},
			http: func() {
				require.Contains(c.b, c.server.Expect(200, "POST /api/import?"+params, in.content).Body, `"refused":0`)
			},
			cli: func() []string { return append([]string{"import", in.path}, strings.Fields(flags)...) },
		}
	}
	// A European spreadsheet's CSV. Its keywords begin with prefix, or are new if that is empty.
	saved := func(prefix string) func() {
		return func() {
			text := "Links;;;\r\n\r\nKeyword;Long URL;Title;Created\r\n"
			var rows strings.Builder
			for i := range 1000 {
				fmt.Fprintf(&rows, "%s-%d;%s;Caf\xe9 %s;%02d.03.2026\r\n", cmp.Or(prefix, fresh()), i, newURL(), fresh(), 1+i%28)
			}
			in = c.file("saved.csv", text+rows.String())
		}
	}
	sheet := func() {
		book := excelize.NewFile()
		check(c.b, book.SetSheetRow("Sheet1", "A1", &[]string{"keyword", "url", "title"}))
		for i := range 1000 {
			check(c.b, book.SetSheetRow("Sheet1", fmt.Sprint("A", i+2), &[]string{fresh(), newURL(), titles[i%len(titles)]}))
		}
		content, err := book.WriteToBuffer()
		check(c.b, err)
		in = c.file("saved.xlsx", content.String())
	}
	const page = "windows-1252"
	return []feature{
		{
			name:    "create-personal",
			library: func() error { return errOf(c.s.Create(ctx, personal())) },
			http:    func() { c.server.As(c.member).Expect(201, "POST /api/shorten?owner=team-0", asJSON(personal())) },
		},
		{
			name:    "create-1000-and-post-events",
			library: func() error { c.delivered(func() { fill(c.b, c.hooked, shortener.MaxBatch) }); return nil },
			http: func() {
				batch := asJSON(map[string][]shortener.Request{"links": newRequests(shortener.MaxBatch)})
				c.delivered(func() { c.hookedServer.Expect(200, "POST /api/shorten/batch", batch) })
			},
		},
		importing("rows", saved(""), "encoding="+page, "--encoding "+page, transfer.ImportOptions{Encoding: page}),
		importing("updates", saved("kept"), "update=true&encoding="+page, "--update --encoding "+page, transfer.ImportOptions{Encoding: page, Update: true}),
		importing("from-a-workbook", sheet, "", "", transfer.ImportOptions{}),
	}
}
