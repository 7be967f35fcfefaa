package lane_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/redlock/redlock/internal/lane"
)

// A journey is a job that takes so long.
type journey time.Duration

func (journey) Due() time.Duration { return 0 }
func (journey) Urgent() bool       { return false }
func (journey) Withdrawn() bool    { return false }

// A dispatcher is a worker that makes a trip of each job, and notes what happens when.
type dispatcher struct {
	*lane.Lane[journey]
	began, probeAt time.Time
	events         []string
}

func dispatch(probeAfter time.Duration) *dispatcher {
	d := &dispatcher{Lane: lane.New[journey](), began: time.Now(), probeAt: time.Now().Add(probeAfter)}
	go func() {
		d.Run(d)
		d.note("end")
	}()
	return d
}

func (d *dispatcher) note(event string) {
	d.events = append(d.events, event+" at "+time.Since(d.began).String())
}

func (d *dispatcher) Tend(time.Time) (bool, time.Time) { return true, d.probeAt }

func (d *dispatcher) Probe() {
	d.note("probe")
	d.probeAt = time.Now().Add(time.Hour)
}

func (d *dispatcher) Send(batch []journey) {
	for _, j := range batch {
		d.Trip(func() { time.Sleep(time.Duration(j)) }, func() { d.note("arrival") })
	}
}

func TestTripsOverlapAndCloseWaitsForTheLast(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := dispatch(time.Hour)
		for _, takes := range []time.Duration{9 * time.Second, time.Second} {
			require.NoError(t, d.Push(journey(takes)))
			time.Sleep(2 * time.Second)
		}
		d.Close()
		time.Sleep(time.Minute)
		synctest.Wait()
		assert.Equal(t, []string{"arrival at 3s", "arrival at 9s", "end at 9s"}, d.events)
	})
}

func TestProbeWaitsForTheTripsUnderWay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := dispatch(time.Second)
		require.NoError(t, d.Push(journey(5*time.Second)))
		time.Sleep(7 * time.Second)
		d.Close()
		synctest.Wait()
		assert.Equal(t, []string{"arrival at 5s", "probe at 5s", "end at 7s"}, d.events)
	})
}
