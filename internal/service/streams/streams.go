// Package streams makes JetStream streams and buckets on a server whose
// operator has set limits.
package streams

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/nats-io/nats.go/jetstream"
)

const (
	// allSizes is more than the sizes of all of guardexec's streams together.
	allSizes = 16 << 30
	minSize  = 1 << 20

	maxBytesRequired = 10113
)

// noRoom holds JetStream's codes for a size that an account, a server or a cluster cannot hold.
var noRoom = []jetstream.ErrorCode{10002, 10005, 10023, 10047, 10122}

// Sized calls create with no limit on the size, which reserves no storage. If
// the account requires a limit, it gives size, or a smaller account's share of it.
func Sized(ctx context.Context, js jetstream.JetStream, size int64, replicas int, create func(maxBytes int64) error) error {
	err := create(0)
	if codeOf(err) != maxBytesRequired {
		return err
	}
	if account, err := js.AccountInfo(ctx); err == nil {
		room := account.Limits.MaxStore / int64(max(1, replicas))
		if tier, tiered := account.Tiers[fmt.Sprintf("R%d", max(1, replicas))]; tiered {
			room = tier.Limits.MaxStore
		}
		if room > 0 && room < allSizes {
			size = int64(float64(size) * float64(room) / allSizes)
		}
	}
	// A server does not tell its own limit, and large steps leave room for the other streams.
	for ; ; size /= 8 {
		size = max(size, minSize)
		if err = create(size); !slices.Contains(noRoom, codeOf(err)) {
			return err
		} else if size == minSize {
			return fmt.Errorf("the NATS account has max_bytes_required set, and no room for %d bytes: %w", size, err)
		}
	}
}

func codeOf(err error) jetstream.ErrorCode {
	if refusal, ok := errors.AsType[*jetstream.APIError](err); ok {
		return refusal.ErrorCode
	}
	return 0
}

// Open returns a stream, and creates it as wanted if it is missing; size is for
// Sized. One that exists stays as its operator has set it, but for replicas that
// it lacks and for what adjust changes, which may be nil and reports a change.
func Open(
	ctx context.Context, js jetstream.JetStream, wanted jetstream.StreamConfig, size int64, adjust func(*jetstream.StreamConfig) bool,
) (jetstream.Stream, error) {
	stream, err := js.Stream(ctx, wanted.Name)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		err = Sized(ctx, js, size, wanted.Replicas, func(maxBytes int64) (err error) {
			if wanted.MaxBytes = maxBytes; maxBytes > 0 {
				wanted.Discard = jetstream.DiscardNew // A full stream refuses a message, and drops none.
			}
			stream, err = js.CreateStream(ctx, wanted)
			return err
		})
		if errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) {
			stream, err = js.Stream(ctx, wanted.Name)
		}
	}
	if err == nil {
		settings := stream.CachedInfo().Config
		changed := adjust != nil && adjust(&settings)
		if changed || settings.Replicas < wanted.Replicas {
			settings.Replicas = max(settings.Replicas, wanted.Replicas)
			stream, err = js.UpdateStream(ctx, settings)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("opening the JetStream stream %s: %w", wanted.Name, err)
	}
	return stream, nil
}
