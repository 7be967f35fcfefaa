//go:build unix

package fleet

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/redlock/redlock/quorum"
)

// Bids or releases on the same terms look for queues and long holds together.

func queueing(r quorum.Request) quorum.Request {
	r.Ticket, r.PlaceTTL = r.Owner, time.Minute
	return r
}

func answersOf(votes []quorum.Vote) (answers []quorum.Answer) {
	for _, vote := range votes {
		answers = append(answers, vote.Answer)
	}
	return answers
}

func TestBidAmongManyDoesNotPassAWaiter(t *testing.T) {
	t.Parallel()
	d := drive(t)
	d.votes(acquire("b", 1), queueing(acquire("b", 2)))
	d.votes(release("b", 1))
	votes := d.votes(acquire("a", 3), acquire("b", 4), acquire("c", 5))
	assert.Equal(t, []quorum.Answer{quorum.Granted, quorum.Refused, quorum.Granted}, answersOf(votes))
}

func TestBidAmongManySeesAWaiterOfItsOwnBatch(t *testing.T) {
	t.Parallel()
	d := drive(t)
	votes := d.votes(queueing(acquire("a", 1)), queueing(acquire("a", 2)), queueing(acquire("a", 3)))
	assert.Equal(t, owner(1), votes[1].Blocker)
	assert.Equal(t, quorum.Crowd, votes[2].Blocker)
}

func TestBidAmongManyDoesNotPassALongHoldThatLacksItsKey(t *testing.T) {
	t.Parallel()
	d := drive(t)
	long := quorum.Request{Verb: quorum.Keep, Name: "b", Owner: owner(2), TTL: time.Hour}
	d.votes(acquire("b", 1))
	require.Equal(t, quorum.Refused, d.votes(long)[0].Answer, "a passing bid has the key")
	d.votes(release("b", 1))
	votes := d.votes(acquire("a", 3), acquire("b", 4), acquire("c", 5))
	assert.Equal(t, []quorum.Answer{quorum.Granted, quorum.Refused, quorum.Granted}, answersOf(votes))
}

func TestReleaseAmongManyGivesUpItsPlace(t *testing.T) {
	t.Parallel()
	d := drive(t)
	d.votes(acquire("b", 1), queueing(acquire("b", 2)))
	d.votes(release("a", 3), release("b", 2), release("b", 1))
	assert.Equal(t, quorum.Granted, d.votes(acquire("b", 4))[0].Answer)
}
