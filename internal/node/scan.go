package node

import (
	"context"
	_ "embed"
	"slices"
	"strings"

	"github.com/redlock/redlock/cluster"
)

var (
	//go:embed lua/scan.lua
	scanLua    string
	scanSource = NewSource(scanLua)

	globEscaper = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`)
)

// Scan returns the names that a server has a lock's key for. A name may repeat.
func Scan(ctx context.Context, config *Config, server Server) (names []string, err error) {
	keys := layout{prefix: config.Prefix}
	if l, ok := server.(*lane); ok {
		keys = l.keys
	}
	pattern := globEscaper.Replace(keys.prefix) + "?*"
	if keys.spread {
		pattern = globEscaper.Replace(keys.prefix) + "{*}?*"
	}

	for cursor := "0"; ctx.Err() == nil; {
		step := []Script{{Source: scanSource, Args: []string{cursor, pattern, Reserved}}}
		bounded, cancel := context.WithTimeout(ctx, config.Timeout())
		server.Conn().Run(bounded, step)
		cancel()
		switch {
		case step[0].Err != nil:
			return nil, classify(step[0].Err)
		case len(step[0].Reply) == 0:
			return nil, ServerError("the reply is not the scan script's")
		}
		for _, key := range step[0].Reply[1:] {
			names = append(names, keys.name(as[string](key)))
		}
		if cursor = as[string](step[0].Reply[0]); cursor == "0" {
			return names, nil
		}
	}
	return nil, ctx.Err()
}

// Quorums returns every different list of servers that a name's voters are on.
func Quorums(fleet Fleet) (quorums [][]string) {
	add := func(addrs []string) {
		if !slices.ContainsFunc(quorums, func(known []string) bool { return slices.Equal(known, addrs) }) {
			quorums = append(quorums, addrs)
		}
	}
	voters := fleet.Voters(Reserved)
	first, slotted := voters[0].(slotVoter)
	switch {
	case !slotted:
		addrs := make([]string, len(voters))
		for i, voter := range voters {
			addrs[i] = voter.Server()
		}
		add(addrs)
	case len(voters) == 1:
		for slot := range cluster.Slots {
			add([]string{slotVoter{first.topology, slot}.Server()})
		}
	default:
		for row := range cluster.Rows(len(voters)) {
			addrs := make([]string, len(row))
			for i, slot := range row {
				addrs[i] = slotVoter{first.topology, slot}.Server()
			}
			add(addrs)
		}
	}
	return quorums
}
