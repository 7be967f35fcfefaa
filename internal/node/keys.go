package node

import (
	"strconv"
	"strings"
	"sync"

	"github.com/redlock/redlock/cluster"
)

// Reserved follows the prefix in every key that is not a lock, so no name may
// contain it.
const Reserved = "__redlock__"

// noSlot stands for the slot of a key on a server that has no slots.
const noSlot = -1

// buckets is the number of token marks. Names that share one only cost each
// other an occasional second round trip.
const buckets = 4096

// layout names the keys. All of it is a stored format.
type layout struct {
	prefix string
	spread bool // a name has a key in each of several slots
}

func (k layout) base() string { return k.prefix + Reserved }

func (k layout) lock(name string, slot int) string {
	if k.spread {
		return k.prefix + scope(slot) + name
	}
	return k.prefix + name
}

// name is the inverse of lock.
func (k layout) name(key string) string {
	name := strings.TrimPrefix(key, k.prefix)
	if k.spread {
		_, name, _ = strings.Cut(name, "}")
	}
	return name
}

// bucket follows the slot, so that each slot's marks have few fields.
func (k layout) bucket(name, key string) string {
	if k.spread {
		key = name
	}
	return bucketNames()[cluster.Slot(key)%buckets]
}

func (k layout) record(slot int) string { return k.base() + scope(slot) + ":server" }

func (k layout) marks(slot int) string { return k.base() + scope(slot) + ":marks" }

func (k layout) queue(lock string, slot int) string {
	return k.base() + scope(slot) + ":queue:" + lock
}

// scope returns the hash tag that puts a key in slot.
func scope(slot int) string {
	if slot == noSlot {
		return ""
	}
	return scopes()[slot]
}

var scopes = table(cluster.Slots, func(slot int) string { return "{" + cluster.Tag(slot) + "}" })

var bucketNames = table(buckets, strconv.Itoa)

func table(n int, text func(int) string) func() []string {
	return sync.OnceValue(func() []string {
		texts := make([]string, n)
		for i := range texts {
			texts[i] = text(i)
		}
		return texts
	})
}
