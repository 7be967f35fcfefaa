package memredis

import (
	"context"
	"io"
	"slices"
)

// backlog is how many messages a subscriber may leave unread. More are lost.
const backlog = 64

type subscriber struct {
	channel  string
	messages chan string
	dropped  chan struct{}
}

// Listen hands over a channel's messages until ctx ends or the server is replaced.
func (s *Server) Listen(ctx context.Context, channel string, ready func(), receive func(string)) error {
	sub := &subscriber{channel, make(chan string, backlog), make(chan struct{})}
	s.mu.Lock()
	s.subscribers = append(s.subscribers, sub)
	s.mu.Unlock()
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.subscribers = slices.DeleteFunc(s.subscribers, func(other *subscriber) bool { return other == sub })
	}()

	ready()
	for {
		select {
		case message := <-sub.messages:
			receive(message)
		case <-sub.dropped:
			return io.EOF
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (s *Server) publish(channel, message string) (receivers int) {
	for _, sub := range s.subscribers {
		if sub.channel != channel {
			continue
		}
		receivers++
		select {
		case sub.messages <- message:
		default:
		}
	}
	return receivers
}
