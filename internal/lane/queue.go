package lane

import (
	"errors"
	"slices"
)

// MaxQueued bounds each of a lane's queues.
const MaxQueued = 1 << 21

var errFull = errors.New("too many requests are waiting for this server")

// spare is how far a queue grows before it is first pruned.
const spare = 512

// A Queue is first in, first out.
type Queue[J Job] struct {
	jobs    []J
	head    int
	pruneAt int
}

func (q *Queue[J]) len() int { return len(q.jobs) - q.head }

// Push adds a job, unless the queue is full.
func (q *Queue[J]) Push(j J) error {
	if len(q.jobs) >= q.pruneAt {
		// Behind a stuck server most calls are withdrawn before their turn.
		q.jobs = slices.DeleteFunc(slices.Delete(q.jobs, 0, q.head), J.Withdrawn)
		q.head, q.pruneAt = 0, 2*len(q.jobs)+spare
	}
	if q.len() >= MaxQueued {
		return errFull
	}
	q.jobs = append(q.jobs, j)
	return nil
}

func (q *Queue[J]) pushFront(jobs []J) {
	if q.head < len(jobs) {
		q.jobs = slices.Insert(q.jobs, q.head, jobs...)
		return
	}
	q.head -= len(jobs)
	copy(q.jobs[q.head:], jobs)
}

// PopInto moves jobs to batch until that has limit of them.
func (q *Queue[J]) PopInto(batch []J, limit int) []J {
	taken := q.jobs[q.head:][:max(min(q.len(), limit-len(batch)), 0)]
	batch = append(batch, taken...)
	q.head += len(taken)
	clear(taken)
	if q.len() == 0 {
		q.jobs, q.head, q.pruneAt = q.jobs[:0], 0, spare
		if cap(q.jobs) > 8*spare {
			q.jobs = nil
		}
	}
	return batch
}
