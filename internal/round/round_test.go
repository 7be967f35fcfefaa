package round_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/redlock/redlock/internal/round"
	"github.com/redlock/redlock/internal/test/votes"
	"github.com/redlock/redlock/quorum"
)

// A puppet is a voter that the test answers for.
type puppet struct {
	calls []*round.Call
}

func (p *puppet) Ask(c *round.Call) error    { p.calls = append(p.calls, c); return nil }
func (p *puppet) Server() string             { return "puppet" }
func (p *puppet) Evidence() *quorum.Evidence { return nil }

func (p *puppet) verbs() (verbs []quorum.Verb) {
	for _, call := range p.calls {
		verbs = append(verbs, call.Verb)
	}
	return verbs
}

func puppets() ([]*puppet, []round.Voter) {
	all := []*puppet{{}, {}, {}}
	return all, []round.Voter{all[0], all[1], all[2]}
}

// answer gives each voter's latest call its letter's vote.
func answer(all []*puppet, letters string) {
	for i, vote := range votes.Tally(letters).Votes {
		if call := all[i].calls[len(all[i].calls)-1]; vote.Answer != quorum.Silent && call.Send() {
			call.Answer(vote)
		}
	}
}

func TestWaitGivesStragglersOfASplitOnlyALittleTime(t *testing.T) {
	for letters, want := range map[string]time.Duration{"TT?": 0, "Ta?": time.Millisecond, "TU?": time.Second} {
		synctest.Test(t, func(t *testing.T) {
			all, voters := puppets()
			asking, began := round.Start(votes.Rules, voters, quorum.Request{Verb: quorum.Acquire}), time.Now()
			answer(all, letters)
			asking.Wait(context.Background(), round.Limits{Timeout: time.Second, Patience: time.Millisecond})
			assert.Equal(t, want, time.Since(began), letters)
		})
	}
}

func TestRenewalFillsOnlyOnceAVoterHasTheKey(t *testing.T) {
	all, voters := puppets()
	var outcomes []quorum.Outcome
	round.Watch(quorum.Tally{Rules: votes.Rules}, voters, quorum.Request{Verb: quorum.Renew}, func(o quorum.Outcome, _ quorum.Tally) { outcomes = append(outcomes, o) })

	answer(all, "m??")
	require.Equal(t, []quorum.Verb{quorum.Renew}, all[0].verbs())
	answer(all, "?T?")
	require.Equal(t, []quorum.Verb{quorum.Renew, quorum.Fill}, all[0].verbs())
	answer(all, "T??")
	require.Equal(t, []quorum.Outcome{quorum.Won}, outcomes)
	answer(all, "??!")
	assert.Equal(t, []quorum.Outcome{quorum.Won, quorum.Gone}, outcomes, "a late tombstone still counts")
}

func TestRenewalFillsNothingBesideATombstone(t *testing.T) {
	all, voters := puppets()
	round.Start(votes.Rules, voters, quorum.Request{Verb: quorum.Renew})
	answer(all, "!Tm")
	assert.Equal(t, []quorum.Verb{quorum.Renew}, all[2].verbs())
}

func TestAbandonedRenewalFillsNothing(t *testing.T) {
	all, voters := puppets()
	asking := round.Start(votes.Rules, voters, quorum.Request{Verb: quorum.Renew})
	require.True(t, all[1].calls[0].Send())
	answer(all, "T??")
	asking.Abandon()
	all[1].calls[0].Answer(quorum.Vote{Answer: quorum.Missing})
	assert.Equal(t, []quorum.Verb{quorum.Renew}, all[1].verbs())
	assert.False(t, all[2].calls[0].Send())
}

func TestUndoReleasesWhereverAGrantMayBe(t *testing.T) {
	all, voters := puppets()
	asking := round.Start(votes.Rules, voters, quorum.Request{Verb: quorum.Acquire})
	answer(all, "a??")
	require.True(t, all[1].calls[0].Send())

	asking.Undo(quorum.Request{Verb: quorum.Release}, false, nil)
	assert.Len(t, all[0].calls, 1, "it refused")
	require.Len(t, all[1].calls, 2, "it never answered")
	assert.True(t, all[1].calls[1].Owed)
	assert.Len(t, all[2].calls, 1, "its request never left")
	assert.False(t, all[2].calls[0].Send())
}

func TestWonRenewalIsReportedAgainOnceEveryVoterHasGranted(t *testing.T) {
	all, voters := puppets()
	var unanimous []bool
	asking := round.Watch(quorum.Tally{Rules: votes.Rules}, voters, quorum.Request{Verb: quorum.Renew},
		func(_ quorum.Outcome, tally quorum.Tally) { unanimous = append(unanimous, tally.Unanimous()) })
	answer(all, "TT?")
	require.False(t, asking.Unanimous())
	answer(all, "??Q")
	assert.True(t, asking.Unanimous())
	assert.Equal(t, []bool{false, true}, unanimous)
}

func TestRoundIsStalledWhileAMajorityIsSilent(t *testing.T) {
	all, voters := puppets()
	asking := round.Start(votes.Rules, voters, quorum.Request{Verb: quorum.Renew})
	answer(all, "T??")
	require.True(t, all[1].calls[0].Send())
	require.True(t, asking.Stalled())
	answer(all, "?x?")
	assert.False(t, asking.Stalled())
}

func TestReleaseOfAWinAsksASpareVoterOnlyUntilItIsDecided(t *testing.T) {
	all, voters := puppets()
	asking := round.Start(votes.Rules, voters, quorum.Request{Verb: quorum.Acquire})
	answer(all, "TT?")
	asking.Undo(quorum.Request{Verb: quorum.Release}, false, nil)
	require.Len(t, all[2].calls, 2)
	require.False(t, all[2].calls[1].Withdrawn())
	answer(all, "TT?")
	assert.True(t, all[2].calls[1].Withdrawn())
}
