//go:build linux

package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net"
	"path/filepath"
	"regexp"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const (
	connections = 64
	apiKey      = "a-key-for-the-load-test"
	mainAddr    = "127.0.0.1:18401"
	fastAddr    = "127.0.0.1:18402"
	metricsAddr = "127.0.0.1:18403"
)

// result is one run of a scenario.
type result struct {
	requests int64
	// cpu is the processor time of the server and its database, to the server's end.
	cpu   time.Duration
	ready time.Duration
	// ratio is the rate as a multiple of B.
	ratio float64
	// peakKB is the server's peak resident memory.
	peakKB int64
	// halfLoad is measured for the mixed scenario.
	halfLoad *latencies
}

func (r result) rate() float64 { return float64(r.requests) / r.cpu.Seconds() }

func (b *bench) run(ctx context.Context, t *testing.T, s scenario) result {
	r := b.measure(ctx, t, s, func(to target) int64 { return b.wrk(ctx, t, s, to) })
	if s.createEvery <= 1 {
		return r
	}
	b.measure(ctx, t, s, func(to target) int64 {
		half := float64(r.requests) / duration.Seconds() / 2
		output, err := onCore(ctx, loadCore, b.self, "-pace", fmt.Sprint(half), "-duration", duration.String(), "-agents", b.path("agents"), to.addr).Output()
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal(output, &r.halfLoad))
		return r.halfLoad.Requests
	})
	return r
}

// command returns how to start a scenario's server.
func (b *bench) command(t *testing.T, s scenario, db *database) []string {
	wrap := fmt.Sprint("-wrap=", s.wrapped)
	switch s.server {
	case nginx:
		command, err := nginxCommand(b.dir, mainAddr)
		require.NoError(t, err)
		return command
	case embedded:
		return []string{b.self, wrap, "-bare", embedded, mainAddr, db.address}
	case bareHTTP, bareFast:
		command := []string{b.self, wrap, "-bare", s.server, mainAddr}
		if s.tls {
			command = append(command, b.authority.CertFile, b.authority.KeyFile)
		}
		return command
	}
	command := []string{
		b.server, "--store", db.url(), "--listen", mainAddr, "--drain", "0",
		"--api-key", "admin:" + apiKey, "--rate-limit", "0", "--url-rate-limit", "0", "--log-level", "error",
	}
	if s.fast {
		command = append(command, "--redirect-listen", fastAddr)
	}
	if s.tls {
		command = append(command, "--base-url", "https://s.example", "--tls-cert", b.authority.CertFile, "--tls-key", b.authority.KeyFile)
	}
	if *profiles != "" {
		command = append(command, "--metrics-listen", metricsAddr)
	}
	return command
}

// measure starts a server, puts load on it, stops it and checks its work.
func (b *bench) measure(ctx context.Context, t *testing.T, s scenario, load func(target) (requests int64)) (r result) {
	ctx, kill := context.WithCancel(ctx)
	defer kill()
	var db database
	if s.stores() {
		db = b.database(ctx, t, s)
	}
	to := target{addr: mainAddr}
	if s.fast {
		to.addr = fastAddr
	}
	if s.tls {
		to.trust = b.authority.ClientConfig()
	}
	// Load must never reach a server that this program did not start.
	free, err := net.Listen("tcp", to.addr)
	require.NoError(t, err)
	require.NoError(t, free.Close())

	server, started := onCore(ctx, serverCore, b.command(t, s, &db)...), time.Now()
	require.NoError(t, server.Start())
	running := process(server.Process.Pid)
	for to.checkAnswers(ctx, 0, 1) != nil && time.Since(started) < 30*time.Second {
		time.Sleep(5 * time.Millisecond)
	}
	r.ready = time.Since(started)
	if !s.skewed {
		require.NoError(t, to.warmUp(ctx, s.links))
	}
	cpuBefore := db.settledCPU() + running.cpuTime()
	if *profiles != "" && s.server == "" {
		go saveProfile(ctx, s)
	}
	r.requests = load(to)
	require.NoError(t, to.checkAnswers(ctx, rand.IntN(s.links-200), 200))
	require.NoError(t, server.Process.Signal(syscall.SIGTERM))
	r.peakKB = running.peakKB()
	ended := server.Wait()
	r.cpu = db.settledCPU() + server.ProcessState.UserTime() + server.ProcessState.SystemTime() - cpuBefore
	if s.stores() {
		require.NoError(t, ended)
		checkStored(ctx, t, db.backend.Open(t, db.address), s, r.requests)
	}
	return r
}

func (b *bench) wrk(ctx context.Context, t *testing.T, s scenario, to target) (requests int64) {
	output, err := onCore(ctx, loadCore, "wrk", "-t1", fmt.Sprint("-c", connections), fmt.Sprintf("-d%.0fs", s.length().Seconds()), "-s", b.path("wrk.lua"),
		to.url(), "--", fmt.Sprint(s.links), fmt.Sprint(s.skewed), fmt.Sprint(s.createEvery), apiKey, b.path("agents"), fmt.Sprint(s.reconnects)).Output()
	require.NoError(t, err)
	_, summary, _ := bytes.Cut(output, []byte("\nresult "))
	var failures int64
	_, err = fmt.Sscan(string(summary), &requests, &failures)
	require.True(t, err == nil && failures == 0 && requests > 0, "wrk reported failures:\n%s", output)
	return requests
}

func saveProfile(ctx context.Context, s scenario) {
	file := filepath.Join(*profiles, regexp.MustCompile(`\W+`).ReplaceAllString(s.name, "-")+".prof")
	url := fmt.Sprintf("http://%s/debug/pprof/profile?seconds=%.0f", metricsAddr, s.length().Seconds()-1)
	_ = onCore(ctx, loadCore, "curl", "-sS", "--retry", "3", "--retry-connrefused", "-o", file, url).Run() // curl says why
}
