package coalesce

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"time"
)

const (
	maxBatch = 256
	// maxWait bounds a batch in which some caller has no deadline.
	maxWait = time.Minute
)

// group gathers concurrent calls into batches. It has no goroutine at rest.
type group[Request, Reply any] struct {
	many func(context.Context, []Request) []Reply
	// lanes is how many batches may be under way at once.
	lanes int
	// patience, unless 0, is how long calls wait behind lanes that make no progress.
	// Then they get one more, since those may be stuck on dead connections.
	patience time.Duration

	mu      sync.Mutex
	queue   []*call[Request, Reply]
	running int
	// gathering says that a lane is about to take the queue.
	gathering bool
	// alone counts the batches in a row that held a single call.
	alone int
	// stuck, unless nil, fires if the queue is not taken in time.
	stuck *time.Timer
}

type call[Request, Reply any] struct {
	ctx     context.Context
	key     string
	request Request
	reply   Reply
	done    chan struct{}
}

// join sends a request with whichever others are waiting, except those with the
// same key, unless that is empty. The batch may outlast a caller whose context ends,
// so the request must share nothing that can change.
func (g *group[Request, Reply]) join(ctx context.Context, key string, request Request) (reply Reply, err error) {
	me := &call[Request, Reply]{ctx: ctx, key: key, request: request, done: make(chan struct{})}
	g.mu.Lock()
	g.queue = append(g.queue, me)
	g.startLane()
	g.mu.Unlock()

	select {
	case <-me.done:
		return me.reply, nil
	case <-ctx.Done():
		return reply, ctx.Err()
	}
}

// startLane sees that the queue will be taken. It is called with the lock held.
func (g *group[Request, Reply]) startLane() {
	switch {
	case len(g.queue) == 0, g.gathering:
	case g.running < g.lanes:
		g.addLane()
	case g.patience > 0 && g.stuck == nil:
		g.stuck = time.AfterFunc(g.patience, func() {
			g.mu.Lock()
			defer g.mu.Unlock()
			if len(g.queue) > 0 && !g.gathering {
				g.addLane()
			}
		})
	}
}

func (g *group[Request, Reply]) addLane() {
	g.running++
	g.gathering = true
	go g.drain()
}

// goAlone takes a lane for a call that is unlikely to find company, and spares
// it two goroutine switches.
func (g *group[Request, Reply]) goAlone() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	// Of every 256 lone calls the first few join the queue anyway, to see if others do.
	probing := g.alone%256 < 4
	if probing || g.running >= g.lanes {
		return false
	}
	g.running++
	g.alone++
	return true
}

// leave hands a lone call's lane to whichever calls have queued behind it.
func (g *group[Request, Reply]) leave() {
	if g.keepLane() {
		go g.drain()
	}
}

// keepLane reports whether calls are waiting that no other lane is about to
// take. If not, it gives the lane up.
func (g *group[Request, Reply]) keepLane() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.gathering || len(g.queue) == 0 {
		g.running--
		return false
	}
	g.gathering = true
	return true
}

func (g *group[Request, Reply]) drain() {
	for more := true; more; more = g.keepLane() {
		g.gather()
		if batch := g.take(); batch != nil {
			g.send(batch)
		}
	}
}

// gather lets runnable requests reach the queue first. Without it, on one
// core, every batch would hold a single call.
func (g *group[Request, Reply]) gather() {
	for last := -1; ; {
		g.mu.Lock()
		n := len(g.queue)
		g.mu.Unlock()
		if n == last || n >= maxBatch {
			return
		}
		last = n
		runtime.Gosched()
	}
}

// take removes the next batch from the queue.
func (g *group[Request, Reply]) take() []*call[Request, Reply] {
	g.mu.Lock()
	defer g.mu.Unlock()
	var batch []*call[Request, Reply]
	keys := map[string]bool{}
	g.queue = slices.DeleteFunc(g.queue, func(next *call[Request, Reply]) bool {
		if next.ctx.Err() != nil {
			return true
		}
		if keys[next.key] || len(batch) == maxBatch {
			return false
		}
		if next.key != "" {
			keys[next.key] = true
		}
		batch = append(batch, next)
		return true
	})
	if len(batch) > 1 {
		g.alone = 0
	} else {
		g.alone++
	}
	if g.stuck != nil {
		g.stuck.Stop()
		g.stuck = nil
	}
	g.gathering = false
	g.startLane()
	return batch
}

// send runs until the last caller's deadline: one caller leaving must not fail
// the others.
func (g *group[Request, Reply]) send(batch []*call[Request, Reply]) {
	requests := make([]Request, len(batch))
	var latest time.Time
	for i, waiting := range batch {
		requests[i] = waiting.request
		deadline, ok := waiting.ctx.Deadline()
		if !ok {
			deadline = time.Now().Add(maxWait)
		}
		if deadline.After(latest) {
			latest = deadline
		}
	}
	ctx, cancel := context.WithDeadline(context.Background(), latest)
	defer cancel()
	for i, reply := range g.many(ctx, requests) {
		batch[i].reply = reply
		close(batch[i].done)
	}
}
