package lane_test

import (
	"cmp"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/redlock/redlock/internal/lane"
)

// A task is due then if positive, and urgent if negative.
type task struct {
	due       time.Duration
	withdrawn bool
}

func (t task) Due() time.Duration { return max(t.due, 0) }
func (t task) Urgent() bool       { return t.due != 0 }
func (t task) Withdrawn() bool    { return t.withdrawn }

var urgent, dated, normal = task{due: -1}, task{due: 1}, task{}

func TestUrgentJobsGoFirstAndLeaveRoomForTheRest(t *testing.T) {
	l := lane.New[task]()
	for range 300_000 {
		require.NoError(t, l.Push(normal))
		require.NoError(t, l.Push(urgent))
	}
	assert.Equal(t, []task{urgent, urgent, urgent, normal}, l.Take(nil, 4))
}

func TestEarliestDeadlineGoesFirst(t *testing.T) {
	l := lane.New[task]()
	for _, n := range rand.New(rand.NewPCG(1, 2)).Perm(10_000) {
		require.NoError(t, l.Push(task{due: time.Duration(n + 1), withdrawn: n%2 == 0}))
	}
	assert.Less(t, l.Len(), 10_000, "none was pruned")
	taken := l.Take(nil, 5000)
	assert.True(t, slices.IsSortedFunc(taken, func(a, b task) int { return cmp.Compare(a.due, b.due) }))
	assert.Len(t, slices.DeleteFunc(taken, task.Withdrawn), 5000)
}

func TestNoKindOfJobCrowdsOutAnother(t *testing.T) {
	l := lane.New[task]()
	for range 100 {
		require.NoError(t, errors.Join(l.Push(normal), l.Push(urgent), l.Push(dated)))
	}
	assert.Equal(t, []task{urgent, dated, dated, normal}, l.Take(nil, 4))
}

// An idler is a worker that counts batches, and closes its lane at the first idle moment.
type idler struct {
	lane    *lane.Lane[task]
	batches int
}

func (*idler) Tend(now time.Time) (bool, time.Time) { return true, now }
func (w *idler) Probe()                             { w.lane.Close() }
func (w *idler) Send([]task)                        { w.batches++ }

func TestWithdrawnJobsMakeNoEmptyBatch(t *testing.T) {
	w := &idler{lane: lane.New[task]()}
	require.NoError(t, w.lane.Push(task{due: 1, withdrawn: true}))
	w.lane.Run(w)
	assert.Zero(t, w.batches)
}

// A counter is a worker that counts round trips, and closes its lane once it has had every job.
type counter struct {
	lane        *lane.Lane[task]
	left, trips int
}

func (*counter) Tend(now time.Time) (bool, time.Time) { return true, now.Add(time.Hour) }
func (*counter) Probe()                               {}

func (c *counter) Send(batch []task) {
	if c.left, c.trips = c.left-len(batch), c.trips+1; c.left == 0 {
		c.lane.Close()
	}
}

// A third of a lease has 166 round trips of 20 ms, and new locks need their share.
func TestRenewalsOfManyLocksTakeFewRoundTrips(t *testing.T) {
	c := &counter{lane: lane.New[task](), left: 100_000}
	c.lane.Halve = true
	for range c.left {
		require.NoError(t, c.lane.Push(urgent))
	}
	c.lane.Run(c)
	assert.Less(t, c.trips, 40)
}
