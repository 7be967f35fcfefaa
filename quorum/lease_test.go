package quorum_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/redlock/redlock/clock"
	"github.com/redlock/redlock/quorum"
)

const grace = time.Second

var (
	bidSent  = clock.Now()
	validity = clock.Validity(lease, 0)
)

func afterBid(d time.Duration) clock.Instant { return bidSent.Add(d) }

func wonLease() *quorum.Lease {
	l := &quorum.Lease{Length: lease, Grace: grace, Floor: lease}
	l.Won(l.Plan(bidSent, lease, 0), tally("TTT"))
	return l
}

func TestLeaseEndsAGraceBeforeItLapses(t *testing.T) {
	l := wonLease()
	require.NoError(t, l.Overdue(afterBid(validity-grace-1)))
	require.Error(t, l.Overdue(afterBid(validity-grace)))
	assert.False(t, l.Lapsed(afterBid(validity-1)))
	assert.True(t, l.Lapsed(afterBid(validity)))
}

func TestLeaseEndsWhileTheMachineSleeps(t *testing.T) {
	require.Error(t, wonLease().Overdue(clock.Instant{Mono: bidSent.Mono, Wall: bidSent.Wall + lease}))
}

func TestFastVoterShortensTheLease(t *testing.T) {
	l, fast := &quorum.Lease{Length: lease, Floor: lease}, tally("TTT")
	fast.Votes[2].Evidence.Rate = 0.25
	l.Won(l.Plan(bidSent, lease, 0), fast)
	assert.Equal(t, clock.Validity(lease, 0.25), bidSent.Until(l.Deadline()))
}

func TestGraceShrinksWithALeaseThatIsNotAllowed(t *testing.T) {
	l := &quorum.Lease{Length: 4 * lease, Grace: 4 * grace, Floor: lease}
	l.Won(l.Plan(bidSent, lease, 0), tally("TTT"))
	assert.Equal(t, wonLease().Deadline(), l.Deadline())
}

func TestRenewalCountsFromBeforeItWasSent(t *testing.T) {
	l := wonLease()
	assert.Zero(t, l.Tick(afterBid(lease/3-1), lease, false))
	write := l.Tick(afterBid(lease/3), lease, false).Renew
	l.Renewed(afterBid(lease/2), write, quorum.Won, tally("TTT"), 0)
	assert.Equal(t, afterBid(lease/3+validity-grace), l.Deadline())
}

func TestQueuedRenewalCountsFromWhenItsFirstGrantedRequestLeft(t *testing.T) {
	renewed := func(length time.Duration) time.Duration {
		l, votes := wonLease(), tally("TTTxT")
		l.Length = length
		for i, left := range []int{7, 5, 6, 4, 7} {
			votes.Votes[i].Evidence = &quorum.Evidence{At: afterBid(time.Duration(left) * time.Second)}
		}
		l.Renewed(afterBid(8*time.Second), l.Tick(afterBid(4*time.Second), length, false).Renew, quorum.Won, votes, 0)
		return bidSent.Until(l.Deadline())
	}
	assert.Equal(t, 5*time.Second+validity-grace, renewed(lease))
	assert.Equal(t, 4*time.Second+validity-grace/2, renewed(2*lease), "a long lease was allowed when it was asked for")
}

func TestUrgeWaitsForAStalledRenewal(t *testing.T) {
	l, now := wonLease(), afterBid(lease/3)
	write := l.Tick(now, lease, false).Renew
	l.Urge()
	require.Zero(t, l.Tick(now, lease, true))
	wait, _ := l.Next(now)
	require.Equal(t, lease/5, wait)

	l.Renewed(now, write, quorum.Won, tally("TTT"), 0)
	write = l.Tick(now, lease, true).Renew
	require.Equal(t, lease, write.TTL, "the first may have left before the voter forgot")
	l.Renewed(now, write, quorum.Won, tally("TTT"), 0)
	assert.Zero(t, l.Tick(now, lease, false))
}

func TestUrgedRenewalOfALimitedLeaseIsTriedAgain(t *testing.T) {
	l := wonLease()
	l.Limit(afterBid(lease / 2))
	l.Urge()
	l.Renewed(bidSent, l.Tick(bidSent, lease, false).Renew, quorum.Short, tally("Txx"), time.Second)
	assert.Positive(t, l.Tick(afterBid(time.Second), lease, false).Renew.TTL)
}

