// Package facts keeps what every instance on a store must agree on: the secret,
// the letter case of codes and the retention.
//
// An option that is given records its value. One that is not reads the record
// and never resets it. Running instances follow a change through the change log.
package facts

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/shortkit/shortkit/internal/changelog"
	"github.com/shortkit/shortkit/internal/codes"
	"github.com/shortkit/shortkit/internal/link"
	"github.com/shortkit/shortkit/internal/records"
	"github.com/shortkit/shortkit/internal/wire"
	"github.com/shortkit/shortkit/model"
	"github.com/shortkit/shortkit/store"
)

// DefaultRetention is that of a new store.
const DefaultRetention = 30 * 24 * time.Hour

// Facts is the settings record.
type Facts struct {
	Secret          string
	CaseInsensitive bool
	// Retention is not known for a store that format 1 left, until an option gives
	// it. Nothing is erased on a guess, so till then dead links stay.
	Retention      time.Duration
	RetentionKnown bool
	// Indexed says that every link has its index entries.
	Indexed bool
	// Some link has a code with "/", or one that other spellings lead to. Until then
	// a visit is spared the look-ups for those.
	HasSlashes, HasSpellings bool
	// LostAt is when the store was found to have lost data, or 0 if it has not or
	// an operator has accepted that.
	LostAt int64

	format byte
}

// indexVersion is raised whenever links get a new kind of index entry, so that the
// older ones are indexed again.
const indexVersion = 2

// Format 2 also keeps a version that does not write the change log or the
// indexes from starting on the store.
var kind = records.Kind[Facts]{
	Prefix: store.SettingsKey, Format: 2,
	Encode: func(b []byte, f *Facts) []byte {
		b = wire.AppendString(b, f.Secret)
		b = wire.AppendBool(b, f.CaseInsensitive)
		b = wire.AppendInt(b, f.Retention.Milliseconds())
		b = wire.AppendBool(b, f.RetentionKnown)
		var indexed int64
		if f.Indexed {
			indexed = indexVersion
		}
		b = wire.AppendInt(b, indexed)
		b = wire.AppendBool(b, f.HasSlashes)
		b = wire.AppendBool(b, f.HasSpellings)
		return wire.AppendInt(b, f.LostAt)
	},
	Decode: func(r *wire.Reader, f *Facts) {
		*f = Facts{Secret: r.Text(), CaseInsensitive: r.Bool(), Retention: DefaultRetention, format: r.Format()}
		if f.format >= 2 {
			f.Retention = time.Duration(r.Int()) * time.Millisecond
			f.RetentionKnown = r.Bool()
			f.Indexed = r.Int() >= indexVersion
			f.HasSlashes = r.Bool()
			f.HasSpellings = r.Bool()
			f.LostAt = r.Int()
		}
	},
}

// Gone reports whether a link is past its retention, and so absent, swept or not.
func (f *Facts) Gone(l *link.Link, now int64) bool {
	return f.RetentionKnown && l.ExpiresAt != 0 && now >= l.ExpiresAt+f.Retention.Milliseconds()
}

// Key returns where the link with a code, in NFC, is stored.
func (f *Facts) Key(domain, code string) link.Key {
	if f.CaseInsensitive {
		code = codes.Fold(code)
	}
	return link.Key{Domain: domain, Code: code}
}

// Given holds the facts that an instance's options state. Nil says nothing.
type Given struct {
	CaseInsensitive *bool
	Retention       *time.Duration
}

// Keeper holds an instance's copy of the facts.
type Keeper struct {
	table *records.Table[Facts]
	log   *changelog.Log
	// mu orders the reads of the store with the replacements of current.
	mu      sync.Mutex
	current atomic.Pointer[Facts]
	// foreign says that the store now has another secret than this instance.
	foreign atomic.Bool
}

// Open reads the facts, and records those that are given. The first instance on
// a store makes the secret. hasLinks reports whether the store has any.
func Open(ctx context.Context, st *records.Store, log *changelog.Log, given Given, hasLinks func(context.Context) (bool, error)) (*Keeper, error) {
	k := &Keeper{table: kind.In(st), log: log}
	// Nothing is written to a store that is sealed, or too new to understand.
	row, err := k.table.Get(ctx, "")
	if err != nil {
		return nil, err
	}
	record := func(row *records.Row[Facts]) error { return given.apply(ctx, row, hasLinks) }
	existed := row.Exists()
	err = record(&row)
	if err == nil {
		err = k.write(ctx, existed, record, &row)
	}
	// A store that cannot be written can still be exported.
	if err != nil && !errors.Is(err, records.ErrUnchanged) && (!existed || !errors.Is(err, store.ErrFull)) {
		return nil, err
	}
	k.adopt(row.Value)
	log.Subscribe(changelog.Subscriber{
		Prefix: store.SettingsKey, Reload: k.refresh,
		Changed: func(ctx context.Context, _ string) error { return k.refresh(ctx) },
	})
	return k, nil
}

