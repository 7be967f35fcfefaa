// Package lane carries every request to one server, in batches, so that a stuck server
// holds up nothing but its own lane.
package lane

import (
	"errors"
	"runtime"
	"sync"
	"time"
)

const (
	// MaxBatch is enough to keep a distant server busy, and takes it some 20 ms.
	MaxBatch = 4096
	// SmallBatch takes the server less time than a round trip does.
	SmallBatch = 64
)

// ErrClosed is the answer to a job that comes after Close.
var ErrClosed = errors.New("the connection was closed")

// A Job is anything that waits for a batch.
type Job interface {
	Due() time.Duration // on any one clock, when it is needed; zero if it has no deadline
	Urgent() bool       // without a deadline, it still goes ahead of the rest
	Withdrawn() bool    // it need not be sent
}

// A Worker does a lane's work, on the lane's goroutine.
type Worker[J Job] interface {
	// Tend does what is due between batches. It says whether one may be sent, and when a probe is next due.
	Tend(now time.Time) (ready bool, next time.Time)
	Send(batch []J)
	// Probe is called when it is due, and in place of a batch that may not be sent. It waits
	// for the trips that are under way.
	Probe()
}

// A Lane is a queue of jobs. Any goroutine may push.
type Lane[J Job] struct {
	// Halve splits the active callers in two, so that a lone server works for one half
	// while this process works for the other.
	Halve bool
	wake  chan struct{}
	trips int // under way

	mu             sync.Mutex
	urgent, normal Queue[J]
	dated          deadlines[J]
	arrivals       []func()
	closed         bool
}

// New returns an empty lane.
func New[J Job]() *Lane[J] { return &Lane[J]{wake: make(chan struct{}, 1)} }

// Push queues a job.
func (l *Lane[J]) Push(j J) error {
	l.mu.Lock()
	err := ErrClosed
	switch {
	case l.closed:
	case j.Due() != 0:
		err = l.dated.push(j)
	case j.Urgent():
		err = l.urgent.Push(j)
	default:
		err = l.normal.Push(j)
	}
	l.mu.Unlock()
	l.Wake()
	return err
}

// Return puts jobs that were taken back at the front.
func (l *Lane[J]) Return(jobs []J) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.urgent.pushFront(jobs)
}

// Trip lets the worker go on while another goroutine travels. The lane's then calls arrive.
func (l *Lane[J]) Trip(travel, arrive func()) {
	l.trips++
	go func() {
		travel()
		l.mu.Lock()
		l.arrivals = append(l.arrivals, arrive)
		l.mu.Unlock()
		l.Wake()
	}()
}

func (l *Lane[J]) receive() {
	l.mu.Lock()
	arrivals := l.arrivals
	l.arrivals = nil
	l.mu.Unlock()
	for _, arrive := range arrivals {
		l.trips--
		arrive()
	}
	runtime.Gosched() // so that callers who come together leave together
}

// Wake has the worker tend to things.
func (l *Lane[J]) Wake() {
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

// Take moves jobs to a batch until that has limit of them. Those with a deadline can count on half
// of it, and the urgent and the rest on a quarter each.
func (l *Lane[J]) Take(batch []J, limit int) []J {
	l.mu.Lock()
	defer l.mu.Unlock()
	ahead := limit - min(l.normal.len(), limit/4)
	batch = l.urgent.PopInto(batch, ahead-min(l.dated.Len(), limit/2))
	return l.normal.PopInto(l.dated.popInto(batch, ahead), limit)
}

// Close makes Run return, after the last trip. What is queued can still be taken.
func (l *Lane[J]) Close() {
	l.mu.Lock()
	l.closed = true
	l.mu.Unlock()
	l.Wake()
}

// Len returns how many jobs are queued.
func (l *Lane[J]) Len() int {
	n, _ := l.queued()
	return n
}

func (l *Lane[J]) queued() (n int, closed bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.urgent.len() + l.dated.Len() + l.normal.len(), l.closed
}

// Run gives the worker batches until the lane is closed.
func (l *Lane[J]) Run(w Worker[J]) {
	alarm := time.AfterFunc(time.Hour, l.Wake)
	defer alarm.Stop()

	var batch []J
	var alarmAt time.Time
	for {
		if l.trips > 0 {
			l.receive()
		}
		now := time.Now()
		ready, next := w.Tend(now)
		switch queued, closed := l.queued(); {
		case l.trips > 0 && (closed || queued == 0 || !ready):
			<-l.wake
		case closed:
			return
		case queued > 0 && ready:
			limit := MaxBatch
			if l.Halve {
				limit = min(max((queued+len(batch)+1)/2, SmallBatch), MaxBatch)
			}
			if batch = l.Take(batch[:0], limit); len(batch) == 0 { // all were withdrawn
				continue
			}
			w.Send(batch)
			if clear(batch); len(batch) > 1 && len(batch) < SmallBatch {
				// Let the callers just answered ask again, or they would split into
				// two groups that each wait out the other's round trip.
				runtime.Gosched()
			}
		case queued > 0 || !now.Before(next):
			w.Probe()
		default:
			if !alarmAt.After(now) || next.Before(alarmAt) {
				alarmAt = next
				alarm.Reset(next.Sub(now))
			}
			<-l.wake
		}
	}
}
