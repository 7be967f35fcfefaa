package memredis

import (
	"slices"
	"strings"
)

// scan returns every match in one page, which COUNT allows: it is only a hint.
func (s *Server) scan(cursor string, options []string) reply {
	if cursor != "0" {
		return unsupported{}
	}
	keys := s.liveKeys()
	for option := range slices.Chunk(options, 2) {
		switch option[0] {
		case "MATCH":
			pattern := option[1]
			if strings.Count(pattern, "[") > strings.Count(pattern, `\[`) {
				return unsupported{}
			}
			keys = slices.DeleteFunc(keys, func(key string) bool { return !matches(pattern, key) })
		case "COUNT":
		default:
			return unsupported{}
		}
	}
	return []reply{"0", list(keys)}
}

// matches knows a glob's *, ? and backslash. Unlike path.Match, it takes a slash
// as any other byte.
func matches(pattern, key string) bool {
	switch {
	case pattern == "":
		return key == ""
	case pattern[0] == '*':
		return matches(pattern[1:], key) || key != "" && matches(pattern, key[1:])
	case key == "":
		return false
	case pattern[0] == '\\' && len(pattern) > 1:
		return pattern[1] == key[0] && matches(pattern[2:], key[1:])
	default:
		return (pattern[0] == '?' || pattern[0] == key[0]) && matches(pattern[1:], key[1:])
	}
}
