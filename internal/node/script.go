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

// The script of every batch, for a server outside a cluster and for one inside.
var (
	serverSource  = NewSource("local clustered = false", batchText)
	clusterSource = NewSource("local clustered = true", batchText)
)

var batchText = strings.NewReplacer(
	"chunk('record')", chunk("...", lua("digits"), lua("record")),
	"chunk('plain')", chunk("...", lua("plain")),
	"chunk('bulk')", chunk("...", lua("bulk")),
	"chunk('verbs')", strings.NewReplacer(
		"chunk('queue')", chunk("", lua("queue")),
		"chunk('group')", chunk("", lua("group")),
	).Replace(chunk("", lua("digits"), lua("verbs"), lua("marks"), lua("lock"), lua("inspect"), lua("dispatch"))),
).Replace(lua("batch"))

func lua(name string) string {
	text, err := luaFiles.ReadFile("lua/" + name + ".lua")
	if err != nil {
		panic(err)
	}
	return string(text)
}

func chunk(parameters string, parts ...string) string {
	return "function(" + parameters + ")\n" + strings.Join(parts, "\n") + "\nend"
}
