//go:build amd64 || arm64

package fastlistener

import (
	"cmp"
	"net"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"
)

// conn takes the usual case itself. It leaves the rest, such as the end of the
// stream or a write that did not go whole, to its TCPConn.
type conn struct {
	*net.TCPConn
	receive, send direction
	// answered says that a write has come since the last read began.
	answered atomic.Bool
	// turns counts the reads that followed a write. prompt says that the peer has
	// lately had its next request in by the time a read had yielded.
	turns  int
	prompt bool

	// deadline is the one that both directions have, or nil if they may differ.
	deadline atomic.Pointer[time.Time]
}

// SetDeadline costs nothing if it changes nothing.
func (c *conn) SetDeadline(t time.Time) error {
	if same := c.deadline.Load(); same != nil && same.Equal(t) {
		return nil
	}
	c.deadline.Store(new(t))
	return c.TCPConn.SetDeadline(t)
}

func (c *conn) SetReadDeadline(t time.Time) error {
	c.deadline.Store(nil)
	return c.TCPConn.SetReadDeadline(t)
}

func (c *conn) SetWriteDeadline(t time.Time) error {
	c.deadline.Store(nil)
	return c.TCPConn.SetWriteDeadline(t)
}

// yield lets other goroutines run before the read that follows an answer, for as
// long as that pays. On a busy server the next request arrives meanwhile, which
// saves a failed read and a wait at the poller.
func (c *conn) yield() bool {
	// The runtime polls only once nothing can run, so every run of yields must end.
	const maxRun = 8
	c.turns++
	if c.turns%maxRun == 0 {
		c.prompt = true
		return false
	}
	if c.prompt {
		runtime.Gosched()
	}
	return c.prompt
}

func wrap(tcp *net.TCPConn) net.Conn {
	raw, err := tcp.SyscallConn()
	if err != nil {
		return tcp
	}
	c := &conn{TCPConn: tcp}
	c.receive.bind(syscall.SYS_RECVFROM, raw.Read)
	c.send.bind(syscall.SYS_SENDTO, raw.Write)
	return c
}

func (c *conn) Read(p []byte) (int, error) {
	c.receive.Lock()
	defer c.receive.Unlock()
	yielded := c.answered.Swap(false) && c.yield()
	n, err := c.receive.transfer(p)
	if yielded && c.receive.waited {
		c.prompt = false
	}
	switch err := err.(type) { //nolint:errorlint // nothing has wrapped it
	case *net.OpError:
		err.Op = "read" // by which servers know a client that left
		return 0, err
	case syscall.Errno:
		return 0, &net.OpError{Op: "read", Net: "tcp", Source: c.LocalAddr(), Addr: c.RemoteAddr(), Err: os.NewSyscallError("read", err)}
	}
	if n == 0 {
		return c.TCPConn.Read(p)
	}
	return n, nil
}

func (c *conn) Write(p []byte) (int, error) {
	c.send.Lock()
	defer c.send.Unlock()
	c.answered.Store(true)
	n, _ := c.send.transfer(p) // a failed socket fails the next write too
	if n == len(p) {
		return n, nil
	}
	more, err := c.TCPConn.Write(p[n:])
	return n + more, err
}

// direction keeps a call's arguments and results, so that making one allocates nothing.
type direction struct {
	sync.Mutex
	// call waits until the socket is ready, and then makes the system call.
	call func() error
	buf  []byte
	n    int
	err  error
	// waited says that the socket was not ready at first.
	waited bool
}

func (d *direction) bind(trap uintptr, whenReady func(func(fd uintptr) (done bool)) error) {
	try := func(fd uintptr) bool {
		const flags = syscall.MSG_DONTWAIT | syscall.MSG_NOSIGNAL
		n, _, errno := syscall.RawSyscall6(trap, fd, uintptr(unsafe.Pointer(&d.buf[0])), uintptr(len(d.buf)), flags, 0, 0)
		if errno == 0 {
			d.n = int(n)
		} else if errno != syscall.EAGAIN && errno != syscall.EINTR {
			d.err = errno
		}
		d.waited = d.waited || errno == syscall.EAGAIN
		return errno != syscall.EAGAIN
	}
	d.call = func() error { return whenReady(try) }
}

// transfer returns 0 and nil if it has nothing to report.
func (d *direction) transfer(p []byte) (n int, err error) {
	d.waited = false
	if d.buf, d.n, d.err = p, 0, nil; len(p) > 0 {
		err = d.call()
	}
	d.buf = nil
	return d.n, cmp.Or(err, d.err)
}
