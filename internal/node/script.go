package node

import (
	"crypto/sha1"
	_ "embed"
	"encoding/hex"
	"strings"
)

// A Source is a Lua script with the hash that EVALSHA knows it by.
type Source struct{ Text, SHA string }

// NewSource joins the parts of a script.
func NewSource(parts ...string) *Source {
	text := strings.Join(parts, "\n")
	sum := sha1.Sum([]byte(text))
	return &Source{Text: text, SHA: hex.EncodeToString(sum[:])}
}

var (
	//go:embed lua/prelude.lua
	preludeLua string
	//go:embed lua/record.lua
	recordLua string
	//go:embed lua/marks.lua
	marksLua string
	//go:embed lua/queue.lua
	queueLua string
	//go:embed lua/group.lua
	groupLua string
	//go:embed lua/lock.lua
	lockLua string
	//go:embed lua/inspect.lua
	inspectLua string
	//go:embed lua/batch.lua
	batchLua string

	batchSource = NewSource(preludeLua, recordLua, marksLua, queueLua, groupLua, lockLua, inspectLua, batchLua)
)
