package jobs

import "context"

// Store is where jobs are kept: a Table, or a table on another machine.
type Store interface {
	List(ctx context.Context) ([]Job, error)
	Get(ctx context.Context, prefix string) (Job, error)
	Read(ctx context.Context, id string, offset int64) (Output, error)
	TailOffset(ctx context.Context, id string, lines int) (int64, error)
	Send(ctx context.Context, id string, input Input) error
	Kill(ctx context.Context, id string) (Job, error)
}

// Control is a Store whose jobs can also be waited for.
type Control struct{ Store }
