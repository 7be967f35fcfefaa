package lane

import (
	"container/heap"
	"slices"
	"time"
)

// deadlines is a queue that serves the earliest first.
type deadlines[J Job] struct {
	jobs    []dated[J]
	pruneAt int
}

type dated[J Job] struct {
	due time.Duration
	job J
}

func (q *deadlines[J]) push(j J) error {
	if len(q.jobs) >= q.pruneAt {
		q.jobs = slices.DeleteFunc(q.jobs, func(d dated[J]) bool { return d.job.Withdrawn() })
		q.pruneAt = 2*len(q.jobs) + spare
		heap.Init(q)
	}
	if len(q.jobs) >= MaxQueued {
		return errFull
	}
	q.jobs = append(q.jobs, dated[J]{j.Due(), j})
	heap.Push(q, nil)
	return nil
}

func (q *deadlines[J]) popInto(batch []J, limit int) []J {
	for len(batch) < limit && len(q.jobs) > 0 {
		if j := q.jobs[0].job; !j.Withdrawn() {
			batch = append(batch, j)
		}
		heap.Pop(q)
	}
	if len(q.jobs) == 0 && cap(q.jobs) > 8*spare {
		*q = deadlines[J]{}
	}
	return batch
}

// The rest is for package heap. No job passes through it, which would cost an allocation.

func (q *deadlines[J]) Len() int           { return len(q.jobs) }
func (q *deadlines[J]) Less(i, j int) bool { return q.jobs[i].due < q.jobs[j].due }
func (q *deadlines[J]) Swap(i, j int)      { q.jobs[i], q.jobs[j] = q.jobs[j], q.jobs[i] }
func (q *deadlines[J]) Push(any)           {}

func (q *deadlines[J]) Pop() any {
	q.jobs = slices.Delete(q.jobs, len(q.jobs)-1, len(q.jobs))
	return nil
}
