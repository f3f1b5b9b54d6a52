// Package together lets requests that have all arrived share one reading of the
// settings. That reading begins after each of them was sent, so it is stale for none.
package together

import (
	"context"
	"sync"
)

// Group holds what has been read for some requests. A nil Group shares nothing.
type Group struct{ readings sync.Map }

type groupKey struct{}

// NewGroup returns a context for the requests that have arrived by now, and for no later one.
func NewGroup(ctx context.Context) context.Context {
	return context.WithValue(ctx, groupKey{}, new(Group))
}

// Of returns the group of a request, or nil.
func Of(ctx context.Context) *Group {
	group, _ := ctx.Value(groupKey{}).(*Group)
	return group
}

// Read calls read once for a group and a key. Nobody may change the result.
func Read[T any](group *Group, key any, read func() (T, error)) (T, error) {
	if group == nil {
		return read()
	}
	once, found := group.readings.Load(key)
	if !found {
		once, _ = group.readings.LoadOrStore(key, sync.OnceValues(read))
	}
	return once.(func() (T, error))()
}