func TestRenewalIsDueWithinAFloorAndASecondOneLast(t *testing.T) {
	l, now := wonLease(), afterBid(lease/3)
	first, left := l.Tick(now, lease, false).Due, now.Until(l.Deadline())
	l.Urge()
	second := l.Tick(now, lease, false).Due
	assert.Equal(t, lease-left, second-first)

	long := &quorum.Lease{Length: lease, Grace: grace, Floor: lease}
	long.Won(long.Plan(afterBid(time.Hour), lease, 0), tally("TTT"))
	long.Urge()
	assert.Equal(t, second, long.Tick(now, lease, false).Due)
}

func TestStepOfTheWallClockDoesNotReorderRenewals(t *testing.T) {
	later, stepped := afterBid(time.Second), wonLease()
	later.Wall -= time.Hour
	stepped.Renewed(later, stepped.Plan(later, lease, 0), quorum.Won, quorum.Tally{}, 0)
	now := later.Add(lease / 2)
	assert.Equal(t, wonLease().Tick(now, lease, false).Due+time.Second, stepped.Tick(now, lease, false).Due)
}

func TestOlderRenewalDoesNotShortenTheLease(t *testing.T) {
	l := wonLease()
	older, newer := l.Tick(afterBid(4*time.Second), lease, false), l.Tick(afterBid(6*time.Second), lease, false)
	assert.False(t, newer.Abandon, "the older one may yet be won")
	l.Renewed(afterBid(7*time.Second), newer.Renew, quorum.Won, tally("TTT"), 0)
	l.Renewed(afterBid(7*time.Second), older.Renew, quorum.Won, tally("TTT"), 0)
	assert.Equal(t, afterBid(6*time.Second+validity-grace), l.Deadline())
}

func TestLeaseIsNeverRevived(t *testing.T) {
	for name, end := range map[string]func(*quorum.Lease) clock.Instant{
		"overdue": func(l *quorum.Lease) clock.Instant { return l.Deadline() },
		"ended":   func(l *quorum.Lease) clock.Instant { l.End(); return afterBid(lease / 2) },
		"lost":    func(l *quorum.Lease) clock.Instant { l.Lose(errors.New("forced")); return afterBid(lease / 2) },
	} {
		l := wonLease()
		write := l.Tick(afterBid(lease/3), lease, false).Renew
		l.Renewed(end(l), write, quorum.Won, tally("TTT"), 0)
		assert.Equal(t, wonLease().Deadline(), l.Deadline(), name)
	}
}

func TestRenewalThatFallsShortIsTriedAgain(t *testing.T) {
	l, now := wonLease(), afterBid(lease/3)
	l.Renewed(now, l.Tick(now, lease, false).Renew, quorum.Short, tally("Txx"), time.Second)
	require.NoError(t, l.Overdue(now))
	wait, _ := l.Next(now)
	assert.Equal(t, time.Second, wait)
	assert.Equal(t, lease, l.Tick(now.Add(wait), lease, false).Renew.TTL)
	require.ErrorContains(t, l.Overdue(l.Deadline()), "down")
}

func TestLockThatEveryVoterLacksIsLostAtOnce(t *testing.T) {
	l := wonLease()
	l.Urge()
	write := l.Tick(bidSent, lease, false).Renew
	require.Equal(t, lease, write.TTL)
	l.Renewed(bidSent, write, quorum.Gone, tally("mmm"), time.Second)
	require.Error(t, l.Overdue(bidSent))
	assert.True(t, l.Lapsed(bidSent))
}

func TestLimitedLeaseIsReleasedAGraceAfterItsLimit(t *testing.T) {
	limit := lease / 2
	l := wonLease()
	l.Limit(afterBid(limit))
	assert.Zero(t, l.Tick(afterBid(limit-1), lease, false), "it needs no renewal")
	require.ErrorIs(t, l.Overdue(afterBid(limit)), quorum.ErrLimit)
	l.End()
	assert.Equal(t, quorum.Step{Abandon: true}, l.Tick(afterBid(limit+grace-1), lease, false))
	assert.Equal(t, quorum.Step{Abandon: true, Release: true}, l.Tick(afterBid(limit+grace), lease, false))
}

func TestKeysOfALostLockExpireByThemselves(t *testing.T) {
	l := wonLease()
	l.End()
	assert.Equal(t, quorum.Step{Abandon: true, Expired: true}, l.Tick(afterBid(validity), lease, false))
	_, more := l.Next(afterBid(validity))
	assert.False(t, more)
}

func TestReleaseLeavesTheLongestKeep(t *testing.T) {
	l := wonLease()
	assert.True(t, l.Keep(afterBid(time.Hour)))
	assert.False(t, l.Keep(afterBid(time.Minute)))
	ttl, kept := l.Release(afterBid(time.Second))
	assert.True(t, kept)
	assert.Equal(t, clock.Lasting(time.Hour-time.Second), ttl)

	_, kept = wonLease().Release(bidSent)
	assert.False(t, kept)
}

