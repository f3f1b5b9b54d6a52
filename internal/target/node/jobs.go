package node

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/guardexec/guardexec/internal/exec/jobs"
)

// Jobs returns a session's jobs: those of the local table, and those that it has started on nodes.
func (c Caller) Jobs(local jobs.Store) jobs.Store { return &router{caller: c, local: local} }

// JobsOn returns a session's jobs on all the members of one node.
func (c Caller) JobsOn(name string) jobs.Store { return &router{caller: c, node: name} }

// router finds the machine that has a job. One of local and node is set.
type router struct {
	caller Caller
	local  jobs.Store
	node   string
	// remotes maps a node and member to its *remote, and holders a job's id to its store.
	remotes, holders sync.Map
}

// stores returns the places that may have a job whose id starts with prefix.
func (r *router) stores(ctx context.Context, prefix string) (stores []jobs.Store, err error) {
	places := r.caller.book().notes(func(n note) bool {
		return n.Job != "" && strings.HasPrefix(n.Job, strings.ToLower(prefix)) && n.Session == r.caller.Session && (r.node == "" || n.Node == r.node)
	})
	if r.local != nil {
		stores = append(stores, r.local)
	} else if prefix == "" || len(places) == 0 {
		places, err = r.caller.members(ctx, r.node)
	}
	for _, place := range places {
		store, _ := r.remotes.LoadOrStore(place.Node+"."+place.Member, &remote{caller: r.caller, node: place.Node, member: place.Member})
		if !slices.Contains(stores, store.(jobs.Store)) {
			stores = append(stores, store.(jobs.Store))
		}
	}
	return stores, err
}

// List leaves out a node that is out of reach, unless that node was asked for.
func (r *router) List(ctx context.Context) ([]jobs.Job, error) {
	stores, err := r.stores(ctx, "")
	if err != nil {
		return nil, err
	}
	all := []jobs.Job{}
	for _, store := range stores {
		found, err := store.List(ctx)
		if err != nil && (store == r.local || r.node != "") {
			return nil, err
		}
		all = append(all, found...)
	}
	slices.SortStableFunc(all, func(a, b jobs.Job) int { return a.Started.Compare(b.Started) })
	return all, nil
}

// holder returns the store that has the job.
func (r *router) holder(ctx context.Context, id string) (jobs.Store, error) {
	if known, ok := r.holders.Load(id); ok {
		return known.(jobs.Store), nil
	}
	stores, err := r.stores(context.WithoutCancel(ctx), id)
	if len(stores) > 1 {
		stores = slices.DeleteFunc(stores, func(store jobs.Store) bool {
			_, err = store.Get(ctx, id)
			return err != nil
		})
	}
	switch len(stores) {
	case 0:
		return nil, err
	case 1:
		r.holders.Store(id, stores[0])
		return stores[0], nil
	}
	return nil, fmt.Errorf("jobs on %d machines start with %q; give more of the id", len(stores), id)
}

func (r *router) Get(ctx context.Context, id string) (jobs.Job, error) {
	store, err := r.holder(ctx, id)
	if err != nil {
		return jobs.Job{}, err
	}
	return store.Get(ctx, id)
}

func (r *router) Read(ctx context.Context, id string, offset int64) (jobs.Output, error) {
	store, err := r.holder(ctx, id)
	if err != nil {
		return jobs.Output{}, err
	}
	return store.Read(ctx, id, offset)
}

func (r *router) TailOffset(ctx context.Context, id string, lines int) (int64, error) {
	store, err := r.holder(ctx, id)
	if err != nil {
		return 0, err
	}
	return store.TailOffset(ctx, id, lines)
}

func (r *router) Send(ctx context.Context, id string, input jobs.Input) error {
	store, err := r.holder(ctx, id)
	if err != nil {
		return err
	}
	return store.Send(ctx, id, input)
}

func (r *router) Kill(ctx context.Context, id string) (jobs.Job, error) {
	store, err := r.holder(ctx, id)
	if err != nil {
		return jobs.Job{}, err
	}
	return store.Kill(ctx, id)
}

// linger keeps a link open between the calls of one who polls.
const linger = 2 * time.Second

// remote is the table of jobs on one member.
type remote struct {
	caller       Caller
	node, member string

	mutex  sync.Mutex
	client *Client
	idle   *time.Timer
}

// call has deadlines of its own. Like a look at the local table, it is not cut
// short by the end of a wait, which wants the job as it last was.
func (r *remote) call(ctx context.Context, given order) (_ answer, err error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.idle == nil || !r.idle.Stop() {
		if r.client, err = r.caller.Dial(context.WithoutCancel(ctx), r.node, r.member); err != nil {
			return answer{}, err
		}
	}
	reply, err := r.client.call(given)
	if err != nil {
		r.client.Close()
		return answer{}, err
	}
	r.idle = time.AfterFunc(linger, r.client.Close)
	reply.Job.Node, reply.Page.Job.Node, reply.Page.Raw = r.node, r.node, reply.Raw
	for i := range reply.Jobs {
		reply.Jobs[i].Node = r.node
	}
	return reply, nil
}

func (r *remote) List(ctx context.Context) ([]jobs.Job, error) {
	reply, err := r.call(ctx, order{Op: opList})
	return reply.Jobs, err
}

func (r *remote) Get(ctx context.Context, id string) (jobs.Job, error) {
	reply, err := r.call(ctx, order{Op: opGet, ID: id})
	return reply.Job, err
}

func (r *remote) Read(ctx context.Context, id string, offset int64) (jobs.Output, error) {
	reply, err := r.call(ctx, order{Op: opRead, ID: id, Offset: offset})
	return reply.Page, err
}

func (r *remote) TailOffset(ctx context.Context, id string, lines int) (int64, error) {
	reply, err := r.call(ctx, order{Op: opTail, ID: id, Lines: lines})
	return reply.Offset, err
}

func (r *remote) Send(ctx context.Context, id string, input jobs.Input) error {
	text := []byte(input.Text)
	input.Text = ""
	_, err := r.call(ctx, order{Op: opSend, ID: id, Input: input, Text: text})
	return err
}

func (r *remote) Kill(ctx context.Context, id string) (jobs.Job, error) {
	reply, err := r.call(ctx, order{Op: opKill, ID: id})
	return reply.Job, err
}
