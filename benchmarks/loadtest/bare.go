//go:build linux

package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/valyala/fasthttp"

	"github.com/shortkit/shortkit/httpadapter"
	"github.com/shortkit/shortkit/httpadapter/fastlistener"
	"github.com/shortkit/shortkit/shortener"
	"github.com/shortkit/shortkit/store/sqlitestore"
)

// codeOf is repeated in wrk.lua.
func codeOf(link int) string { return fmt.Sprintf("c%06x", link) }

func longURLOf(link int) string {
	return fmt.Sprintf("https://www.example.com/articles/%d/a-title-of-the-usual-length?utm_source=newsletter", link)
}

func listen(addr string) (net.Listener, error) {
	listener, err := net.Listen("tcp", addr)
	if err == nil && *wrap {
		listener = fastlistener.Wrap(listener)
	}
	return listener, err
}

// serveBare speaks TLS if it is given a certificate.
func serveBare(library, addr, certFile, keyFile string) error {
	links := map[string]string{}
	for link := range baseLinks {
		links["/"+codeOf(link)] = longURLOf(link)
	}
	listener, err := listen(addr)
	if err != nil {
		return err
	}
	if certFile != "" {
		cert, err := tls.LoadX509KeyPair(certFile, keyFile)
		if err != nil {
			return err
		}
		listener = tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{cert}})
	}
	// The load ends by dropping its connections, which is not worth a log.
	quiet := log.New(io.Discard, "", 0)
	if library == bareHTTP {
		server := http.Server{ErrorLog: quiet, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Location", links[r.URL.Path])
			w.WriteHeader(http.StatusFound)
		})}
		return server.Serve(listener)
	}
	server := fasthttp.Server{Logger: quiet, Handler: func(ctx *fasthttp.RequestCtx) {
		ctx.Response.Header.Set("Location", links[string(ctx.Path())])
		ctx.SetStatusCode(http.StatusFound)
	}}
	return server.Serve(listener)
}

// nginxCommand returns the command of an nginx that serves the same map.
func nginxCommand(dir, addr string) ([]string, error) {
	var entries strings.Builder
	for link := range baseLinks {
		fmt.Fprintf(&entries, "/%s %q;\n", codeOf(link), longURLOf(link))
	}
	config := filepath.Join(dir, "nginx.conf")
	return []string{"nginx", "-p", dir, "-e", "stderr", "-c", config}, os.WriteFile(config, fmt.Appendf(nil, `
		daemon off; master_process off; pid nginx.pid; events {}
		http {
			access_log off; keepalive_requests 1000000000; map_hash_max_size 65536; map_hash_bucket_size 128;
			client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
			map $uri $target { %s }
			server { listen %s; return 302 $target; }
		}`, &entries, addr), 0o600)
}

// serveEmbedded is an embedder's service: the handler on net/http, with nothing tuned.
func serveEmbedded(addr, database string) error {
	stopping, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	st, err := sqlitestore.Open(stopping, database)
	if err != nil {
		return err
	}
	s, err := shortener.New(st)
	if err != nil {
		return err
	}
	h, err := httpadapter.New(s)
	if err != nil {
		return err
	}
	listener, err := listen(addr)
	if err != nil {
		return err
	}
	server := &http.Server{Handler: h}
	context.AfterFunc(stopping, func() { _ = server.Close() }) // the load has ended
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return errors.Join(s.Close(context.Background()), st.Close())
}
