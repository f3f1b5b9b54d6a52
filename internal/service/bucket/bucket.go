// Package bucket opens the key-value buckets that brokers keep in JetStream.
package bucket

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/guardexec/guardexec/internal/service/streams"
)

// size is for an account that requires a limit.
const size = 256 << 20

// Open creates a bucket that is missing. One that exists stays as its operator has
// set it, except that it gains the replicas that it lacks.
func Open(ctx context.Context, js jetstream.JetStream, wanted jetstream.KeyValueConfig) (jetstream.KeyValue, error) {
	err := Raise(ctx, js, wanted.Bucket, wanted.Replicas)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		err = streams.Sized(ctx, js, size, wanted.Replicas, func(maxBytes int64) (err error) {
			wanted.MaxBytes = maxBytes
			_, err = js.CreateKeyValue(ctx, wanted)
			return err
		})
		if errors.Is(err, jetstream.ErrBucketExists) {
			err = Raise(ctx, js, wanted.Bucket, wanted.Replicas) // another broker was quicker
		}
	}
	if err != nil {
		return nil, fmt.Errorf("opening the JetStream bucket %s: %w", wanted.Bucket, err)
	}
	return js.KeyValue(ctx, wanted.Bucket)
}

// Raise gives a bucket at least so many replicas. It returns
// [jetstream.ErrStreamNotFound] if there is no such bucket.
func Raise(ctx context.Context, js jetstream.JetStream, name string, replicas int) error {
	stream, err := js.Stream(ctx, StreamOf(name))
	if err != nil {
		return err
	}
	if settings := stream.CachedInfo().Config; settings.Replicas < replicas {
		settings.Replicas = replicas
		_, err = js.UpdateStream(ctx, settings)
	}
	return err
}

// StreamOf names the stream that holds a bucket.
func StreamOf(name string) string { return "KV_" + name }
