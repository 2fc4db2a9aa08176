package counts

import (
	"context"
	"errors"
	"slices"

	"github.com/shortkit/shortkit/internal/link"
	"github.com/shortkit/shortkit/internal/records"
	"github.com/shortkit/shortkit/internal/wire"
	"github.com/shortkit/shortkit/model"
	"github.com/shortkit/shortkit/store"
)

// The prefixes of a link's two records, which its ID follows.
const (
	HeadPrefix    = "c:"
	ArchivePrefix = "a:"
)

// List has every head, by the day of its latest click.
const List = "clicked"

const (
	// spillBytes is how large the head's history may grow before it spills.
	spillBytes = 4 << 10
	// A mark is kept while its batch might still be applied again: for a day,
	// and for longer while it is among the latest few.
	keptMarks = 8
	maxMarks  = 1000
)

// head is the record that batches of clicks are added to.
type head struct {
	ref link.Ref
	// archived is the number of clicks in spilling and the archive.
	archived int64
	// lastClick is the latest quarter with a person's click, or 0.
	lastClick quarter
	recent    history
	// spilling is on its way to the archive as spill number spills. It stays
	// here until the archive is known to have it.
	spilling history
	spills   int64
	// marks are least recent first.
	marks []mark
}

// mark says that a writer's batches up to seq have been counted.
type mark struct {
	writer, seq int64
	at          quarter
}

var headKind = records.Kind[head]{
	Prefix: HeadPrefix, Format: 2, Attached: true, List: List,
	Encode: func(b []byte, h *head) []byte {
		b = h.ref.Append(b)
		b = wire.AppendInt(b, h.archived+h.recent.totals().clicks)
		b = wire.AppendInt(b, int64(max(h.lastClick, h.recent.lastClick())))
		b = wire.AppendInt(b, int64(len(h.marks)))
		for _, m := range h.marks {
			b = wire.AppendInt(b, m.writer)
			b = wire.AppendInt(b, m.seq)
			b = wire.AppendInt(b, int64(m.at))
		}
		b = wire.AppendInt(b, h.spills)
		return h.recent.append(h.spilling.append(b))
	},
	Decode: func(r *wire.Reader, h *head) {
		h.ref = link.ReadRef(r)
		total := r.Int()
		if r.Format() >= 2 {
			h.lastClick = readQuarter(r, 0)
		}
		h.marks = make([]mark, r.Len())
		for i := range h.marks {
			h.marks[i] = mark{writer: r.Int(), seq: r.Int(), at: quarter(r.Int())}
		}
		h.spills = r.Int()
		h.spilling = readHistory(r)
		h.recent = readHistory(r)
		h.archived = total - h.recent.totals().clicks
		h.lastClick = max(h.lastClick, h.spilling.lastClick(), h.recent.lastClick())
	},
	// A head moves in the list at most once a day, so most writes touch no index.
	File: func(h *head, r *store.Record) {
		latest := max(h.lastClick, h.recent.latest()).start().UnixMilli()
		if latest >= r.Position.Time+dayMillis {
			r.Position.Time = latest
		}
	},
}

// counted returns the last of the writer's batches that the head has taken.
func (h *head) counted(writer int64) int64 {
	for _, m := range h.marks {
		if m.writer == writer {
			return m.seq
		}
	}
	return 0
}

func (h *head) mark(m mark) {
	h.marks = append(slices.DeleteFunc(h.marks, func(old mark) bool { return old.writer == m.writer }), m)
	for len(h.marks) > maxMarks || len(h.marks) > keptMarks && h.marks[0].at < m.at-day {
		h.marks = h.marks[1:]
	}
}

// spill advances the two steps by which history moves to the archive: what the
// stored head set aside is archived, and what is now too much is set aside.
func (r *Recorder) spill(ctx context.Context, h *head) error {
	if len(h.spilling.timeline) > 0 {
		_, err := r.archives.Update(ctx, h.ref.ID.String(), func(row *records.Row[archive]) error {
			a := &row.Value
			if a.spills >= h.spills {
				return records.ErrUnchanged
			}
			a.ref = h.ref
			a.spills = h.spills
			a.merge(&h.spilling)
			a.rollUp()
			return nil
		})
		if errors.Is(err, model.ErrUnreadable) {
			// The total stays right, and the head keeps what detail it has room for.
			h.recent.rollUp()
			return nil
		}
		if err != nil {
			return err
		}
		h.spilling = history{}
	}
	// The latest quarter stays, or a busy link would spill at every write.
	if latest := len(h.recent.timeline) - 1; latest > 0 && h.recent.size() > spillBytes {
		h.recent.rollUp()
		h.lastClick = max(h.lastClick, h.recent.lastClick())
		h.spilling, h.recent = h.recent.splitAt(h.recent.timeline[len(h.recent.timeline)-1].at)
		h.archived += h.spilling.totals().clicks
		h.spills++
	}
	return nil
}

// splitAt divides a history in two, the second of which starts at a quarter.
func (h *history) splitAt(at quarter) (before, after history) {
	points, periods := len(h.timeline), len(h.detail)
	for points > 0 && h.timeline[points-1].at >= at {
		points--
	}
	for periods > 0 && h.detail[periods-1].first >= at {
		periods--
	}
	return history{slices.Clip(h.timeline[:points]), slices.Clip(h.detail[:periods])},
		history{h.timeline[points:], h.detail[periods:]}
}

// archive is the record that holds a link's older history.
type archive struct {
	history
	ref link.Ref
	// spills is the number of the last spill that it took.
	spills int64
}

var archiveKind = records.Kind[archive]{
	Prefix: ArchivePrefix, Format: 1, Attached: true,
	Encode: func(b []byte, a *archive) []byte { return a.append(wire.AppendInt(a.ref.Append(b), a.spills)) },
	Decode: func(r *wire.Reader, a *archive) {
		*a = archive{ref: link.ReadRef(r), spills: r.Int(), history: readHistory(r)}
	},
}
