package catalog

import (
	"context"
	"encoding/binary"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/shortkit/shortkit/internal/codes"
	"github.com/shortkit/shortkit/internal/link"
	"github.com/shortkit/shortkit/internal/records"
	"github.com/shortkit/shortkit/internal/wire"
	"github.com/shortkit/shortkit/model"
	"github.com/shortkit/shortkit/store"
)

// An index entry is a record of its own, filed under a term: a tag, a domain, an
// external ID, or being disabled or blocked. It is written before its link, so no
// link is ever missed. It is checked against the link when read, so one that
// dangles does no harm, and it is swept.
var entryKind = records.Kind[link.Ref]{
	Prefix: "x:", Format: 1, List: "index", Attached: true,
	Encode: func(b []byte, ref *link.Ref) []byte { return ref.Append(b) },
	Decode: func(r *wire.Reader, ref *link.Ref) { *ref = link.ReadRef(r) },
}

// term is the keyed hash of something that links are indexed by.
type term string

func (c *Catalog) tagTerm(tag string) term       { return term(c.Hasher.Name("tag", codes.Fold(tag))) }
func (c *Catalog) domainTerm(domain string) term { return term(c.Hasher.Name("domain", domain)) }
func (c *Catalog) externalTerm(id string) term   { return term(c.Hasher.Name("externalID", id)) }

// stateTerm is that of a state which a link is put in, and does not reach with time.
func (c *Catalog) stateTerm(state model.State) (t term, indexed bool) {
	if state != model.StateDisabled && state != model.StateBlocked {
		return "", false
	}
	return term(c.Hasher.Name("state", string(state))), true
}

// offset is added to a link's position to give its entry's. That keeps the order
// of a term's links, while no two entries of one link have the same position.
func (t term) offset() int64 { return int64(xxhash.Sum64String(string(t)) >> 3) }

func shifted(p store.Position, by int64) store.Position {
	if !p.IsZero() {
		p.Seq += by
	}
	return p
}

func (c *Catalog) termsOf(l *Stored) (terms []term) {
	if l == nil || l.Deleted {
		return nil
	}
	if l.Domain != "" {
		terms = append(terms, c.domainTerm(l.Domain))
	}
	if l.ExternalID != "" {
		terms = append(terms, c.externalTerm(l.ExternalID))
	}
	if t, indexed := c.stateTerm(l.State(l.CreatedAt)); indexed {
		terms = append(terms, t)
	}
	for _, tag := range l.Tags {
		// Earlier versions let a link have one tag in two letter cases.
		if t := c.tagTerm(tag); !slices.Contains(terms, t) {
			terms = append(terms, t)
		}
	}
	return terms
}

// entryKey depends on all that the entry holds, so that two tries at one link
// never share an entry that only one of them needs.
func (c *Catalog) entryKey(l *Stored, t term) string {
	position := l.Record.Position
	place := binary.AppendVarint(binary.AppendVarint(nil, position.Time), position.Seq)
	return entryKind.Prefix + l.ID.String() + c.Hasher.Name(string(t), l.Code, string(place))[:12]
}

func (c *Catalog) putEntry(l *Stored, t term) store.Write {
	entry := store.Record{
		Key: c.entryKey(l, t), List: entryKind.List, Owner: string(t), Position: shifted(l.Record.Position, t.offset()),
	}
	return c.entries.Put(entry, new(c.RefOf(&l.Link)))
}

// sameTerms spares most edits the hashing of their terms.
func sameTerms(a, b *Stored) bool {
	return a.ID == b.ID && a.Deleted == b.Deleted && a.Disabled == b.Disabled && a.Blocked == b.Blocked &&
		a.ExternalID == b.ExternalID && slices.Equal(a.Tags, b.Tags)
}

// indexBefore writes the entries that the new links need, and reads those that
// they no longer do.
//
// An entry that is there already is written again. If an earlier edit is about
// to delete it, the new version makes that fail.
func (c *Catalog) indexBefore(ctx context.Context, writes []Write) error {
	var puts []store.Write
	var staleKeys []string
	var staleOf []*Write
	for i := range writes {
		w := &writes[i]
		if w.Old != nil && sameTerms(w.Old, w.New) {
			continue
		}
		had, has := c.termsOf(w.Old), c.termsOf(w.New)
		sameLink := w.Old != nil && w.Old.ID == w.New.ID
		for _, t := range has {
			if !sameLink || !slices.Contains(had, t) {
				puts = append(puts, c.putEntry(w.New, t))
			}
		}
		for _, t := range had {
			if !sameLink || !slices.Contains(has, t) {
				staleKeys = append(staleKeys, c.entryKey(w.Old, t))
				staleOf = append(staleOf, w)
			}
		}
	}
	if err := c.Store.Overwrite(ctx, puts); err != nil || staleKeys == nil {
		return err
	}
	stale, err := store.GetMany(ctx, c.Store, staleKeys)
	for i, entry := range stale {
		staleOf[i].stale = append(staleOf[i].stale, entry)
	}
	return err
}

func (c *Catalog) indexAfter(ctx context.Context, writes []Write) {
	var stale []store.Record
	for i := range writes {
		if writes[i].Won {
			stale = append(stale, writes[i].stale...)
		}
	}
	if stale != nil {
		_, _ = c.Store.Remove(ctx, stale...) // a reader that meets one has it swept
	}
}

// Index writes the entries of links that were stored before there were any.
func (c *Catalog) Index(ctx context.Context, links []*Stored) error {
	var puts []store.Write
	for _, l := range links {
		for _, t := range c.termsOf(l) {
			puts = append(puts, c.putEntry(l, t))
		}
	}
	return c.Store.Overwrite(ctx, puts)
}

// leadsTo reports whether an entry is the one for a link's place in the list. The
// link may have lost the term since.
func leadsTo(entry *records.Row[link.Ref], l *Stored) bool {
	return l != nil && l.ID == entry.Value.ID && entry.Record.Position == shifted(l.Record.Position, term(entry.Record.Owner).offset())
}

// follow returns the links that a page of entries lead to, if they pass keep.
func (c *Catalog) follow(ctx context.Context, page []store.Record, keep func(*Stored) bool, into *Batch) error {
	entries := make([]records.Row[link.Ref], 0, len(page))
	keys := make([]string, 0, len(page))
	for _, record := range page {
		entry, err := c.entries.Read(record)
		if err != nil {
			into.passOver(record.Key)
			continue
		}
		entries = append(entries, entry)
		keys = append(keys, entry.Value.Key.String())
	}
	found, err := c.Store.FindAll(ctx, keys)
	if err != nil {
		return err
	}
	var dangling []store.Write
	for i := range entries {
		entry := &entries[i]
		l, err := Decode(found[keys[i]])
		switch {
		case err != nil:
			into.passOver(keys[i])
		case leadsTo(entry, l) && keep(l):
			into.Links = append(into.Links, l)
		case entry.Record.Due.IsZero() && !c.needs(l, entry):
			dangling = append(dangling, records.Reschedule(entry.Record, c.Store.DueAt(c.Store.Millis()+time.Hour.Milliseconds())))
		}
	}
	_, _ = c.Store.Try(ctx, dangling) // the next reader tries again
	return nil
}

func (c *Catalog) needs(l *Stored, entry *records.Row[link.Ref]) bool {
	return leadsTo(entry, l) && slices.Contains(c.termsOf(l), term(entry.Record.Owner))
}
