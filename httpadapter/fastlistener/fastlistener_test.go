package fastlistener_test

import (
	"crypto/sha256"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/nettest"

	"github.com/shortkit/shortkit/httpadapter/fastlistener"
)

func connect(t *testing.T) (server net.Conn, client *net.TCPConn) {
	t.Helper()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	client, err = net.DialTCP("tcp", nil, listener.Addr().(*net.TCPAddr))
	require.NoError(t, err)
	server, err = fastlistener.Wrap(listener).Accept()
	require.NoError(t, err)
	t.Cleanup(func() { _, _, _ = listener.Close(), server.Close(), client.Close() })
	return server, client
}

func TestItIsAConn(t *testing.T) {
	nettest.TestConn(t, func() (_, _ net.Conn, stop func(), _ error) {
		server, client := connect(t)
		return server, client, func() { _, _ = server.Close(), client.Close() }, nil
	})
}

func TestAWriteLargerThanTheSocketsBufferArrivesWhole(t *testing.T) {
	server, client := connect(t)
	sent := make([]byte, 16<<20)
	_, _ = rand.NewChaCha8([32]byte{1}).Read(sent)
	go func() {
		n, err := server.Write(sent)
		assert.NoError(t, err)
		assert.Equal(t, len(sent), n)
		assert.NoError(t, server.Close())
	}()
	received, err := io.ReadAll(client)
	require.NoError(t, err)
	assert.Equal(t, sha256.Sum256(sent), sha256.Sum256(received))
}

// HTTP servers tell a client that left from a broken one by these.
func TestReadErrorsAreTheUsualOnes(t *testing.T) {
	for want, cause := range map[error]func(server net.Conn, client *net.TCPConn) error{
		io.EOF:                 func(_ net.Conn, client *net.TCPConn) error { return client.Close() },
		net.ErrClosed:          func(server net.Conn, _ *net.TCPConn) error { return server.Close() },
		os.ErrDeadlineExceeded: func(server net.Conn, _ *net.TCPConn) error { return server.SetDeadline(time.Now()) },
		syscall.ECONNRESET: func(_ net.Conn, client *net.TCPConn) error {
			require.NoError(t, client.SetLinger(0))
			return client.Close()
		},
	} {
		server, client := connect(t)
		require.NoError(t, cause(server, client))
		_, err := server.Read(make([]byte, 10))
		require.ErrorIs(t, err, want)
		if failure := new(*net.OpError); want != io.EOF { //nolint:errorlint // the key itself
			require.ErrorAs(t, err, failure)
			assert.Equal(t, "read", (*failure).Op)
		}
	}
}

func TestAnExchangeAllocatesNothing(t *testing.T) {
	server, client := connect(t)
	buf := make([]byte, 1)
	assert.Zero(t, testing.AllocsPerRun(100, func() {
		for _, step := range [...]func([]byte) (int, error){client.Write, server.Read, server.Write, client.Read} {
			if _, err := step(buf); err != nil {
				t.Fatal(err)
			}
		}
	}))
}

func TestTheSameDeadlineIsSetAgainAfterOneDirectionHasChanged(t *testing.T) {
	server, _ := connect(t)
	past := time.Now()
	require.NoError(t, server.SetDeadline(past))
	require.NoError(t, server.SetWriteDeadline(time.Time{}))
	require.NoError(t, server.SetDeadline(past))
	_, err := server.Write([]byte("x"))
	require.ErrorIs(t, err, os.ErrDeadlineExceeded)
}
