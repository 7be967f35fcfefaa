package node

import (
	"crypto/sha1"
	"embed"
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

//go:embed lua
var luaFiles embed.FS

var batchSource = NewSource(
	lua("prelude"),
	onDemand("record", lua("record")),
	onDemand("verbs",
		lua("status"), onDemand("queue", lua("queue")), onDemand("group", lua("group")),
		lua("marks"), lua("lock"), lua("inspect"), lua("dispatch")),
	onDemand("bulk", lua("bulk")),
	lua("plain"),
	lua("batch"),
)

func lua(name string) string {
	text, err := luaFiles.ReadFile("lua/" + name + ".lua")
	if err != nil {
		panic(err)
	}
	return string(text)
}

func onDemand(name string, parts ...string) string {
	return "local function load_" + name + "()\n" + strings.Join(parts, "\n") + "\nend"
}
