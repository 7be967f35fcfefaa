package redlock

import "container/list"

// A line is this Locker's waiters for one name, in order of arrival. Only the
// first talks to Redis, so a thousand cost it no more than one.
type line struct {
	name   string
	behind list.List // of chan struct{}, each closed on reaching the front
	reason error     // why the first waiter last failed, or nil before it has

	ticket string // the first waiter's
	woken  chan struct{}
}

// join returns the name's line, and the caller's place in it: nil at the front.
func (l *Locker) join(name string) (*line, *list.Element) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if ln := l.lines[name]; ln != nil {
		return ln, ln.behind.PushBack(make(chan struct{}))
	}
	ln, _ := l.spareLines.Get().(*line)
	if ln == nil {
		ln = &line{woken: make(chan struct{}, 1)}
	}
	*ln = line{name: name, woken: ln.woken}
	l.lines[name] = ln
	return ln, nil
}

// turn returns the channel that is closed when a place has reached the front.
func turn(place *list.Element) chan struct{} {
	ch, _ := place.Value.(chan struct{})
	return ch
}

// leave takes the caller out of the line. It settles the race between giving up
// and reaching the front.
func (l *Locker) leave(ln *line, place *list.Element) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if place != nil {
		select {
		case <-turn(place):
		default:
			ln.behind.Remove(place)
			return
		}
	}
	if next := ln.behind.Front(); next != nil {
		ln.behind.Remove(next)
		close(turn(next))
	} else {
		delete(l.lines, ln.name)
		l.spareLines.Put(ln)
	}
}

func (l *Locker) setReason(ln *line, reason error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	ln.reason = reason
}

func (l *Locker) reason(ln *line) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return ln.reason
}

// expect makes the line ready for wake-ups that follow the bid about to be made.
func (l *Locker) expect(ln *line, ticket string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	ln.ticket = ticket
	select {
	case <-ln.woken:
	default:
	}
}

// wake passes on a voter's word that a waiter is next. A slow voter's may be
// meant for one that has won since.
func (l *Locker) wake(name, ticket string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if ln := l.lines[name]; ln != nil && ln.ticket == ticket {
		select {
		case ln.woken <- struct{}{}:
		default:
		}
	}
}
