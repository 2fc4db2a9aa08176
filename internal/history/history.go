// Package history records who changed what, and from what to what.
//
// An entry is written just after its change, so a crash in between loses it.
package history

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"reflect"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/shortkit/shortkit/internal/catalog"
	"github.com/shortkit/shortkit/internal/link"
	"github.com/shortkit/shortkit/internal/records"
	"github.com/shortkit/shortkit/model"
	"github.com/shortkit/shortkit/store"
)

const (
	// keptPerLink bounds a link's history: each edit takes the place of the one so
	// many before it.
	keptPerLink = 100
	// maxScanned bounds the work of one page of an owner's history.
	maxScanned   = 5000
	maxPageBytes = 2 << 20
)

// entry is a record of the history.
type entry struct {
	model.HistoryEntry
	// Link is the ID of the link that it is about, if any.
	Link string `json:"link,omitempty"`
	// WasOwner is whose the subject was, if it has changed hands.
	WasOwner  string `json:"wasOwner,omitempty"`
	ExpiresAt int64  `json:"expiresAt"`
}

// Log is the history in a store.
type Log struct {
	table *records.Table[entry]
	// keep is how long entries stay. With 0 none is written.
	keep time.Duration
	// seq orders the entries that this instance writes within one millisecond.
	seq atomic.Int64
}

// New returns a Log.
func New(st *records.Store, keep time.Duration) *Log {
	h := &Log{keep: keep}
	h.seq.Store(store.NewVersion() / 2)
	kind := records.JSON[entry]("h:", "history")
	kind.Expires = func(e *entry) int64 { return e.ExpiresAt }
	kind.File = func(e *entry, r *store.Record) {
		r.Owner = e.Link
		r.Position.Seq = h.seq.Add(1)
	}
	h.table = kind.In(st)
	return h
}

// Rule returns how old entries are swept.
func (h *Log) Rule() records.Rule { return h.table.Rule(nil) }

type actorKey struct{}

// WithActor returns a context whose changes are put down to an actor.
func WithActor(ctx context.Context, actor model.Actor) context.Context {
	return context.WithValue(ctx, actorKey{}, actor)
}

func (h *Log) newEntry(ctx context.Context, action, subject, owner string) *entry {
	now := h.table.Store.Millis()
	actor, _ := ctx.Value(actorKey{}).(model.Actor)
	return &entry{
		HistoryEntry: model.HistoryEntry{At: link.FromMillis(now), Actor: actor, Action: action, Subject: subject, Owner: owner},
		ExpiresAt:    now + h.keep.Milliseconds(),
	}
}

// compare puts in an entry the fields in which two structs differ. Either may be nil.
func compare[T any](e *entry, before, after *T) {
	e.Before = map[string]json.RawMessage{}
	e.After = map[string]json.RawMessage{}
	old := reflect.ValueOf(cmp.Or(before, new(T))).Elem()
	current := reflect.ValueOf(cmp.Or(after, new(T))).Elem()
	for i := range old.NumField() {
		a, b := old.Field(i), current.Field(i)
		if a.Comparable() && a.Equal(b) || reflect.DeepEqual(a.Interface(), b.Interface()) {
			continue
		}
		name, _, _ := strings.Cut(old.Type().Field(i).Tag.Get("json"), ",")
		if before != nil {
			e.Before[name] = inJSON(a)
		}
		if after != nil {
			e.After[name] = inJSON(b)
		}
	}
}

// inJSON writes a field that is not set as null, which is what clears it in an edit.
func inJSON(v reflect.Value) json.RawMessage {
	if v.IsZero() && v.Kind() != reflect.Bool {
		return json.RawMessage("null")
	}
	text, _ := records.MarshalJSON(v.Interface()) // plain data always encodes
	return text
}

// Record notes a change to anything but a link. The structs must hold no secret.
func Record[T any](ctx context.Context, h *Log, action, subject, owner string, before, after *T) {
	if h.keep == 0 {
		return
	}
	e := h.newEntry(ctx, action, subject, owner)
	compare(e, before, after)
	h.write(ctx, []store.Write{h.table.Put(h.table.Absent(link.NewID().String()).Record, e)})
}

