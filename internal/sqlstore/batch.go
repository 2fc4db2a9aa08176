package sqlstore

import (
	"context"
	"slices"
	"strings"

	"github.com/shortkit/shortkit/store"
)

// Lanes returns how many batches of writes to keep under way on a pool of connections.
// Few lanes make large batches, and leave connections for reads.
func Lanes(poolSize int) int {
	return min(max(poolSize/4, 1), 4)
}

// Pending is a write and the place for its outcome.
type Pending struct {
	*store.Write
	Outcome *error
}

// Batches applies a batch of writes in as few transactions as it can.
type Batches struct {
	// MaxBytes is the size of the documents at which another transaction
	// starts. It bounds buffers, and how long rows stay locked.
	MaxBytes int
	// Transact applies writes, which are in key order, as one transaction. If
	// that commits, it sets the outcome of each write that met a conflict.
	Transact func(ctx context.Context, writes []Pending) error
	// Divisible reports whether an error of Transact means that nothing was
	// committed, and that the writes may fare better apart.
	Divisible func(error) bool
}

// Write returns the outcome of each write, as [store.Batcher] asks.
func (b Batches) Write(ctx context.Context, writes []store.Write) []error {
	outcomes := make([]error, len(writes))
	queue := make([]Pending, len(writes))
	for i := range writes {
		queue[i] = Pending{&writes[i], &outcomes[i]}
	}
	// Every transaction takes its rows in key order, whatever the kinds of
	// write, so that two do not each hold a row that the other waits for.
	slices.SortFunc(queue, func(a, b Pending) int { return strings.Compare(a.Record.Key, b.Record.Key) })
	for len(queue) > 0 {
		n := 0
		for size := 0; n < len(queue) && size < b.MaxBytes; n++ {
			size += len(queue[n].Record.Doc)
		}
		b.apply(ctx, queue[:n])
		queue = queue[n:]
	}
	return outcomes
}

// apply gives each write its outcome.
func (b Batches) apply(ctx context.Context, writes []Pending) {
	err := b.Transact(ctx, writes)
	switch {
	case err == nil:
	case len(writes) > 1 && b.Divisible(err):
		// One caller's write must not fail the rest.
		b.apply(ctx, writes[:len(writes)/2])
		b.apply(ctx, writes[len(writes)/2:])
	default:
		for _, w := range writes {
			*w.Outcome = err
		}
	}
}