// write updates the record, and sets into to the result. A new store has no
// other instances to tell.
func (k *Keeper) write(ctx context.Context, announce bool, change func(*records.Row[Facts]) error, into *records.Row[Facts]) error {
	update := func() error {
		row, err := k.table.Update(ctx, "", change)
		if err == nil {
			*into = row
		}
		return err
	}
	if !announce {
		return update()
	}
	return k.log.Around(ctx, []string{store.SettingsKey}, update)
}

func (g Given) apply(ctx context.Context, row *records.Row[Facts], hasLinks func(context.Context) (bool, error)) error {
	f, before := &row.Value, row.Value
	if !row.Exists() {
		*f = Facts{Secret: rand.Text() + rand.Text(), Retention: DefaultRetention, RetentionKnown: true, Indexed: true}
	}
	f.format = kind.Format
	if g.Retention != nil {
		f.Retention = g.Retention.Truncate(time.Millisecond)
		f.RetentionKnown = true
	}
	if g.CaseInsensitive != nil && *g.CaseInsensitive != f.CaseInsensitive {
		if used, err := hasLinks(ctx); used || err != nil {
			return cmp.Or(err, errCaseMode(f.CaseInsensitive))
		}
		f.CaseInsensitive = *g.CaseInsensitive
	}
	if *f == before {
		return records.ErrUnchanged
	}
	return nil
}

func errCaseMode(caseInsensitive bool) error {
	mode := "case-sensitive"
	if caseInsensitive {
		mode = "case-insensitive"
	}
	return fmt.Errorf("%w: they are %s. Keep that mode, or export the links in it and import them into a new store", model.ErrCaseMode, mode)
}

// Get returns the facts, which must not be changed.
func (k *Keeper) Get() *Facts { return k.current.Load() }

func (k *Keeper) adopt(f Facts) {
	k.table.Store.SetRetention(f.Retention)
	k.current.Store(&f)
}

func (k *Keeper) refresh(ctx context.Context) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	row, err := k.table.Get(ctx, "")
	switch {
	case errors.Is(err, model.ErrUnreadable):
		k.table.Store.Logger.Error("keeping the settings that were last read", "error", err)
	case err != nil:
		return err
	case row.Exists():
		k.foreign.Store(row.Value.Secret != k.Get().Secret)
		row.Value.Secret = k.Get().Secret
		k.adopt(row.Value)
	}
	return nil
}

// Change alters the facts on every instance. If the record has gone, this
// instance's copy is put back, so that a new instance gets the same secret.
func (k *Keeper) Change(ctx context.Context, change func(*Facts)) error {
	err := k.write(ctx, true, func(row *records.Row[Facts]) error {
		if !row.Exists() {
			row.Value = *k.Get()
		}
		change(&row.Value)
		return nil
	}, new(records.Row[Facts]))
	if err != nil {
		return err
	}
	return k.refresh(ctx)
}

// Expect is called before a link is first stored, and tells every instance if it
// is the first of its sort.
func (k *Keeper) Expect(ctx context.Context, l *link.Link) error {
	slashes, spellings := strings.Contains(l.Code, "/"), l.Spelling != ""
	if known := k.Get(); (known.HasSlashes || !slashes) && (known.HasSpellings || !spellings) {
		return nil
	}
	return k.Change(ctx, func(f *Facts) {
		f.HasSlashes = f.HasSlashes || slashes
		f.HasSpellings = f.HasSpellings || spellings
	})
}

// NoteLoss records that the store has come back empty or older.
func (k *Keeper) NoteLoss(ctx context.Context) error {
	k.table.Store.Logger.Error("the store has come back empty or older than it was: new aliases are refused, " +
		"since a lost link may have had one, until the links are restored or the loss is accepted")
	return k.Change(ctx, func(f *Facts) { f.LostAt = k.table.Store.Millis() })
}

var errForeign = fmt.Errorf("%w, and now has another secret: restart this instance", model.ErrDataLost)

// Foreign returns an error if the store has another secret than this instance,
// which then must not make links.
func (k *Keeper) Foreign() error {
	if k.foreign.Load() {
		return errForeign
	}
	return nil
}

// Lost returns an error while the store is known to have lost data.
func (k *Keeper) Lost() error {
	if k.Get().LostAt != 0 {
		return model.ErrDataLost
	}
	return k.Foreign()
}