// RecordLinks notes the revisions that succeeded.
func (h *Log) RecordLinks(ctx context.Context, c *catalog.Catalog, revisions []catalog.Revision) {
	if h.keep == 0 {
		return
	}
	var writes []store.Write
	for _, r := range revisions {
		if r.Err == nil {
			e := h.describe(ctx, c, r)
			name := e.Link + ":" + strconv.FormatInt(r.New.Edits%keptPerLink, 10)
			writes = append(writes, h.table.Put(h.table.Absent(name).Record, e))
		}
	}
	h.write(ctx, writes)
}

func (h *Log) describe(ctx context.Context, c *catalog.Catalog, r catalog.Revision) *entry {
	before := c.Sites.Show(&r.Old.Link, 0)
	e := h.newEntry(ctx, "link.edited", before.ShortURL, r.Old.Owner)
	e.Link = r.Old.ID.String()
	if r.New.Deleted {
		e.Action = "link.deleted"
		compare(e, &before, nil)
		return e
	}
	compare(e, &before, new(c.Sites.Show(&r.New.Link, 0)))
	if r.New.PasswordHash != r.Old.PasswordHash {
		e.After["passwordChanged"] = json.RawMessage("true")
	}
	if r.New.Owner != r.Old.Owner {
		e.Action = "link.handedOver"
		e.Owner = r.New.Owner
		e.WasOwner = r.Old.Owner
	}
	return e
}

// write does not fail the change, which has been made.
func (h *Log) write(ctx context.Context, writes []store.Write) {
	if err := h.table.Store.Overwrite(context.WithoutCancel(ctx), writes); err != nil {
		h.table.Store.Logger.Error("changes were made and are missing from the history", "changes", len(writes), "error", err)
	}
}

// Page returns entries, newest first: those of one link unless that is nil, and
// those that concern the scope's owner if it has one.
func (h *Log) Page(ctx context.Context, of *catalog.Stored, scope *catalog.Scope, limit int, cursor string) (page model.HistoryPage, err error) {
	page.Changes = []model.HistoryEntry{}
	var q store.Query
	if of != nil {
		q.Owner = of.ID.String()
	}
	if limit, err = catalog.PageLimit(limit); err != nil {
		return page, err
	}
	if q.Before, err = catalog.ParseCursor(cursor); err != nil {
		return page, err
	}
	scanned, size := 0, 0
	for row, err := range h.table.Rows(ctx, q) {
		if err != nil {
			return page, err
		}
		if len(page.Changes) == limit || scanned == maxScanned || size > maxPageBytes {
			page.Next = q.Before.String()
			break
		}
		scanned++
		q.Before = row.Record.Position
		e := &row.Value
		if e.ExpiresAt > h.table.Store.Millis() && (of != nil || !scope.HasOwner || e.concerns(scope.Owner)) {
			page.Changes = append(page.Changes, e.HistoryEntry)
			size += len(row.Record.Doc)
		}
	}
	return page, nil
}

func (e *entry) concerns(owner string) bool {
	return owner != "" && (e.Owner == owner || e.WasOwner == owner)
}

// Erase removes the entries about an owner's things, and their name from the rest.
func (h *Log) Erase(ctx context.Context, owner string) error {
	quoted, _ := records.MarshalJSON(owner) // a string always encodes
	for page, err := range h.table.Store.Pages(ctx, store.Query{List: h.table.List, Limit: store.MaxPage}) {
		if err != nil {
			return err
		}
		var writes []store.Write
		for _, record := range page {
			// Looking for the name is far quicker than decoding every entry.
			if bytes.Contains(record.Doc, quoted) {
				writes = append(writes, h.erasure(record, owner, quoted))
			}
		}
		if _, err := h.table.Store.Try(ctx, writes); err != nil {
			return err
		}
	}
	return nil
}

// erasure returns the write that takes an owner's name out of a record that has it.
func (h *Log) erasure(record store.Record, owner string, quoted []byte) store.Write {
	row, err := h.table.Read(record)
	if err != nil || row.Value.Owner == owner {
		return store.Delete(record)
	}
	row.Value.forget(owner, quoted)
	w := h.table.Put(record, &row.Value)
	w.Record.Position = record.Position
	return w
}

func (e *entry) forget(owner string, quoted []byte) {
	if e.By == owner {
		e.Actor = model.Actor{}
	}
	if e.WasOwner == owner {
		e.WasOwner = ""
	}
	for _, fields := range []map[string]json.RawMessage{e.Before, e.After} {
		maps.DeleteFunc(fields, func(_ string, value json.RawMessage) bool { return bytes.Contains(value, quoted) })
	}
}

// On reports whether changes are being recorded.
func (h *Log) On() bool { return h.keep > 0 }
