package transfer

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/shortkit/shortkit/internal/longurl"
	"github.com/shortkit/shortkit/internal/parts"
	"github.com/shortkit/shortkit/internal/records"
	"github.com/shortkit/shortkit/shortener"
)

// updateWorkers edit at once, which lets the store group their writes.
const updateWorkers = 250

// Update is what an import changes of a link that is there already.
type Update struct {
	Line     int    `json:"line"`
	ShortURL string `json:"shortURL"`
	// Before and After hold the fields that differ, by their names in JSON.
	Before map[string]json.RawMessage `json:"before"`
	After  map[string]json.RawMessage `json:"after"`
}

func (u Update) String() string {
	var changes []string
	for _, name := range slices.Sorted(maps.Keys(u.After)) {
		changes = append(changes, fmt.Sprintf("%s %.200s -> %.200s", name, u.Before[name], u.After[name]))
	}
	return fmt.Sprintf("line %d: %s: %s", u.Line, u.ShortURL, strings.Join(changes, "; "))
}

// updateExisting settles the jobs whose links exist, and returns the others.
func (r *run) updateExisting(ctx context.Context, jobs []*job) (others []*job) {
	exists := make([]bool, len(jobs))
	var group errgroup.Group
	group.SetLimit(updateWorkers)
	seen := map[[2]string]bool{}
	for i, j := range jobs {
		// Of two lines for one link, the later has to come last.
		key := [2]string{j.link.Domain, j.link.Code}
		if seen[key] {
			_ = group.Wait() // outcomes travel in the jobs
		}
		seen[key] = true
		if j.link.Code != "" {
			group.Go(func() error {
				j.update, j.err = r.updateOne(ctx, j)
				exists[i] = !errors.Is(j.err, shortener.ErrNotFound)
				return nil
			})
		}
	}
	_ = group.Wait()
	for i, j := range jobs {
		if !exists[i] {
			others = append(others, j)
		}
	}
	return others
}

// updateOne returns nil if the link is as the file says.
func (r *run) updateOne(ctx context.Context, j *job) (*Update, error) {
	domain := shortener.Domain(j.link.Domain)
	current, err := r.editor.Get(ctx, j.link.Code, domain)
	if err != nil {
		return nil, err
	}
	wanted := j.link.Link
	wanted.Owner = cmp.Or(r.Owner, wanted.Owner, current.Owner)
	if r.View != nil {
		wanted.Owner = current.Owner
	}
	// Compared as they would be stored, a URL or tag that was only retyped is no change.
	if u, err := longurl.ParsePasted(wanted.LongURL); err == nil {
		wanted.LongURL = u.Href
	}
	wanted.Tags = slices.Clone(wanted.Tags)
	for i, tag := range wanted.Tags {
		wanted.Tags[i] = strings.TrimSpace(tag)
	}
	// An edit cannot set a time that has passed, and to a visitor one is like another.
	now := time.UnixMilli(parts.Of(r.s).Store.Millis())
	hasPassed := func(t time.Time) bool { return !t.IsZero() && !t.After(now) }
	if hasPassed(wanted.ExpiresAt) && hasPassed(current.ExpiresAt) {
		wanted.ExpiresAt = current.ExpiresAt
	}
	carries := func(name string) bool { return j.carries == nil || j.carries(name) || name == "owner" && r.Owner != "" }
	if carries("spelling") && wanted.Spelling != current.Spelling {
		return nil, errors.New("an update cannot change a link's spelling: delete the link and import it again")
	}
	change, update := difference(&current, &wanted, carries)
	if carries("locked") && wanted.Locked != current.Locked {
		if wanted.Locked {
			return nil, errors.New("an update cannot add a password: edit the link instead")
		}
		change.Password = new("")
		update.Before["locked"], update.After["locked"] = []byte("true"), []byte("false")
	}
	if len(update.After) == 0 {
		return nil, nil
	}
	update.Line = j.line
	if change.ExpiresAt != nil && hasPassed(*change.ExpiresAt) {
		change.ExpiresAt, change.ExpireNow = nil, true
	}
	if r.View != nil && (current.Blocked || change.Blocked != nil) {
		return nil, errors.New("only an admin can block a link, or change one that is blocked")
	}
	if r.DryRun {
		return update, parts.Of(r.s).Editor.Check(ctx, &change)
	}
	_, err = r.editor.Edit(ctx, j.link.Code, change, domain, shortener.IfMatch(current.ETag))
	return update, err
}

// difference returns the edit that makes one link like another, in the fields
// that the file carries.
func difference(current, wanted *shortener.Link, carries func(string) bool) (change shortener.Change, update *Update) {
	update = &Update{ShortURL: current.ShortURL, Before: map[string]json.RawMessage{}, After: map[string]json.RawMessage{}}
	for f, into := range reflect.ValueOf(&change).Elem().Fields() {
		name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		before, after := reflect.ValueOf(current).Elem().FieldByName(f.Name), reflect.ValueOf(wanted).Elem().FieldByName(f.Name)
		if !before.IsValid() || !carries(name) || same(before, after) {
			continue
		}
		into.Set(after.Addr())
		update.Before[name], _ = records.MarshalJSON(before.Interface()) // plain data always encodes
		update.After[name], _ = records.MarshalJSON(after.Interface())
	}
	return change, update
}

func same(a, b reflect.Value) bool {
	if t, ok := a.Interface().(time.Time); ok {
		// A spreadsheet drops the milliseconds.
		return t.Sub(b.Interface().(time.Time)).Abs() < time.Second
	}
	if kind := a.Kind(); (kind == reflect.Slice || kind == reflect.Map) && a.Len()+b.Len() == 0 {
		return true
	}
	return reflect.DeepEqual(a.Interface(), b.Interface())
}
