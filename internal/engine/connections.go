package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/guardexec/guardexec/internal/api"
	"github.com/guardexec/guardexec/internal/config/environ"
	"github.com/guardexec/guardexec/internal/pipeline"
	"github.com/guardexec/guardexec/internal/scope"
	"github.com/guardexec/guardexec/internal/target"
	"github.com/guardexec/guardexec/internal/target/bwrap"
	"github.com/guardexec/guardexec/internal/target/proxy"
	"github.com/guardexec/guardexec/internal/target/reach"
	"github.com/guardexec/guardexec/internal/text/brief"
	"github.com/guardexec/guardexec/parse"
	"github.com/guardexec/guardexec/policy"
)

const (
	// stillOpen is how long an open destination goes without being judged again.
	stillOpen = 2 * time.Second
	// unwatchedWait is how long a connection waits for a person if nobody watches the queue and the request names no time.
	unwatchedWait = 2 * time.Second
	// maxRefused bounds the prompts and records that one run's refused destinations can cause.
	maxRefused = 10
)

// informOfHosts says which hosts the sandbox will open to a request.
func (e *Engine) informOfHosts(ctx context.Context, view scope.View, input *policy.Input) error {
	if !input.Request.Enforced.Offline || input.Request.Intercepted {
		return nil
	}
	machine := reach.Machine{Home: view.Config.Dirs.Home, Env: e.Scope.Env.WithAll(input.Request.Env), Path: e.Scope.Env.Get("PATH"), Workspace: view.Workspace.Dirs}
	if e.Scope.Guarded {
		machine.Path = environ.DefaultPath
	}
	// A name that a command gives is never a pattern.
	input.Request.Hosts = slices.DeleteFunc(machine.Hosts(ctx, input.Facts.Commands), func(host string) bool { return !proxy.IsHost(host) })
	for _, listed := range view.Config.Sandbox.AllowHosts {
		input.Request.Hosts = append(input.Request.Hosts, string(listed))
	}
	return nil
}

// connections puts each destination of one sandboxed run through the pipeline.
type connections struct {
	*Engine
	site  target.Site
	order target.Order

	mutex        sync.Mutex
	destinations map[proxy.Destination]*destination
	// warnings has one for each refused destination, and approvals all that were needed.
	warnings  []string
	approvals []*api.Approval
}

// destination is the fate of one. Its mutex keeps connections that come together from asking twice.
type destination struct {
	sync.Mutex
	judged time.Time
	// approved is set if a person or a grant has answered for it.
	approved bool
	closed   error
}

func (e *Engine) connectionsOf(site target.Site, order target.Order) bwrap.Connections {
	c := &connections{Engine: In(e.Scope), site: site, order: order, destinations: map[proxy.Destination]*destination{}}
	c.Evaluator, c.Informers = e.Evaluator, append(c.Informers, c.informOfMatches)
	return c
}

// informOfMatches gives a connection those of the run's hosts that match it.
func (c *connections) informOfMatches(_ context.Context, _ scope.View, input *policy.Input) error {
	to, err := proxy.ParseDestination(input.Facts.Commands[0].Args[0])
	open := slices.Clone(c.site.Settings.Sandbox.AllowHosts)
	for _, host := range c.order.Input.Request.Hosts {
		open = append(open, proxy.Pattern(host))
	}
	for _, pattern := range open {
		if pattern.Matches(to) && !slices.Contains(input.Request.Hosts, string(pattern)) {
			input.Request.Hosts = append(input.Request.Hosts, string(pattern))
		}
	}
	return err
}

func (c *connections) Allow(ctx context.Context, to proxy.Destination) error {
	d, tooMany := c.destination(to)
	d.Lock()
	defer d.Unlock()
	if d.closed != nil || time.Since(d.judged) < stillOpen {
		return d.closed
	}
	judged, err := c.Check(ctx, c.call(to))
	var result api.Result
	switch verdict := judged.Decision.Verdict; {
	case ctx.Err() != nil:
		return ctx.Err()
	case err == nil && !d.judged.IsZero() && verdict != policy.Deny && (verdict == policy.Allow || d.approved):
		d.judged = time.Now()
		return nil
	case tooMany && verdict != policy.Allow:
		return errors.New("too many destinations were refused")
	case err != nil:
		result = c.Fail(ctx, judged, err)
	default:
		options := api.AuthorizeOptions{OnEvent: c.order.Wiring.Emit}
		if c.site.Request.WaitMs == nil {
			options.UnwatchedWait = unwatchedWait
		}
		_, result = c.Authorize(ctx, judged, options)
	}
	d.judged, d.approved, d.closed = time.Now(), result.Approval != nil, c.note(to, result)
	return d.closed
}

func (c *connections) Refused(to proxy.Destination, cause error) {
	d, tooMany := c.destination(to)
	d.Lock()
	defer d.Unlock()
	if d.closed == nil && !tooMany {
		judged, _ := c.Check(context.Background(), c.call(to)) // for the record, whatever it says
		d.closed = c.note(to, c.Fail(context.Background(), judged, cause))
	}
}

func (c *connections) destination(to proxy.Destination) (_ *destination, tooMany bool) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.destinations[to] == nil {
		c.destinations[to] = &destination{}
	}
	return c.destinations[to], len(c.warnings) >= maxRefused
}

// call is the run's, with a connection in place of its command.
func (c *connections) call(to proxy.Destination) pipeline.Call {
	asked := c.site.Request
	return pipeline.Call{
		ID: c.order.Result.ID, Action: connection(to), Enforced: true, PartOf: asked.Text(),
		Request: api.Request{
			Argv: []string{reach.Tool, to.String()}, Cwd: c.order.Input.Request.Cwd.Path, Env: map[string]string{}, SecretRefs: asked.SecretRefs,
			WaitMs: asked.WaitMs, Background: asked.Background, Agent: asked.Agent, Session: asked.Session, Description: asked.Description,
		},
		Within: func(ctx context.Context) (pipeline.Resolved, error) {
			run := c.Command(asked)
			run.Enforced = true
			return c.Resolve(ctx, run)
		},
	}
}

// note keeps a destination's fate for the result, and returns why it is closed.
func (c *connections) note(to proxy.Destination, result api.Result) error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.approvals = append(c.approvals, result.Approval)
	why := brief.Lines(result.Reason)
	switch {
	case result.Status == api.StatusAuthorized:
		return nil
	case result.Status == api.StatusPending && result.Approval != nil:
		why = fmt.Sprintf("it needs approval. Once a person has answered with guardexec approve %s, run the command again; "+
			"the operator can list the host in [sandbox] allow_hosts", result.Approval.ID)
	}
	closed := fmt.Errorf("the sandbox refused a connection to %s: %s", to, why)
	c.warnings = append(c.warnings, closed.Error())
	return closed
}

func (c *connections) Conclude(result *api.Result) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	result.Warn(c.warnings...)
	for _, approval := range c.approvals {
		result.NoteApproval(approval)
	}
}

// connection is the Action of one.
type connection proxy.Destination

func (c connection) Read(ctx context.Context, options parse.Options) (pipeline.Reading, error) {
	facts, err := reach.Connection(ctx, proxy.Destination(c), options)
	return pipeline.Reading{Facts: facts, Tool: pipeline.ToolUse{Footprint: parse.Footprint{Name: reach.Tool}}}, err
}
