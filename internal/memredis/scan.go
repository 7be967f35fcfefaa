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
			prefix, ok := globPrefix(option[1])
			if !ok {
				return unsupported{}
			}
			keys = slices.DeleteFunc(keys, func(key string) bool { return !strings.HasPrefix(key, prefix) })
		case "COUNT":
		default:
			return unsupported{}
		}
	}
	return []reply{"0", list(keys)}
}

// globPrefix returns the text before the star of a pattern such as `a\[b*`.
func globPrefix(pattern string) (prefix string, ok bool) {
	var text []byte
	for i := 0; i < len(pattern); i++ {
		switch c := pattern[i]; {
		case c == '*', c == '?', c == '[':
			return string(text), pattern[i:] == "*"
		case c == '\\' && i+1 < len(pattern):
			i++
		}
		text = append(text, pattern[i])
	}
	return "", false
}
