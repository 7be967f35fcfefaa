package redlockotel

import (
	"context"
	"errors"

	"go.opentelemetry.io/otel/metric"
)

// buckets, in seconds, reach from one round trip to a long job. OpenTelemetry's
// default ones are meant for milliseconds.
var buckets = []float64{.0005, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 300, 1800}

type instruments struct {
	waits, holds phase
	losses       metric.Int64Counter
	servers      metric.Int64Gauge
}

// A phase is waiting or holding.
type phase struct {
	name     string // of its spans
	active   metric.Int64UpDownCounter
	duration metric.Float64Histogram
}

func newInstruments(meter metric.Meter) (instruments, error) {
	waits, waitsErr := newPhase(meter, "wait")
	holds, holdsErr := newPhase(meter, "hold")
	losses, lossesErr := meter.Int64Counter("redlock.losses",
		metric.WithUnit("{lock}"), metric.WithDescription("Locks that ended before they were unlocked."))
	servers, serversErr := meter.Int64Gauge("redlock.server.state",
		metric.WithDescription("1 for the state that a server is in, and 0 for the others."))
	if err := errors.Join(waitsErr, holdsErr, lossesErr, serversErr); err != nil {
		return instruments{}, err
	}
	// An alert on a rise misses the first loss unless the series is there before it.
	losses.Add(context.Background(), 0)
	return instruments{waits, holds, losses, servers}, nil
}

func newPhase(meter metric.Meter, noun string) (phase, error) {
	name := "redlock." + noun
	active, activeErr := meter.Int64UpDownCounter(name+".active",
		metric.WithUnit("{"+noun+"}"), metric.WithDescription("The "+noun+"s that are under way."))
	duration, durationErr := meter.Float64Histogram(name+".duration",
		metric.WithUnit("s"), metric.WithDescription("How long each "+noun+" lasted."), metric.WithExplicitBucketBoundaries(buckets...))
	return phase{name, active, duration}, errors.Join(activeErr, durationErr)
}
