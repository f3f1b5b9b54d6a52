package warm

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/rules/warm/link"
	"github.com/guardexec/guardexec/internal/service"
	"github.com/guardexec/guardexec/policy"
)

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
	var cache Cache
	return link.Serve(ctx, dirs, func(ctx context.Context, q link.Question) (policy.Decision, error) {
		rules, err := cache.Load(dirs, q.Layers)
		if err != nil {
			return policy.Decision{}, err
		}
		if rules.source.Key != q.Key {
			return policy.Decision{}, errors.New("the caller has read another policy")
		}
		decision, err := rules.evaluateHere(ctx, q.Input)
		if err == nil {
			answered.Add(1)
		}
		return decision, err
	})
}

// NoteUse counts a request that is being recorded, and starts the service once
// they come often enough for it to pay.
func NoteUse(ctx context.Context, settings *config.Config) {
	const enough, longestGap = 10, 2 * time.Minute
	if !settings.Service.Warm || settings.Locked || !link.Supported {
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
		ctx, cancel := context.WithTimeout(ctx, link.Deadline)
		defer cancel()
		_, _ = service.Start(ctx, settings) // without it, decisions are only slower
	}
}
