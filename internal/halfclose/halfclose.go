// Package halfclose lets a wrapper of connections keep their CloseWrite, by which
// net/http finishes a response before it drops a request's unread body.
package halfclose

import "net"

// Conn is what such a wrapper embeds.
type Conn interface {
	net.Conn
	CloseWrite() error
}

// Of returns conn, with a CloseWrite that does nothing if it had none.
func Of(conn net.Conn) Conn {
	if half, ok := conn.(Conn); ok {
		return half
	}
	return whole{conn}
}

type whole struct{ net.Conn }

func (whole) CloseWrite() error { return nil }
