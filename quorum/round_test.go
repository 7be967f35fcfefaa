package quorum_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/redlock/redlock/quorum"
)

// A puppet is a voter that the test answers for.
type puppet struct {
	calls    []*quorum.Call
	evidence *quorum.Evidence
}

func (p *puppet) Ask(c *quorum.Call) error   { p.calls = append(p.calls, c); return nil }
func (p *puppet) Server() string             { return "puppet" }
func (p *puppet) Evidence() *quorum.Evidence { return p.evidence }

func (p *puppet) verbs() (verbs []quorum.Verb) {
	for _, call := range p.calls {
		verbs = append(verbs, call.Verb)
	}
	return verbs
}

func puppets() ([]*puppet, []quorum.Voter) {
	all := []*puppet{{}, {}, {}}
	return all, []quorum.Voter{all[0], all[1], all[2]}
}

// answer gives each voter's latest call its letter's vote.
func answer(all []*puppet, letters string) {
	for i, vote := range tally(letters).Votes {
		if call := all[i].calls[len(all[i].calls)-1]; vote.Answer != quorum.Silent && call.Send() {
			call.Answer(vote)
		}
	}
}

func TestWaitGivesStragglersOfASplitOnlyALittleTime(t *testing.T) {
	for letters, want := range map[string]time.Duration{"TT?": 0, "Ta?": time.Millisecond, "TU?": time.Second} {
		synctest.Test(t, func(t *testing.T) {
			all, voters := puppets()
			round, began := rules.Start(voters, quorum.Request{Verb: quorum.Acquire}), time.Now()
			answer(all, letters)
			round.Wait(context.Background(), quorum.Limits{Timeout: time.Second, Patience: time.Millisecond})
			assert.Equal(t, want, time.Since(began), letters)
		})
	}
}

func TestRenewalFillsOnlyOnceAVoterHasTheKey(t *testing.T) {
	all, voters := puppets()
	var outcomes []quorum.Outcome
	rules.Watch(voters, quorum.Request{Verb: quorum.Renew}, func(o quorum.Outcome, _ quorum.Tally) { outcomes = append(outcomes, o) })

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
	rules.Start(voters, quorum.Request{Verb: quorum.Renew})
	answer(all, "!Tm")
	assert.Equal(t, []quorum.Verb{quorum.Renew}, all[2].verbs())
}

func TestAbandonedRenewalFillsNothing(t *testing.T) {
	all, voters := puppets()
	round := rules.Start(voters, quorum.Request{Verb: quorum.Renew})
	require.True(t, all[1].calls[0].Send())
	answer(all, "T??")
	round.Abandon()
	all[1].calls[0].Answer(quorum.Vote{Answer: quorum.Missing})
	assert.Equal(t, []quorum.Verb{quorum.Renew}, all[1].verbs())
	assert.False(t, all[2].calls[0].Send())
}

func TestUndoReleasesWhereverAGrantMayBe(t *testing.T) {
	all, voters := puppets()
	round := rules.Start(voters, quorum.Request{Verb: quorum.Acquire})
	answer(all, "a??")
	require.True(t, all[1].calls[0].Send())

	round.Undo(quorum.Request{Verb: quorum.Release}, false, nil)
	assert.Len(t, all[0].calls, 1, "it refused")
	require.Len(t, all[1].calls, 2, "it never answered")
	assert.True(t, all[1].calls[1].Owed)
	assert.Len(t, all[2].calls, 1, "its request never left")
	assert.False(t, all[2].calls[0].Send())
}
