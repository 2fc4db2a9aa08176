package fastlistener

import (
	"net"
	"sync"
	"sync/atomic"

	"github.com/shortkit/shortkit/internal/halfclose"
)

// sampleSize is how many connections are compared to find one to close.
const sampleSize = 32

// Limit bounds the open connections of any number of listeners together. When it
// is reached, a new connection closes one that has long been silent, so that idle
// or stalled clients cannot keep others out.
type Limit struct {
	most int
	// clock counts the connections that were accepted, and dates their activity.
	clock atomic.Int64

	mu   sync.Mutex
	open map[*limitedConn]struct{}
}

// NewLimit returns a limit of most connections, or fewer if the process may not
// have so many files open and still reach its store.
func NewLimit(most int) *Limit {
	return &Limit{most: max(1, min(most, descriptors()*3/4)), open: map[*limitedConn]struct{}{}}
}

// Wrap is the package's [Wrap], within the limit.
func (lim *Limit) Wrap(l net.Listener) net.Listener { return limitedListener{Wrap(l), lim} }

type limitedListener struct {
	net.Listener
	limit *Limit
}

func (l limitedListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	c := &limitedConn{Conn: halfclose.Of(conn), limit: l.limit}
	c.activeAt.Store(l.limit.clock.Add(1))
	if quietest := l.limit.admit(c); quietest != nil {
		_ = quietest.Close() // its server sees a client that has left
	}
	return c, nil
}

// admit returns the connection to close in c's place, if there is no room.
func (lim *Limit) admit(c *limitedConn) (quietest *limitedConn) {
	lim.mu.Lock()
	defer lim.mu.Unlock()
	if len(lim.open) >= lim.most {
		sampled := 0
		for other := range lim.open {
			if quietest == nil || other.activeAt.Load() < quietest.activeAt.Load() {
				quietest = other
			}
			if sampled++; sampled == sampleSize {
				break
			}
		}
		delete(lim.open, quietest)
	}
	lim.open[c] = struct{}{}
	return quietest
}

type limitedConn struct {
	halfclose.Conn
	limit    *Limit
	activeAt atomic.Int64
}

// Write is what counts as activity. A client that trickles in a request has none.
func (c *limitedConn) Write(p []byte) (int, error) {
	c.activeAt.Store(c.limit.clock.Load())
	return c.Conn.Write(p)
}

func (c *limitedConn) Close() error {
	c.limit.mu.Lock()
	delete(c.limit.open, c)
	c.limit.mu.Unlock()
	return c.Conn.Close()
}
