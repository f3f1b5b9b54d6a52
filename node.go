package guardexec

import (
	"errors"
	"os"
	"path"

	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/config/environ"
	"github.com/guardexec/guardexec/internal/exec/terminal"
	"github.com/guardexec/guardexec/internal/target"
	"github.com/guardexec/guardexec/internal/target/node"
	"github.com/guardexec/guardexec/parse"
	"github.com/guardexec/guardexec/policy"
)

// NodeJobs returns the jobs of the operator's session on every member of a node,
// even those that [Guard.Jobs] has no note of.
func (g *Guard) NodeJobs(name string) (*Jobs, error) {
	settings, err := config.Load(g.operator.Dirs)
	if err != nil {
		return nil, err
	}
	return &Jobs{Store: g.nodeCaller(settings).JobsOn(name)}, config.CheckNodeName(name)
}

func (g *Guard) nodeCaller(settings *config.Config) node.Caller {
	return node.Caller{Config: settings, Agent: g.operator.Agent, Session: g.operator.Session}
}

func (p *plan) onNode() bool { return p.site.target == target.Node }

// nodeWorkspace stands for the node's workspace, whose real path only the node knows.
func (p *plan) nodeWorkspace() string { return "/node/" + p.request.Node + "/workspace" }

// prepareForNode completes a plan without this machine's files or environment.
func (p *plan) prepareForNode() error {
	switch {
	case p.request.Node == "":
		return errors.New("the target is a node, but none is named; add --node NAME")
	case p.request.Pty && p.atKeyboard:
		return errors.New("a node cannot attach this terminal to a pseudo-terminal of its own; " +
			"drop pty, redirect the input, or add background and drive the job with send and logs")
	}
	if p.dir = path.Join(p.nodeWorkspace(), p.request.Cwd); path.IsAbs(p.request.Cwd) {
		p.dir = path.Clean(p.request.Cwd)
	}
	p.env = environ.List{}
	for name, value := range p.request.Env {
		p.env = p.env.With(name, value)
	}
	p.warnOfUnsent()
	return config.CheckNodeName(p.request.Node)
}

// lookAtNode makes the parser judge a node's paths by their text alone.
func (p *plan) lookAtNode(options *parse.Options) {
	if p.onNode() {
		options.Remote, options.Home = p.request.Node, ""
		options.Workspace, options.Guard = []string{p.nodeWorkspace()}, []string{config.ProjectDir(p.nodeWorkspace())}
	}
}

// describeNode shows the policy a node's workspace in place of the caller's.
func (p *plan) describeNode(request *policy.Request) {
	if !p.onNode() {
		return
	}
	request.Workspace = p.nodeWorkspace()
	// Only the node can tell whether an absolute path is in its workspace.
	if path.IsAbs(p.request.Cwd) {
		request.Cwd.Zone = parse.ZoneRemote
	}
}

// hasInput reports whether a run has input to stream: a pipe, a file, a terminal or any device but the null one.
func hasInput(request Request, options RunOptions) bool {
	if request.Stdin != "" || request.Background {
		return false
	}
	if file, ok := options.Stdin.(*os.File); ok {
		info, err := file.Stat()
		null, _ := os.Stat(os.DevNull) // without one, no file is the same
		return err == nil && !os.SameFile(info, null)
	}
	return options.Stdin != nil
}

// atKeyboard reports whether a run would read what a person types.
func atKeyboard(request Request, options RunOptions) bool {
	return request.Stdin == "" && !request.Background && terminal.Real(options.Stdin) != nil
}
