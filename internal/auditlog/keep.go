package auditlog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/guardexec/guardexec/internal/service"
	"github.com/guardexec/guardexec/internal/service/streams"
)

const (
	// defaultStreamSize is where the record stream stops taking records, unless
	// it has been told that it may remove old ones.
	defaultStreamSize    = 10 << 30
	checkpointStreamSize = 1 << 30
	keepInterval         = 10 * time.Second
)

// keep looks after the streams until ctx ends.
func (g gatherer) keep(ctx context.Context, instance *service.Instance) {
	trouble := watchTrouble(instance, "the audit streams need attention")
	for {
		pause := keepInterval
		err := g.tend(ctx)
		if ctx.Err() != nil {
			return
		}
		if trouble.note(err); err != nil {
			pause = time.Second
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}

func (g gatherer) tend(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	stream, err := g.openStreams(ctx)
	for more := true; more && err == nil; {
		if more, err = g.prune(ctx, stream); more && err == nil {
			stream, err = g.js.Stream(ctx, recordStream)
		}
	}
	if err != nil {
		return err
	}
	if full := g.full(stream.CachedInfo()); full != "" {
		return errors.New(full)
	}
	return nil
}

// full says why the record stream is to take no more records, or nothing.
func (g gatherer) full(info *jetstream.StreamInfo) string {
	if g.settings.Audit.StreamMaxSize > 0 || info.State.Bytes < defaultStreamSize || info.Config.MaxBytes > defaultStreamSize {
		return ""
	}
	return fmt.Sprintf("the stream %s has reached its default limit of %d GB, so machines keep their records for now: "+
		"set audit.stream_max_size or stream_max_age on the brokers", recordStream, defaultStreamSize>>30)
}

// openStreams makes or adjusts both streams, and returns that of the records.
func (g gatherer) openStreams(ctx context.Context) (jetstream.Stream, error) {
	if _, err := g.openCheckpoints(ctx); err != nil {
		return nil, err
	}
	records := jetstream.StreamConfig{
		Name: recordStream, Subjects: []string{recordSubject + ">"}, Replicas: g.settings.NATS.Replicas,
		Compression: jetstream.S2Compression, Discard: jetstream.DiscardNew,
	}
	size := cmp.Or(2*min(int64(g.settings.Audit.StreamMaxSize), 1<<60), defaultStreamSize)
	return streams.Open(ctx, g.js, records, size, func(settings *jetstream.StreamConfig) bool {
		// What JetStream removes by itself leaves no checkpoint to verify the rest from.
		expires := !g.settings.NATS.External() && settings.MaxAge > 0
		if expires {
			settings.MaxAge = 0
		}
		return expires
	})
}

func (g gatherer) openCheckpoints(ctx context.Context) (jetstream.Stream, error) {
	checkpoints := jetstream.StreamConfig{
		Name: checkpointStream, Subjects: []string{checkpointSubject + ">", prunedSubject + ">"},
		Replicas: g.settings.NATS.Replicas, MaxMsgsPerSubject: 1000,
	}
	return streams.Open(ctx, g.js, checkpoints, checkpointStreamSize, func(settings *jetstream.StreamConfig) bool {
		lacks := !slices.Contains(settings.Subjects, prunedSubject+">")
		if lacks {
			settings.Subjects = append(settings.Subjects, prunedSubject+">")
		}
		// Few must do where the account leaves little room, or a full stream would refuse the latest.
		crowded := settings.MaxBytes > 0 && settings.MaxBytes < checkpointStreamSize && settings.MaxMsgsPerSubject == checkpoints.MaxMsgsPerSubject
		if crowded {
			settings.MaxMsgsPerSubject = 4
		}
		return lacks || crowded
	})
}
