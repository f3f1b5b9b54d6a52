package engine

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"

	"github.com/guardexec/guardexec/internal/api"
	"github.com/guardexec/guardexec/internal/approval/identity"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/service"
	"github.com/guardexec/guardexec/internal/target/node"
)

// nodeTask makes the service a member of the named node.
func (e *Engine) nodeTask(ctx context.Context, settings *config.Config, options ServeOptions) (service.Task, error) {
	operator := e.Scope.Operator
	if operator.Agent != "" || operator.Session != "" {
		return service.Task{}, errors.New("a node cannot have an agent or session of its own: it takes them from each requester")
	}
	if _, err := operator.View(ctx, e.Evaluator.Config); err != nil {
		return service.Task{}, err
	}
	return node.Task(settings, options.Node, nodePipeline{engine: e, log: options.Log})
}

// nodePipeline puts a node's orders through its own pipeline.
type nodePipeline struct {
	engine *Engine
	log    *slog.Logger
}

func (n nodePipeline) Run(ctx context.Context, agent, session string, run node.Run, streams node.Streams) (json.RawMessage, error) {
	request, err := api.DecodeRequest(run.Request)
	if err == nil && (request.Target != "" || request.Node != "") {
		err = errors.New("a request that a node takes cannot choose another target")
	}
	if err != nil {
		return nil, n.engine.Unreadable(ctx, err)
	}
	request.Agent, request.Session, request.Stdin = agent, session, string(run.Stdin)
	options := api.RunOptions{Stdin: streams.Stdin, Signals: streams.Signals, Bounded: run.Bounded, OnEvent: relayEvents(streams)}
	// Cleaning can join the parts of a secret, so it must happen here, where the secret is known.
	if !run.Captured || len(request.SecretRefs) == 0 {
		options.Stdout, options.Stderr = streams.Stdout, streams.Stderr
	}
	result := n.engine.forOrder(identity.Qualifier(agent), run.Marks).Run(ctx, request, options)
	result.Stdout, result.Stderr, result.Truncated, result.FullOutputPath = "", "", false, ""
	return json.Marshal(result)
}

// forOrder returns the engine for a verified requester, whose marks no other can name.
func (e *Engine) forOrder(requester, session string) *Engine {
	s := *e.Scope
	s.Operator.Requester, s.Operator.Marks = requester, identity.Qualify(requester, session)
	own := In(&s)
	own.Evaluator = e.Evaluator
	return own
}

// relayEvents needs no errors: a caller that has gone cancels the run.
func relayEvents(streams node.Streams) func(api.Event) {
	return func(event api.Event) {
		switch {
		case event.Type != api.EventOutput:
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
	n.log.Warn("an order is refused", "because", n.engine.Unreadable(ctx, cause))
}

func (n nodePipeline) Policy(ctx context.Context) string {
	view, err := n.engine.Scope.Operator.View(ctx, n.engine.Evaluator.Config)
	if err != nil {
		return ""
	}
	rules, err := n.engine.Evaluator.Policy(view)
	if err != nil {
		return ""
	}
	return rules.Digest()
}
