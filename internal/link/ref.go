package link

import (
	"crypto/rand"
	"encoding/hex"
	"strconv"
	"strings"

	"github.com/shortkit/shortkit/internal/wire"
)

// ID identifies a link for life. Counts hang on it, so a reused alias starts
// from zero.
type ID [12]byte

// NewID returns a random ID.
func NewID() (id ID) {
	_, _ = rand.Read(id[:]) // never fails
	return id
}

// String returns the ID in hexadecimal.
func (id ID) String() string { return hex.EncodeToString(id[:]) }

// Key is where a link is looked up. The default domain is empty.
type Key struct {
	Domain string
	Code   string
}

// Own returns a copy of the link's key. It uses the link's own bytes where it can,
// so that comparing the key brings the long URL into the processor's cache too.
func (l *Link) Own(key Key) Key {
	if own := (Key{Domain: l.Domain, Code: l.Code}); own == key {
		return own
	}
	return Key{Domain: strings.Clone(key.Domain), Code: strings.Clone(key.Code)}
}

// Prefix starts the key of every link's record.
const Prefix = "l:"

// String returns the key of the link's record.
func (k Key) String() string { return Prefix + k.Domain + "/" + k.Code }

// ParseKey reverses [Key.String].
func ParseKey(s string) (Key, bool) {
	rest, isLink := strings.CutPrefix(s, Prefix)
	domain, code, ok := strings.Cut(rest, "/")
	return Key{Domain: domain, Code: code}, isLink && ok
}

// Ref names the link that another record belongs to.
type Ref struct {
	ID  ID
	Key Key
}

// Append appends the Ref to a document.
func (ref Ref) Append(b []byte) []byte {
	b = append(b, ref.ID[:]...)
	b = wire.AppendString(b, ref.Key.Domain)
	return wire.AppendString(b, ref.Key.Code)
}

// ReadRef reads what [Ref.Append] wrote.
func ReadRef(r *wire.Reader) (ref Ref) {
	copy(ref.ID[:], r.Fixed(len(ref.ID)))
	ref.Key = Key{Domain: r.Text(), Code: r.Text()}
	return ref
}

// ETag names a version of a link's record.
func ETag(version int64) string {
	if version == 0 {
		return ""
	}
	return strconv.FormatInt(version, 36)
}
