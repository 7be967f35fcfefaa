package quorum_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/redlock/redlock/clock"
	"github.com/redlock/redlock/quorum"
)

func TestSkewIsJudgedByMostOfTheServersOnFreshEvidence(t *testing.T) {
	now := clock.Now()
	all, voters := puppets()
	ahead := &quorum.Evidence{At: now, Clock: reading(now, 9_000_000)}
	right := &quorum.Evidence{At: now, Clock: reading(now, 1_000_000)}

	all[0].evidence, all[1].evidence = ahead, right
	assert.Equal(t, quorum.SkewUnknown, rules.Skew(ahead, voters), "one against one")
	all[2].evidence = right
	assert.Equal(t, quorum.Differs, rules.Skew(ahead, voters))
	assert.Equal(t, quorum.Agrees, rules.Skew(right, voters))

	ahead.At.Wall += time.Second
	assert.Equal(t, quorum.SkewUnknown, rules.Skew(ahead, voters), "the others were read before a sleep")
}
