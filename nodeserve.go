package guardexec

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"

	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/service"
	"github.com/guardexec/guardexec/internal/target/node"
)

// nodeTask makes the service a member of the named node.
func (g *Guard) nodeTask(settings *config.Config, options ServeOptions) (service.Task, error) {
	if g.operator.Agent != "" || g.operator.Session != "" {
		return service.Task{}, errors.New("a node cannot have an agent or session of its own: it takes them from each requester")
	}
	if _, err := g.operator.view(); err != nil {
		return service.Task{}, err
	}
	return node.Task(settings, options.Node, nodePipeline{guard: g, log: options.Log})
}

// nodePipeline puts a node's orders through its Guard.
type nodePipeline struct {
	guard *Guard
	log   *slog.Logger
}

func (n nodePipeline) Run(ctx context.Context, agent, session string, run node.Run, streams node.Streams) (json.RawMessage, error) {
	request, err := DecodeRequest(run.Request)
	if err == nil && (request.Target != "" || request.Node != "") {
		err = errors.New("a request that a node takes cannot choose another target")
	}
	if err != nil {
		return nil, n.guard.RecordUnreadable(ctx, err)
	}
	request.Agent, request.Session, request.Stdin = agent, session, string(run.Stdin)
	options := RunOptions{Stdin: streams.Stdin, Signals: streams.Signals, Bounded: run.Bounded, OnEvent: relayEvents(streams)}
	// Cleaning can join the parts of a secret, so it must happen here, where the secret is known.
	if !run.Captured || len(request.SecretRefs) == 0 {
		options.Stdout, options.Stderr = streams.Stdout, streams.Stderr
	}
	result, _ := n.guard.Run(ctx, request, options) // an error is in the result too
	result.Stdout, result.Stderr, result.Truncated, result.FullOutputPath = "", "", false, ""
	return json.Marshal(result)
}

// relayEvents needs no errors: a caller that has gone cancels the run.
func relayEvents(streams node.Streams) func(Event) {
	return func(event Event) {
		switch {
		case event.Type != EventOutput:
			encoded, _ := json.Marshal(event)
			streams.Event(encoded)
		case event.Stream == "stderr":
			_, _ = io.WriteString(streams.Stderr, event.Data)
		default:
			_, _ = io.WriteString(streams.Stdout, event.Data)
		}
	}
}

func (n nodePipeline) Refuse(ctx context.Context, cause error) {
	n.log.Warn("an order is refused", "because", n.guard.RecordUnreadable(ctx, cause))
}

func (n nodePipeline) Policy(context.Context) string {
	view, err := n.guard.operator.view()
	if err != nil {
		return ""
	}
	rules, err := n.guard.policies.load(view)
	if err != nil {
		return ""
	}
	return rules.Digest()
}
