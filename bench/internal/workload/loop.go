package workload

import (
	"context"
	"slices"
	"sync"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/redlock/redlock/bench/internal/result"
)

// drainLimit is how long a worker may take to finish its last step before that is cancelled.
const drainLimit = 2 * time.Second

// A step is a worker's n-th turn. It returns the time to record, and whether the turn was completed.
type step func(ctx context.Context, worker, n int) (time.Duration, bool)

// A tally is what one worker did. Steps that end after the warm-up are measured, even unfinished
// ones: starving is slow.
type tally struct {
	total     int           // completed steps, with those of the warm-up
	turns     int           // of those, the ones that ended within the window
	measured  int           // and the ones that ended after the warm-up,
	span      time.Duration // which took this long
	latencies []float64     // in ms
}

type tallies []tally

// loop has each worker repeat a step through a warm-up and then the window.
func loop(ctx context.Context, workers int, window time.Duration, do step) tallies {
	warmUp := window / 5
	end := warmUp + window
	all := make(tallies, workers)
	var running sync.WaitGroup
	start := time.Now()
	for worker := range workers {
		running.Go(func() {
			// A context for each worker, as a request has: sharing one would measure its mutex.
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			cutOff := time.AfterFunc(end+drainLimit-time.Since(start), cancel)
			defer cutOff.Stop()
			var t tally
			for n, now := 0, time.Duration(0); now < end && ctx.Err() == nil; n++ {
				began := now
				took, done := do(ctx, worker, n)
				if now = time.Since(start); now >= warmUp {
					t.span += now - began
					t.latencies = append(t.latencies, milliseconds(took))
				}
				if done {
					t.count(now >= warmUp, now < end)
				}
			}
			all[worker] = t
		})
	}
	running.Wait()
	return all
}

func (t *tally) count(afterWarmUp, beforeEnd bool) {
	t.total++
	if afterWarmUp {
		t.measured++
	}
	if afterWarmUp && beforeEnd {
		t.turns++
	}
}

func (all tallies) total() (steps int) {
	for _, t := range all {
		steps += t.total
	}
	return steps
}

// values takes the rate over whole steps and the time they took. Counting steps within the window
// would be coarse where a step lasts a good part of it.
func (all tallies) values() result.Values {
	var (
		latencies, turns result.Series
		measured         int
		span             time.Duration
	)
	for _, t := range all {
		latencies, turns = append(latencies, t.latencies...), append(turns, float64(t.turns))
		measured, span = measured+t.measured, span+t.span
	}
	v := percentiles(latencies)
	v[result.Turns] = turns.Sum()
	if span > 0 {
		v[result.Rate] = float64(measured*len(all)) / span.Seconds()
	}
	if best := slices.Max(turns); best > 0 && len(all) > 1 {
		v[result.Fairness] = 100 * slices.Min(turns) / best
	}
	return v
}

func percentiles(latencies []float64) result.Values {
	if len(latencies) == 0 {
		return result.Values{}
	}
	slices.Sort(latencies)
	return result.Values{
		result.P50: stat.Quantile(0.5, stat.Empirical, latencies, nil),
		result.P99: stat.Quantile(0.99, stat.Empirical, latencies, nil),
		result.Max: slices.Max(latencies),
	}
}

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

func microseconds(d time.Duration) float64 { return float64(d) / float64(time.Microsecond) }
