//go:build unix

package redlockotel_test

import (
	"context"
	"fmt"
	"log"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/redlock/redlock"
	"github.com/redlock/redlock/internal/testrig"
	"github.com/redlock/redlock/redlockotel"
)

func ExampleHooks() {
	var rig testrig.Program // stands in for your server
	defer rig.Close()
	spans := tracetest.NewSpanRecorder() // and this for your exporter
	traces := trace.NewTracerProvider(trace.WithSpanProcessor(spans))

	hooks, err := redlockotel.Hooks(traces, otel.GetMeterProvider())
	if err != nil {
		log.Panic(err)
	}
	locks, err := redlock.New(redlock.Single(testrig.StartServer(&rig).Client()), redlock.WithHooks(hooks))
	if err != nil {
		log.Panic(err)
	}
	defer locks.Close()

	if err := locks.Do(context.Background(), "order:42", func(context.Context) error { return nil }); err != nil {
		log.Panic(err)
	}
	for _, span := range spans.Ended() {
		fmt.Println(span.Name())
	}
	// Output:
	// redlock.wait
	// redlock.hold
}
