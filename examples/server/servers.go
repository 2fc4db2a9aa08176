package main

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/shortkit/shortkit/httpadapter"
	"github.com/shortkit/shortkit/httpadapter/fastlistener"
	"github.com/shortkit/shortkit/httpadapter/fastredirect"
)

// shutdownTimeout is how long requests under way get to finish.
const shutdownTimeout = 15 * time.Second

func listen(ctx context.Context, limit *fastlistener.Limit, flag, address string) (net.Listener, error) {
	// Timeouts end a dead connection. TCP keep-alives would cost each new one four system calls.
	config := net.ListenConfig{KeepAlive: -1}
	listener, err := config.Listen(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w: choose another address with %s", err, flag)
	}
	return limit.Wrap(listener), nil
}

// servers are listeners that stop together.
type servers struct {
	limit       *fastlistener.Limit
	idleTimeout time.Duration
	// failed gets the error of the first that stops by itself.
	failed    chan error
	shutdowns []func(context.Context) error
}

func newServers(limit *fastlistener.Limit, idleTimeout time.Duration) *servers {
	return &servers{limit: limit, idleTimeout: idleTimeout, failed: make(chan error, 1)}
}

func (s *servers) start(listener net.Listener, serve func(net.Listener) error, shutdown func(context.Context) error) {
	s.shutdowns = append(s.shutdowns, shutdown)
	go func() {
		select {
		case s.failed <- serve(listener):
		default:
		}
	}()
}

// startHTTP serves plain HTTP if secured is nil.
func (s *servers) startHTTP(listener net.Listener, handler http.Handler, secured *tls.Config) {
	server := &http.Server{
		Handler: handler, MaxHeaderBytes: 16 << 10,
		ReadTimeout: 15 * time.Second, WriteTimeout: time.Minute, IdleTimeout: s.idleTimeout,
		TLSConfig: secured, ErrorLog: log.New(withoutHandshakes{slog.Default()}, "", 0),
	}
	serve := server.Serve
	if secured != nil {
		serve = func(l net.Listener) error { return server.ServeTLS(l, "", "") }
	}
	s.start(listener, serve, server.Shutdown)
}

func (s *servers) startFast(listener net.Listener, h *httpadapter.Handler) {
	server := fastredirect.NewServer(h, fastredirect.WithIdleTimeout(s.idleTimeout))
	s.start(listener, server.Serve, server.ShutdownWithContext)
}

// withoutHandshakes logs net/http's errors, but for those of connections, which
// name the visitor's address and which any scanner can cause.
type withoutHandshakes struct{ logger *slog.Logger }

func (w withoutHandshakes) Write(line []byte) (int, error) {
	ofConnection := bytes.Contains(line, []byte("TLS handshake")) || bytes.HasPrefix(line, []byte("http2:"))
	if !ofConnection || bytes.Contains(line, []byte("panic serving")) {
		w.logger.Error(string(bytes.TrimSpace(line)))
	}
	return len(line), nil
}

// shutDown waits for the requests under way. A client that stalls is no failure of ours.
func (s *servers) shutDown() error {
	ctx, cancel := context.WithTimeout(context.Background(), shutdownTimeout)
	defer cancel()
	errs := make([]error, len(s.shutdowns))
	var group sync.WaitGroup
	for i, shutdown := range s.shutdowns {
		group.Go(func() {
			if errs[i] = shutdown(ctx); errors.Is(errs[i], context.DeadlineExceeded) {
				slog.Warn("abandoning requests that did not finish in time")
				errs[i] = nil
			}
		})
	}
	group.Wait()
	return errors.Join(errs...)
}