func TestLeaseAboveTheFloorNeedsEveryVotersRecord(t *testing.T) {
	fresh := &quorum.Evidence{Recorded: true, At: bidSent}
	for name, c := range map[string]struct {
		last *quorum.Evidence
		want time.Duration
	}{
		"recorded":   {fresh, time.Minute},
		"unheard":    {nil, rules.Floor},
		"unrecorded": {&quorum.Evidence{At: bidSent}, rules.Floor},
		"stale":      {&quorum.Evidence{Recorded: true, At: afterBid(-rules.Floor)}, rules.Floor},
	} {
		voters := []*quorum.Evidence{fresh, fresh, c.last}
		assert.Equal(t, c.want, rules.Allowed(voters, time.Minute, bidSent), name)
		assert.Equal(t, time.Second, rules.Allowed(voters, time.Second, bidSent), name)
	}
}

// renewLong wins a renewal of an hour's lease, and returns the validity that it leaves.
func renewLong(l *quorum.Lease, at time.Duration, votes quorum.Tally) time.Duration {
	l.Renewed(afterBid(at), l.Plan(afterBid(at), time.Hour, 0), quorum.Won, votes, 0)
	return afterBid(at).Until(l.Deadline())
}

func TestLongLeaseCountsOnceEveryVoterListsItAndClientsHaveReadThat(t *testing.T) {
	long := func() *quorum.Lease {
		l := &quorum.Lease{Length: time.Hour, Floor: lease}
		l.Won(l.Plan(bidSent, time.Hour, 0), tally("TTT"))
		return l
	}
	l := long()
	assert.Equal(t, validity, bidSent.Until(l.Deadline()), "a bid is not listed")
	assert.Equal(t, validity, renewLong(l, time.Second, tally("TTT")), "nobody has read it")
	assert.Equal(t, validity, renewLong(l, 4*time.Second, tally("TTx")), "one voter lacks it")
	fresh := tally("TTT")
	fresh.Votes[2].Evidence.Kept = bidSent.Mono
	assert.Equal(t, validity, renewLong(l, 5*time.Second, fresh), "an idle client does not know to read it")
	assert.Equal(t, clock.Validity(time.Hour, 0), renewLong(l, 6*time.Second, tally("TTT")))
}

func TestOnlyARoundOfEveryVoterForTheFloorIsFull(t *testing.T) {
	full := func(ttl time.Duration, votes string) *quorum.Write {
		l := wonLease()
		l.Renewed(bidSent, l.Plan(bidSent, ttl, 0), quorum.Won, tally(votes), 0)
		l.Urge()
		return l.Tick(bidSent, lease, false).Full
	}
	assert.NotNil(t, full(lease, "TQQ"))
	assert.Nil(t, full(lease, "TTx"))
	assert.Nil(t, full(lease-1, "TTT"))
}

func TestRenewalWaivesTrustOnlyForAVoterThatHasKeptItsDataSinceAFullRound(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*quorum.Evidence)
		want   quorum.Outcome
	}{
		"kept":                  {func(*quorum.Evidence) {}, quorum.Won},
		"forgot since":          {func(e *quorum.Evidence) { e.Kept = afterBid(1).Mono }, quorum.Short},
		"a rival's bid is long": {func(e *quorum.Evidence) { e.Announced = lease + 1 }, quorum.Short},
		"blind":                 {func(e *quorum.Evidence) { e.Blind = true }, quorum.Short},
		"may be replaced":       {func(e *quorum.Evidence) { e.Doubt = 1 }, quorum.Short},
	} {
		votes := tally("QTx")
		votes.Full = &quorum.Write{Sent: bidSent, TTL: lease}
		c.change(votes.Votes[0].Evidence)
		assert.Equal(t, c.want, votes.Renewed(), name)
	}
}

func TestWitnessDatesKeptDataFromItsLastDoubt(t *testing.T) {
	var witness quorum.Witness
	began := time.Unix(1e9, 0)
	kept := func(at time.Duration, steady time.Time) time.Time {
		sample := clock.Sample{Sent: afterBid(at), Received: afterBid(at), Server: began.Add(at)}
		return witness.Observe(rules, quorum.Report{Run: "a", Born: began, Steady: steady}, sample).Kept
	}
	assert.Equal(t, bidSent.Mono, kept(0, began))
	assert.Equal(t, bidSent.Mono, kept(time.Second, began))
	assert.Equal(t, afterBid(2*time.Second).Mono, kept(2*time.Second, began.Add(time.Second)))
}
