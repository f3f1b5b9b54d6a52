package node

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"path"

	"github.com/guardexec/guardexec/internal/api"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/config/environ"
	"github.com/guardexec/guardexec/internal/scope"
	"github.com/guardexec/guardexec/internal/target"
	"github.com/guardexec/guardexec/parse"
	"github.com/guardexec/guardexec/policy"
)

// nodeTarget is a node as a target: a place without this machine's files or environment.
type nodeTarget struct {
	target.Site
	place target.Place
}

// Open implements an entry of [target.Table].
func Open(site target.Site) (target.Target, error) {
	request := site.Request
	switch {
	case request.Node == "":
		return nil, errors.New("the target is a node, but none is named; add --node NAME")
	case request.Pty && site.Streams.AtKeyboard:
		return nil, errors.New("a node cannot attach this terminal to a pseudo-terminal of its own; " +
			"drop pty, redirect the input, or add background and drive the job with send and logs")
	}
	r := nodeTarget{Site: site, place: target.Place{Target: target.Node, Views: site.Views, Workspace: site.Views[0].Workspace, Delegated: true}}
	if r.place.Dir = path.Join(r.workspace(), request.Cwd); path.IsAbs(request.Cwd) {
		r.place.Dir = path.Clean(request.Cwd)
	}
	r.place.Env = environ.List{}.WithAll(request.Env)
	r.place.Warnings = scope.UnsentWarning(site.Forwarded, r.place.Env)
	return r, config.CheckNodeName(request.Node)
}

// workspace stands for the node's, whose real path only the node knows.
func (r nodeTarget) workspace() string { return "/node/" + r.Request.Node + "/workspace" }

func (r nodeTarget) Place() target.Place { return r.place }

// Look makes the parser judge the node's paths by their text alone.
func (r nodeTarget) Look(options *parse.Options) {
	options.Remote, options.Home = r.Request.Node, ""
	options.Workspace, options.Guard = []string{r.workspace()}, []string{config.ProjectDir(r.workspace())}
}

func (r nodeTarget) Describe(_ scope.View, request *policy.Request) {
	request.Workspace = r.workspace()
	// Only the node can tell whether an absolute path is in its workspace.
	if path.IsAbs(r.Request.Cwd) {
		request.Cwd.Zone = parse.ZoneRemote
	}
}

func (nodeTarget) Available(context.Context) error { return nil }

// Gate is the node's own affair.
func (nodeTarget) Gate(parse.Facts) (bool, []string, error) { return false, nil, nil }

func (r nodeTarget) Reachable(ctx context.Context) error {
	client, err := r.dial(ctx)
	if err != nil {
		return fmt.Errorf("nothing ran, and nobody was asked: %w", err)
	}
	client.Close()
	return nil
}

func (r nodeTarget) dial(ctx context.Context) (*Client, error) {
	caller := Caller{Config: r.Views[0].Config, Agent: r.Request.Agent, Session: r.Request.Session}
	return caller.DialFor(ctx, r.Request.Node, r.subject())
}

// subject hashes the parts of a request that an approval is bound to, so it is the same for a retry.
func (r nodeTarget) subject() string {
	asked := r.Request
	bound, _ := json.Marshal(api.Request{ // strings always encode
		Command: asked.Command, Argv: asked.Argv, Cwd: asked.Cwd, Workspace: asked.Workspace, Env: asked.Env, Stdin: asked.Stdin,
		SecretRefs: asked.SecretRefs, Elevated: asked.Elevated, Agent: asked.Agent,
	})
	sum := sha256.Sum256(bound)
	return hex.EncodeToString(sum[:])
}
