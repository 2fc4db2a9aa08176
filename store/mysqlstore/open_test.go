package mysqlstore

import (
	"database/sql"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shortkit/shortkit/internal/testenv"
	"github.com/shortkit/shortkit/internal/testenv/mysqltest"
)

func TestParseURL(t *testing.T) {
	got, err := parseURL("mysql://app:p%40ss%2F@[::1]/my%20shop?table=links&pool_max_conns=3&connect_timeout=9&ssl-mode=required")
	require.NoError(t, err)
	c := got.driver
	assert.Equal(t, []string{"app", "p@ss/", "[::1]:3306", "my shop", "links"}, []string{c.User, c.Passwd, c.Addr, c.DBName, got.table})
	assert.Equal(t, 3, got.poolSize)
	assert.Equal(t, 9*time.Second, c.Timeout)
	assert.NotNil(t, c.TLS)
	assert.False(t, c.AllowFallbackToPlaintext)

	got, err = parseURL("mysql://db:3307/shop")
	require.NoError(t, err)
	assert.Equal(t, []string{"db:3307", "shortkit"}, []string{got.driver.Addr, got.table})
	assert.True(t, got.driver.AllowFallbackToPlaintext)
}

func TestBadURLsAreExplainedWithoutSecrets(t *testing.T) {
	const good = "mysql://app:hunter2@db/app?"
	for url, want := range map[string]string{
		"app:hunter2@tcp(db)/app":             "want mysql://",
		"mysql://app:hunter2@tcp(db:1)/app":   "host:port",
		"mysql://app:hunter2":                 "host:port",
		"mysql://app:1#hunter2@db/app":        "percent-encoded",
		"mysql://app:hunter2%zz@db/app":       "percent-encoded",
		"mysql://app:x@hunter2@db/app":        "percent-encode",
		"mysql://app:1/hunter2@db/app":        "percent-encode",
		"mysql://app:hunter2@db":              "name a database",
		"mysql://app:hunter2@/app":            "name a host",
		"mysql://db/app?password=x&hunter2":   "not one of table,",
		good + "table=%zz":                    "percent-encode",
		good + "pool_max_conns=0":             "pool_max_conns",
		good + "connect_timeout=5s":           "connect_timeout",
		good + "ssl-mode=maybe":               "ssl-mode must be",
		good + "ssl-mode=VERIFY_CA":           "needs ssl-ca",
		good + "ssl-mode=REQUIRED&ssl-ca=pem": "needs ssl-mode",
		good + "ssl-ca=absent.pem":            "absent.pem",
		good + "ssl-ca=open_test.go":          "no certificate in PEM form",
	} {
		_, err := parseURL(url)
		require.ErrorContains(t, err, want, url)
		require.NotContains(t, err.Error(), "hunter2")
	}
}

func TestNewValidates(t *testing.T) {
	_, err := New(nil)
	require.ErrorContains(t, err, "database is nil")
	_, err = New(new(sql.DB), WithLogger(nil))
	require.ErrorContains(t, err, "logger is nil")
	_, err = New(new(sql.DB), WithTable("a`b"))
	require.ErrorContains(t, err, "lower-case")
}

func FuzzParseURL(f *testing.F) {
	f.Add("p@ss/#", "db:3306/app?table=links&ssl-mode=REQUIRED")
	f.Add("", "[::1]/app?pool_max_conns=0")
	f.Add("%", "/app?socket=/run/mysqld.sock")
	f.Fuzz(func(t *testing.T, suffix, server string) {
		const secret = "hunter2"
		// ssl-ca is left out because it opens a file.
		if plain, _ := url.QueryUnescape(server); strings.Contains(server+plain, secret) || strings.Contains(server+plain, "ssl-ca") {
			t.Skip()
		}
		got, err := parseURL("mysql://" + url.UserPassword("app", secret+suffix).String() + "@" + server)
		if err != nil {
			require.NotContains(t, err.Error(), secret)
			return
		}
		require.Equal(t, secret+suffix, got.driver.Passwd)
		require.Positive(t, got.poolSize)
		require.Positive(t, got.driver.Timeout)
		require.Equal(t, map[string]string{"autocommit": "1"}, got.driver.Params)
	})
}

func refuses(t *testing.T, url, want string) {
	t.Helper()
	_, err := Open(t.Context(), url)
	require.ErrorContains(t, err, want)
	require.NotContains(t, err.Error(), mysqltest.Password)
}

func (srv server) opening(t *testing.T) {
	t.Run("failures name their cause", func(t *testing.T) {
		good := srv.NewURL(t)
		refuses(t, strings.Replace(good, "@", "x@", 1), "Access denied")
		refuses(t, strings.Replace(good, "/shortkit?", "/absent?", 1), "'absent'")
		refuses(t, good+"&table=Links", "lower-case")

		frozen := testenv.NewProxy(t, srv.Addr)
		frozen.Freeze()
		refuses(t, strings.Replace(good, srv.Addr, frozen.Addr, 1)+"&connect_timeout=1", "deadline exceeded")
	})
	t.Run("through a socket", func(t *testing.T) {
		s := open(t, strings.Replace(srv.NewURL(t), srv.Addr, "", 1)+"&ssl-mode=&socket="+srv.Socket)
		holds(t, s, insert(t, s, "key"))
	})
	t.Run("Close closes only what Open made", func(t *testing.T) {
		opened := open(t, srv.NewURL(t))
		borrowing, err := New(opened.db)
		require.NoError(t, err)
		require.NoError(t, borrowing.Close())
		insert(t, opened, "key")

		require.NoError(t, opened.Close())
		_, err = opened.Get(t.Context(), "key")
		require.ErrorContains(t, err, "closed")
	})
}

func (srv server) overTLS(t *testing.T) {
	srv.setGlobal(t, "require_secure_transport", "ON")
	url := srv.NewURL(t) + "&ssl-mode="
	trusted, stranger := "&ssl-ca="+srv.authority.CAFile, "&ssl-ca="+testenv.NewAuthority(t).CAFile
	// The socket leads to the server, whose certificate lacks this host's name.
	misnamed := strings.Replace(url, srv.Addr, "db.invalid", 1)
	socket := "&socket=" + srv.Socket

	for _, url := range []string{url, url + "REQUIRED", url + trusted, url + "VERIFY_IDENTITY" + trusted, misnamed + "VERIFY_CA" + trusted + socket} {
		s := open(t, url)
		holds(t, s, insert(t, s, url))
		var name, cipher string
		require.NoError(t, s.db.QueryRowContext(t.Context(), "SHOW SESSION STATUS LIKE 'Ssl_cipher'").Scan(&name, &cipher))
		require.NotEmpty(t, cipher, url)
	}
	refuses(t, url+"DISABLED", "mysqlstore: connect")
	refuses(t, url+"VERIFY_IDENTITY", "certificate")
	refuses(t, url+stranger, "unknown authority")
	refuses(t, url+"VERIFY_CA"+stranger, "unknown authority")
	refuses(t, misnamed+trusted+socket, "not db.invalid")
}

func TestOnlyPreferredFallsBackToPlainText(t *testing.T) {
	url := mysqltest.StartMariaDB(t, "--skip-ssl").NewURL(t)
	s := open(t, url+"&ssl-mode=PREFERRED")
	holds(t, s, insert(t, s, "key"))
	refuses(t, url+"&ssl-mode=REQUIRED", "does not support TLS")
}
