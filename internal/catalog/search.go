package catalog

import (
	"bytes"
	"net/url"
	"strings"
	"sync/atomic"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/idna"
	"golang.org/x/text/unicode/norm"

	"github.com/shortkit/shortkit/internal/codes"
	"github.com/shortkit/shortkit/internal/link"
	"github.com/shortkit/shortkit/internal/longurl"
	"github.com/shortkit/shortkit/model"
)

const (
	// maxConditions bounds the words of a search, and the tags of a selection.
	maxConditions = 32
	maxSearch     = longurl.MaxLength
)

// search is the words that a link must have, without letter case or accents.
type search [][]byte

func newSearch(text string) (words search, err error) {
	if len(text) > maxSearch {
		return nil, model.Invalid("q", "has %d bytes, and the limit is %d", len(text), maxSearch)
	}
	words = bytes.Fields(appendPlain(nil, text))
	if len(words) > maxConditions {
		return nil, model.Invalid("q", "has %d words, and the limit is %d", len(words), maxConditions)
	}
	// Text of nothing but accents must find nothing, not everything.
	if len(words) == 0 {
		words = search{[]byte(text)}
	}
	return words, nil
}

func (words search) finds(l *link.Link) bool {
	text := make([]byte, 0, 512)
	text = appendPlain(text, l.LongURL)
	if strings.Contains(l.LongURL, "%") || strings.Contains(l.LongURL, "xn--") {
		text = appendPlain(text, asTyped(l.LongURL))
	}
	for _, field := range [...]string{l.Domain, l.Code, l.Title, l.ExternalID} {
		text = appendPlain(text, field)
	}
	for _, tag := range l.Tags {
		text = appendPlain(text, tag)
	}
	for _, word := range words {
		if !bytes.Contains(text, word) {
			return false
		}
	}
	return true
}

// appendPlain appends s without letter case or accents, and a space.
func appendPlain(b []byte, s string) []byte {
	start := len(b)
	b = append(b, s...)
	for i, c := range b[start:] {
		if c >= utf8.RuneSelf {
			b = b[:start+i]
			for _, letter := range s[i:] {
				b = append(b, plainLetter(letter)...)
			}
			break
		}
		if 'A' <= c && c <= 'Z' {
			b[start+i] = c + 'a' - 'A'
		}
	}
	return append(b, ' ')
}

// plainLetters remembers the letters that have been met, up to the last emoji.
// Working each out again would take half the time of a search.
var plainLetters [0x20000]atomic.Pointer[string]

func plainLetter(letter rune) string {
	if int(letter) >= len(plainLetters) {
		return plainText(string(letter))
	}
	plain := plainLetters[letter].Load()
	if plain == nil {
		plain = new(plainText(string(letter)))
		plainLetters[letter].Store(plain)
	}
	return *plain
}

func plainText(s string) string {
	return strings.Map(func(c rune) rune {
		if unicode.Is(unicode.Mn, c) {
			return -1
		}
		return c
	}, norm.NFD.String(codes.Fold(s)))
}

// asTyped undoes the escapes and punycode of a long URL, as far as it can.
func asTyped(longURL string) string {
	scheme, rest, _ := strings.Cut(longURL, "://")
	host, path, _ := strings.Cut(rest, "/")
	host, _ = idna.ToUnicode(host)
	path, _ = url.PathUnescape(path)
	return scheme + "://" + host + "/" + path
}
