// Package link says what a link is: its settings, how each is checked, shown
// and encoded, and how much memory it takes.
//
// To add a setting, give it a field of the same name in [Link] and in the types
// of package model that carry it, and one line in the table below.
package link

import (
	"slices"
	"unsafe"

	"github.com/shortkit/shortkit/model"
)

// Link is a link as stores and caches keep it. Times are Unix milliseconds, and
// 0 for none. One that has been handed to a cache is shared and must not change.
type Link struct {
	// What every redirect reads comes first, to share a few cache lines.

	LongURL string
	// ExpiresAt is, for a deleted link, the time of deletion if that came first.
	ExpiresAt int64
	StartsAt  int64
	MaxVisits int64
	ID        ID
	// Redirect is the status to answer with, or 0 for the default.
	Redirect uint16
	// Deleted marks a tombstone, which only keeps its code from being reused.
	Deleted      bool
	ForwardQuery bool
	ForwardPath  bool
	Confirm      model.Switch
	Disabled     bool
	Blocked      bool
	// TooNew says that the link has a protection that this version does not know.
	TooNew bool
	// Alias says that the code was chosen, not generated.
	Alias bool
	// Plain says that the same request may be given this link again. Any edit
	// ends that.
	Plain        bool
	PasswordHash string
	Rules        []model.Rule
	Domain       string
	Code         string
	// Spelling is a [model.Spelling]. It decides the link's key, and so never changes.
	Spelling string

	Owner      string
	CreatedAt  int64
	Title      string
	Tags       []string
	ExternalID string
	ExpiredURL string
	// Meta has names and values by turns, in the order of the names.
	Meta []string
	// ImportedClicks are the clicks that came with the link from elsewhere.
	ImportedClicks int64
	// VisitsBefore is what the tally stood at when the present limit was set.
	VisitsBefore int64
	// Edits counts the link's edits.
	Edits int64
	// Claim is the key of the record that leads a plain request here, if any.
	Claim string
	// Trail holds the last few versions that edits wrote, oldest first, so
	// that one whose reply was lost is recognised even after later edits.
	Trail []int64
	// Unknown holds, as they were stored, the fields of a newer version.
	Unknown string
}

// fields has each field's stored tag, which is never changed or reused. A new
// tag is above [firstSizedTag], and odd if a reader that does not know the
// field must close the link.
var fields = []field{
	setting("LongURL", 1, text, checkTarget),
	internal("Domain", 2, text),
	internal("Code", 3, text),
	internal("Owner", 4, text),
	internal("CreatedAt", 5, number),
	setting("ExpiresAt", 6, instant, checkInstant),
	setting("StartsAt", 7, instant, checkInstant),
	setting("MaxVisits", 8, number, checkNotNegative),
	setting("Redirect", 9, status, checkRedirect),
	internal("Deleted", 10, flag),
	setting("ForwardQuery", 11, flag, accept),
	internal("PasswordHash", 12, text),
	setting("Rules", 13, rules, checkRules),
	setting("Title", 14, text, checkLine(maxTitle)),
	setting("Tags", 15, texts, checkTags),
	internal("ImportedClicks", 16, number),
	internal("Alias", 17, flag),
	internal("Plain", 18, flag),
	internal("Claim", 19, text),
	internal("Trail", 20, numbers),
	internal("Edits", 32, number),
	internal("VisitsBefore", 33, number),
	setting("ExternalID", 34, text, checkLine(maxExternalID)),
	setting("Confirm", 35, toggle, checkSwitch),
	setting("Meta", 36, pairs, checkMeta),
	setting("Disabled", 37, flag, accept),
	setting("ForwardPath", 38, flag, accept),
	setting("Blocked", 39, flag, accept),
	setting("ExpiredURL", 40, text, checkOptionalTarget),
	internal("Spelling", 41, text),
}

// Protected reports whether the long URL is hidden from all but the link's
// owner and the visitors who get through.
func (l *Link) Protected() bool { return l.PasswordHash != "" || l.MaxVisits > 0 }

// NeedsButton reports whether every visitor has to press a button first.
func (l *Link) NeedsButton() bool {
	return l.Confirm == model.On || l.Confirm != model.Off && l.MaxVisits == 1
}

// Dead reports whether the link is deleted, or has expired by now.
func (l *Link) Dead(now int64) bool {
	return l.Deleted || l.ExpiresAt != 0 && now >= l.ExpiresAt
}

// State returns how a link that is not deleted stands.
func (l *Link) State(now int64) model.State {
	switch {
	case l.Blocked:
		return model.StateBlocked
	case l.Disabled:
		return model.StateDisabled
	case l.Dead(now):
		return model.StateExpired
	}
	return model.StateLive
}

// Targets returns every URL that the link can lead to.
func (l *Link) Targets() []string {
	targets := []string{l.LongURL}
	for _, rule := range l.Rules {
		targets = append(targets, rule.LongURL)
	}
	if l.ExpiredURL != "" {
		targets = append(targets, l.ExpiredURL)
	}
	return targets
}

// Size estimates the bytes of memory that the link keeps alive.
func (l *Link) Size() int {
	size := int(unsafe.Sizeof(*l)) + len(l.Unknown)
	for _, f := range fields {
		size += f.size(l)
	}
	return size
}

// Show returns the link as its owner sees it, but for its short URL, ETag and
// counts. The result shares no list with l.
func (l *Link) Show() model.Link {
	shown := model.Link{
		Code: l.Code, Domain: l.Domain, Owner: l.Owner, CreatedAt: FromMillis(l.CreatedAt),
		Locked: l.PasswordHash != "", Clicks: l.ImportedClicks, Spelling: model.Spelling(l.Spelling),
	}
	for _, f := range settings {
		f.show(l, &shown)
	}
	if l.Alias {
		shown.Alias = l.Code
	}
	if l.NeedsButton() {
		shown.Confirm = model.On
	}
	return shown
}

// Redact removes where a protected link leads, for those who are not its owner.
func Redact(shown *model.Link) {
	if shown.Locked || shown.MaxVisits > 0 {
		shown.LongURL = ""
		shown.Rules = nil
	}
}

// Label gives an event what every type of event says about its link.
func (l *Link) Label(e *model.Event) {
	e.Tags = slices.Clone(l.Tags)
	e.ExternalID = l.ExternalID
	e.Meta = pairs.show(l.Meta)
}
