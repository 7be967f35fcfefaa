package node

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redlock/redlock/quorum"
)

// The statuses of verbs.lua.
const (
	statusGranted = iota + 1
	statusRefused
	statusMissing
	statusRevoked
	statusFailed
	statusRejected
	statusSeat
)

// checkReply checks a reply's length, so that the decoders can index freely.
func checkReply(reply []any, p *part) error {
	want := 1
	for _, j := range p.jobs {
		if !j.is(quorum.Probe) {
			want++
		}
	}
	if len(reply) != want || as[[]any](reply[0]) != nil && len(as[[]any](reply[0])) != valuesPerReport {
		return ServerError("the reply is not the lock script's")
	}
	return nil
}

func decodeVote(value any) quorum.Vote {
	if settled, plain := value.(int64); plain {
		return quorum.Vote{Answer: quorum.Granted, Settled: time.Duration(settled) * time.Millisecond}
	}
	var values [3]any
	copy(values[:], as[[]any](value))
	number, detail := values[1], values[2]
	switch as[int64](values[0]) {
	case statusGranted:
		return quorum.Vote{Answer: quorum.Granted, Mark: as[int64](number), Settled: span(detail), View: decodeView(as[[]any](detail))}
	case statusRefused:
		// Without a raised token, which not every voter need have.
		blocker, _, _ := strings.Cut(as[string](detail), " ")
		return quorum.Vote{Answer: quorum.Refused, Blocker: blocker, Expires: span(number)}
	case statusSeat:
		return quorum.Vote{Answer: quorum.Refused, Blocker: quorum.Crowd, FreeSeat: int(as[int64](number)) + 1}
	case statusMissing:
		return quorum.Vote{Answer: quorum.Missing}
	case statusRevoked:
		return quorum.Vote{Answer: quorum.Revoked}
	case statusRejected:
		return quorum.Vote{Answer: quorum.Failed, Err: fmt.Errorf("%w: %s", quorum.ErrMisused, as[string](detail))}
	default:
		return quorum.Vote{Answer: quorum.Failed, Err: classify(ServerError(as[string](detail)))}
	}
}

func decodeView(values []any) *quorum.View {
	if len(values) != 3 {
		return nil
	}
	kind := as[string](values[0])
	view := &quorum.View{Shape: quorum.Shape{Shared: kind == "shared"}}
	if permits, ok := strings.CutPrefix(kind, "permits:"); ok {
		view.Shape.Permits, _ = strconv.Atoi(permits)
	}
	for pair := range slices.Chunk(as[[]any](values[1]), 2) {
		value, revoked := strings.CutPrefix(as[string](pair[0]), "!")
		view.Holders = append(view.Holders, quorum.Holder{Value: value, Revoked: revoked, Expires: span(pair[len(pair)-1])})
	}
	for _, ticket := range as[[]any](values[2]) {
		view.Waiters = append(view.Waiters, as[string](ticket))
	}
	return view
}

func as[T int64 | string | []any](value any) T {
	typed, _ := value.(T)
	return typed
}

func span(millis any) time.Duration { return time.Duration(as[int64](millis)) * time.Millisecond }

func moment(micros any) time.Time {
	if n := as[int64](micros); n != 0 {
		return time.UnixMicro(n)
	}
	return time.Time{}
}

// denials are the words of errors that will not pass by themselves.
var denials = []string{
	"WRONGPASS", "NOAUTH", "NOPERM", "WRONGTYPE", "invalid password", "without any password configured",
	"can't run this command", "can't access", "o permissions to", "unknown command",
	"DB index is out of range", "SELECT is not allowed", "cluster support disabled",
}

// classify marks the errors that make another try useless.
func classify(err error) error {
	reply, ok := errors.AsType[ServerError](err)
	if !ok {
		if errors.Is(err, quorum.ErrMisconfigured) {
			return err
		}
		return unreachable{err}
	}
	text := string(reply)
	if _, detail, found := strings.Cut(text, "VOTERS "); found {
		return fmt.Errorf("%w: %s", quorum.ErrMisconfigured, detail)
	}
	if strings.HasPrefix(text, "MOVED ") {
		return fmt.Errorf("%w: it is a node of a Redis Cluster, which needs a cluster client (%w)", quorum.ErrRejected, err)
	}
	if strings.Contains(text, "Protocol error: unauthenticated") { // what a long command gets in place of NOAUTH
		return fmt.Errorf("%w: it needs a password (%w)", quorum.ErrRejected, err)
	}
	if slices.ContainsFunc(denials, func(denial string) bool { return strings.Contains(text, denial) }) {
		return fmt.Errorf("%w: %w", quorum.ErrRejected, err)
	}
	return err
}

// unreachable wraps a transport error, but never matches a context's error: a
// lane's own timeout must not read as the caller's.
type unreachable struct{ cause error }

func (e unreachable) Error() string { return e.cause.Error() }

func (e unreachable) Is(target error) bool {
	return target != context.DeadlineExceeded && target != context.Canceled && errors.Is(e.cause, target)
}

func (e unreachable) As(target any) bool { return errors.As(e.cause, target) }
