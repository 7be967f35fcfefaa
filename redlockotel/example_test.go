package redlockotel_test

import (
	"context"
	"fmt"
	"log"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/redlock/redlock"
	"github.com/redlock/redlock/redlockotel"
)

func ExampleHooks() {
	server, err := miniredis.Run() // stands in for your server
	if err != nil {
		log.Panic(err)
	}
	defer server.Close()
	rdb := redis.NewClient(&redis.Options{Addr: server.Addr()})
	defer rdb.Close()

	spans := tracetest.NewSpanRecorder() // stands in for your exporter
	traces := trace.NewTracerProvider(trace.WithSpanProcessor(spans))

	hooks, err := redlockotel.Hooks(traces, otel.GetMeterProvider())
	if err != nil {
		log.Panic(err)
	}
	locks, err := redlock.New(redlock.Single(rdb), redlock.WithHooks(hooks))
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
