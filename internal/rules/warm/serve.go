package warm

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/service"
)

const socketName = "evaluator.sock"

// Task is the evaluator as a part of the service.
func Task() service.Task {
	return service.Task{Name: "evaluator", Run: func(ctx context.Context, instance *service.Instance) error {
		var answered, seen atomic.Int64
		instance.StayWhile(func() bool { return seen.Swap(answered.Load()) != answered.Load() })
		instance.Export(service.Metric{
			Name: "guardexec_evaluations_total", Help: "Decisions made for callers on the compiled policy.",
			Value: func() float64 { return float64(answered.Load()) },
		})
		err := serve(ctx, instance.Config.Dirs, &answered)
		if errors.Is(err, errors.ErrUnsupported) {
			return nil
		}
		return err
	}}
}

func serve(ctx context.Context, dirs config.Dirs, answered *atomic.Int64) error {
	path := filepath.Join(dirs.State, socketName)
	_ = os.Remove(path) // a killed service leaves it; only one service runs at a time
	listener, err := atSocket(dirs, func(address *net.UnixAddr) (*net.UnixListener, error) { return net.ListenUnix("unix", address) })
	if err != nil {
		return err
	}
	listener.SetUnlinkOnClose(false)
	defer os.Remove(path)
	defer listener.Close()
	defer context.AfterFunc(ctx, func() { listener.Close() })()
	var cache Cache
	var callers sync.WaitGroup
	defer callers.Wait()
	for ctx.Err() == nil {
		conn, err := listener.AcceptUnix()
		if errors.Is(err, net.ErrClosed) {
			break
		} else if err != nil {
			return err
		}
		callers.Go(func() {
			defer conn.Close()
			// A caller that gets no answer finds out the cause for itself.
			defer func() { _ = recover() }()
			if answer(ctx, conn, &cache, dirs) == nil {
				answered.Add(1)
			}
		})
	}
	return nil
}

func answer(ctx context.Context, conn *net.UnixConn, cache *Cache, dirs config.Dirs) error {
	var q question
	if err := errors.Join(conn.SetDeadline(time.Now().Add(deadline)), checkPeer(conn)); err != nil {
		return err
	}
	if err := json.NewDecoder(io.LimitReader(conn, maxQuestion)).Decode(&q); err != nil {
		return err
	}
	rules, err := cache.Load(dirs, q.Layers)
	if err != nil {
		return err
	}
	if rules.Digest() != q.Digest {
		return errors.New("the caller has read another policy")
	}
	decision, err := rules.evaluateHere(ctx, q.Input)
	if err != nil {
		return err
	}
	return json.NewEncoder(conn).Encode(decision)
}

// NoteUse counts a request that is being recorded, and starts the service once
// they come often enough for it to pay.
func NoteUse(ctx context.Context, settings *config.Config) {
	const enough, longestGap = 10, 2 * time.Minute
	if !settings.Service.Warm || settings.Locked || !supported {
		return
	}
	if _, err := service.Running(settings); err == nil {
		return
	}
	// The file's size is the count.
	tally, err := os.OpenFile(filepath.Join(settings.Dirs.State, "cold-starts"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return
	}
	defer tally.Close()
	info, err := tally.Stat()
	if err != nil {
		return
	}
	steady := time.Since(info.ModTime()) < longestGap
	if steady && info.Size()+1 < enough {
		_, _ = tally.Write([]byte{'.'})
	} else if tally.Truncate(0) == nil && steady {
		ctx, cancel := context.WithTimeout(ctx, deadline)
		defer cancel()
		_, _ = service.Start(ctx, settings) // without it, decisions are only slower
	}
}
