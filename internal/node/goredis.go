package node

import (
	"context"
	"errors"
	"strings"

	"github.com/redis/go-redis/v9"
)

// goRedis is a Conn over a go-redis client of one server.
type goRedis struct{ client *redis.Client }

// once keeps go-redis from sending a command again after a timeout.
type once struct{ *redis.Cmd }

func (once) NoRetry() bool { return true }

func (c goRedis) Run(ctx context.Context, scripts []Script) {
	c.run(ctx, scripts, false)
	for i := range scripts {
		if reply, ok := errors.AsType[ServerError](scripts[i].Err); ok && strings.HasPrefix(string(reply), "NOSCRIPT") {
			c.run(ctx, scripts[i:], true)
			return
		}
	}
}

// run sends the first script in full if load is set, which loads it for the rest.
func (c goRedis) run(ctx context.Context, scripts []Script, load bool) {
	if len(scripts) == 1 && !scripts[0].Asking {
		cmd := command(ctx, &scripts[0], load)
		cmd.SetErr(c.client.Process(ctx, cmd))
		scripts[0].Reply, scripts[0].Err = result(cmd)
		return
	}
	pipe := c.client.Pipeline()
	cmds := make([]once, len(scripts))
	for i := range scripts {
		if scripts[i].Asking {
			pipe.Do(ctx, "asking")
		}
		cmds[i] = command(ctx, &scripts[i], load && i == 0)
		_ = pipe.Process(ctx, cmds[i]) // only queues
	}
	_, err := pipe.Exec(ctx)
	for i, cmd := range cmds {
		if cmd.Err() == nil && cmd.Val() == nil {
			cmd.SetErr(err)
		}
		scripts[i].Reply, scripts[i].Err = result(cmd)
	}
}

func command(ctx context.Context, s *Script, inFull bool) once {
	args := make([]any, 0, 3+len(s.Keys)+len(s.Args))
	if inFull {
		args = append(args, "eval", s.Source.Text, len(s.Keys))
	} else {
		args = append(args, "evalsha", &s.Source.SHA, len(s.Keys))
	}
	// Pointers, because a string put in an interface is an allocation.
	for i := range s.Keys {
		args = append(args, &s.Keys[i])
	}
	for i := range s.Args {
		args = append(args, &s.Args[i])
	}
	return once{redis.NewCmd(ctx, args...)}
}

func result(cmd once) ([]any, error) {
	reply, err := cmd.Slice()
	return reply, serverError(err)
}

func serverError(err error) error {
	if reply, ok := errors.AsType[redis.Error](err); ok {
		return ServerError(reply.Error())
	}
	return err
}

func (c goRedis) Listen(ctx context.Context, channel string, ready func(), receive func(string)) error {
	subscription := c.client.Subscribe(ctx, channel)
	closed := make(chan struct{})
	// Only closing the connection interrupts a read.
	stop := context.AfterFunc(ctx, func() {
		_ = subscription.Close()
		close(closed)
	})
	defer func() {
		if stop() {
			_ = subscription.Close()
		} else {
			<-closed
		}
	}()
	for {
		message, err := subscription.Receive(ctx)
		if err != nil {
			return err
		}
		switch message := message.(type) {
		case *redis.Subscription:
			ready()
		case *redis.Message:
			receive(message.Payload)
		}
	}
}
