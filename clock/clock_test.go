package clock_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/redlock/redlock/clock"
)

const (
	ms        = time.Millisecond
	tolerance = 102 * ms
)

// A world is a local clock and one server's, moved by hand.
type world struct {
	local   clock.Instant
	server  time.Time
	rate    float64
	tracker clock.Tracker
}

func newWorld() *world { return &world{local: clock.Now(), server: time.Unix(1_800_000_000, 0)} }

func (w *world) pass(d time.Duration) {
	w.local = w.local.Add(d)
	w.server = w.server.Add(d + time.Duration(float64(d)*w.rate))
}

func (w *world) ask(out, back time.Duration) (step time.Duration) {
	s := clock.Sample{Sent: w.local}
	w.pass(out)
	s.Server = w.server
	w.pass(back)
	s.Received = w.local
	return w.tracker.Observe(s, tolerance)
}

func TestValidityLeavesOnePercentAndTwoMilliseconds(t *testing.T) {
	assert.Equal(t, 9898*ms, clock.Validity(10*time.Second, 0))
	assert.Equal(t, 9898*ms, clock.Validity(10*time.Second, -0.2), "a slow clock never lengthens a lease")
	assert.Equal(t, 9498*ms, clock.Validity(10*time.Second, 0.05))
}

func TestDeadlinePassesWhenEitherLocalClockSaysSo(t *testing.T) {
	now := clock.Now()
	deadline := now.Add(time.Second)

	slept := now
	slept.Wall += time.Minute
	assert.Negative(t, slept.Until(deadline))

	steppedBack := now.Add(2 * time.Second)
	steppedBack.Wall -= time.Hour
	assert.Negative(t, steppedBack.Until(deadline))
}

func TestSteadyClockNeverStepsAndStaysWithinItsBounds(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		upTo := func(d time.Duration) time.Duration { return time.Duration(random.Int64N(int64(d))) }
		w := newWorld()
		w.rate = (random.Float64() - 0.5) * 0.018
		for range 100 {
			w.pass(upTo(20 * time.Second))
			require.Zero(t, w.ask(upTo(time.Second), upTo(time.Second)), "seed %d", seed)
			offset := w.tracker.Offset()
			earliest := offset.At(w.local)
			require.WithinRange(t, w.server, earliest.Add(-20*ms), earliest.Add(offset.Error()+20*ms), "seed %d", seed)
		}
	}
}

func TestStepIsReportedOnceWithItsSign(t *testing.T) {
	for _, step := range []time.Duration{time.Hour, 200 * ms, -200 * ms, -time.Hour} {
		w := newWorld()
		w.ask(ms, ms)
		w.server = w.server.Add(step)
		assert.InDelta(t, step, w.ask(ms, ms), float64(3*ms))
		assert.Zero(t, w.ask(ms, ms))
	}
}

func TestSlowReplyDoesNotHideAStep(t *testing.T) {
	w := newWorld()
	w.ask(ms, ms)
	w.server = w.server.Add(500 * ms)
	require.Zero(t, w.ask(time.Second, time.Second), "this sample is too wide to tell")
	assert.Positive(t, w.ask(ms, ms))
}

func TestLocalSleepIsNotTheServersStep(t *testing.T) {
	w := newWorld()
	w.ask(ms, ms)
	w.server = w.server.Add(time.Hour)
	w.local.Wall += time.Hour
	assert.Zero(t, w.ask(ms, ms))

	w.server = w.server.Add(time.Hour)
	w.local.Wall += time.Minute
	assert.Positive(t, w.ask(ms, ms), "the server went further than the sleep explains")
}

func TestFastClockIsMeasuredFromAbove(t *testing.T) {
	w := newWorld()
	w.rate = 0.04
	for range 10 {
		require.Zero(t, w.ask(ms, ms))
		w.pass(time.Second)
	}
	assert.GreaterOrEqual(t, w.tracker.Rate(), 0.04)
	assert.Less(t, w.tracker.Rate(), 0.045)
}

func TestNoiseIsNotARate(t *testing.T) {
	w := newWorld()
	for range 10 {
		w.ask(100*ms, 100*ms)
	}
	assert.Zero(t, w.tracker.Rate())
}
