package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/redlock/redlock/internal/round"
	"github.com/redlock/redlock/quorum"
)

// surveyPatience is how long the last voters get once a majority has answered.
const surveyPatience = 250 * time.Millisecond

// Survey inspects a name, or with [quorum.Force] takes it from its holders. The tally
// comes with an error too, if any voter was asked.
func (l *Locker) Survey(ctx context.Context, verb quorum.Verb, name string) (quorum.Tally, error) {
	if err := l.begin(); err != nil {
		return quorum.Tally{}, err
	}
	defer l.busy.Done()
	if ctx.Err() != nil {
		return quorum.Tally{}, withContext(ctx, nil)
	}
	// In the wrong mode, a Force would strike only some of a lock's voters.
	tally, err := l.survey(ctx, quorum.Inspect, name)
	if err != nil || verb != quorum.Force {
		return tally, err
	}
	if tally, err = l.survey(ctx, verb, name); err == nil {
		l.keeper.forget(name)
	}
	return tally, err
}

func (l *Locker) startSurvey(verb quorum.Verb, name string) *round.Round {
	return round.Start(l.config.Rules, l.fleet.Voters(name), quorum.Request{Verb: verb, Name: name})
}

func (l *Locker) survey(ctx context.Context, verb quorum.Verb, name string) (quorum.Tally, error) {
	asking := l.startSurvey(verb, name)
	defer asking.Abandon() // a late Force would strike the next holder
	_, tally := asking.Wait(ctx, round.Limits{Stop: l.closing, Timeout: l.roundTimeout(), Patience: surveyPatience})
	return l.surveyed(ctx, name, tally)
}

// surveyed returns an error unless the votes speak for the name.
func (l *Locker) surveyed(ctx context.Context, name string, tally quorum.Tally) (quorum.Tally, error) {
	tally = expectVoters(tally, len(tally.Votes))
	switch {
	case tally.Misconfigured(): // its holders have other keys, so it would look free
		return tally, l.About(ErrNoQuorum, name, tally.Err())
	case tally.Answered() >= tally.Majority():
		return tally, nil
	case l.isClosed():
		return tally, ErrClosed
	}
	for _, vote := range tally.Votes {
		if errors.Is(vote.Err, quorum.ErrMisused) && tally.Cause() == quorum.Hopeless {
			return tally, fmt.Errorf("redlock: %q: %w", name, vote.Err)
		}
	}
	return tally, withContext(ctx, l.About(ErrNoQuorum, name, tally.Err()))
}
