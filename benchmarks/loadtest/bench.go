//go:build linux

package main

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shortkit/shortkit/internal/testenv"
)

//go:embed wrk.lua
var script []byte

// bench is the files that every run shares.
type bench struct {
	dir, self, server string
	authority         *testenv.Authority
}

func (b *bench) path(name string) string { return filepath.Join(b.dir, name) }

func newBench(ctx context.Context, t *testing.T) *bench {
	// Not the temporary directory, which may be memory and sync nothing.
	dir, err := os.MkdirTemp(cmp.Or(*keep, "."), "loadtest")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, os.RemoveAll(dir)) })
	b := &bench{server: *built, authority: testenv.NewAuthority(t)}
	b.dir, err = filepath.Abs(dir)
	require.NoError(t, err)
	b.self, err = os.Executable()
	require.NoError(t, err)

	browsers := []byte(builtInAgents())
	if *agents != "" {
		browsers, err = os.ReadFile(*agents)
		require.NoError(t, err)
	}
	require.NoError(t, os.WriteFile(b.path("agents"), browsers, 0o600))
	require.NoError(t, os.WriteFile(b.path("wrk.lua"), script, 0o600))
	if b.server == "" {
		b.server = b.path("server")
		output, err := exec.CommandContext(ctx, "go", "build", "-o", b.server, "github.com/shortkit/shortkit/examples/server").CombinedOutput()
		require.NoError(t, err, "%s", output)
	}
	return b
}

func builtInAgents() string {
	var agents strings.Builder
	for version := 121; version <= 140; version++ {
		fmt.Fprintf(&agents, `Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/%[1]d.0.0.0 Safari/537.36
Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/%[1]d.0.0.0 Safari/537.36 Edg/%[1]d.0.0.0
Mozilla/5.0 (Linux; Android 10; K) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/%[1]d.0.0.0 Mobile Safari/537.36
Mozilla/5.0 (iPhone; CPU iPhone OS 18_5 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/18.%[2]d Mobile/15E148 Safari/604.1
Mozilla/5.0 (X11; Linux x86_64; rv:%[1]d.0) Gecko/20100101 Firefox/%[1]d.0
`, version, version-120)
	}
	return agents.String()
}
