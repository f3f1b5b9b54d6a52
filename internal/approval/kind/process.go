package kind

import (
	"errors"
	"slices"
	"strings"

	"github.com/guardexec/guardexec/parse"
)

var (
	processID   = pattern(`^([2-9]|[1-9]\d+|%[\d+%-]?|\$!)$`)
	signalFlag  = pattern(`^-(\d+|(SIG)?[A-Z]{3,4}\d?)$`)
	processName = pattern(`\w{3}`)
	scriptName  = pattern(`^[\w .*/\[\]=-]*\w\]?\w+\\?\.(py|sh)\b[\w .*/=-]*$`)

	errProcesses = errors.New("which processes it ends is not known")
)

// signal names ending processes: by id, by one name or on one port.
func (c *command) signal() error {
	switch c.Program {
	case "tmux":
		if c.subcommand() == "kill-server" && !c.chainsTmux() {
			c.addPlain("signal", "end all tmux sessions", "tmux-server")
			return nil
		}
		if c.has("-a") || c.chainsTmux() {
			return errProcesses
		}
		c.addPlain("signal", "end tmux sessions by name, or interrupt them", "tmux")
		return nil
	case "pkill", "killall":
		return c.endsNamed(c.Args)
	case "kill":
		return c.kill()
	}
	return c.operation()
}

func (c *command) kill() error {
	targets := c.Args
	if len(targets) > 2 && targets[0] == "-s" {
		targets = targets[2:]
	} else if len(targets) > 1 && signalFlag().MatchString(targets[0]) {
		targets = targets[1:]
	}
	finders := c.others(func(other *command) bool {
		feeds := slices.ContainsFunc(c.Inputs, func(origin parse.Origin) bool { return origin.Program == other.Program })
		return feeds && other.Remote == c.Remote && (oneOf(other.Program, "pgrep", "pidof", "lsof") || other.Program == "grep" && !other.hasLetter("--invert-match", 'v'))
	})
	fromFile := len(c.Inputs) > 0 && every(c.Inputs, func(origin parse.Origin) bool {
		return origin.Program == "cat" && len(origin.Reads) == 1 && strings.Contains(origin.Reads[0].Path, "pid") && !strings.HasPrefix(origin.Reads[0].Path, "/var/") && !strings.HasPrefix(origin.Reads[0].Path, "/run/")
	})
	for _, target := range targets {
		switch {
		case processID().MatchString(target), c.unsure(target) && fromFile:
			c.addPlain("signal", "end single processes by their id", "id")
		case !c.unsure(target) || len(finders) == 0 || strings.HasPrefix(target, "-"):
			return errProcesses
		}
	}
	for _, finder := range finders {
		if len(finder.Unknowns) > 0 {
			return errProcesses
		}
		if finder.Program != "lsof" {
			if err := c.endsNamed(finder.Args); err != nil {
				return err
			}
		} else if ports := lsofPorts().FindStringSubmatch(strings.Join(finder.Args, " ")); ports != nil {
			c.addPlain("signal", "end the processes on port "+ports[2], "port", ports[2])
		} else {
			return errProcesses
		}
	}
	c.explained = true
	return nil
}

var lsofPorts = pattern(`^(-[tnP]+ )*-[tnP]*i ?(?i:tcp)?:([\d,]+)(?: -[tnP]+| -sTCP:LISTEN)*$`)

// endsNamed takes the arguments of pkill and its like.
func (c *command) endsNamed(args []string) error {
	names := slices.DeleteFunc(slices.Clone(args), func(arg string) bool {
		return signalFlag().MatchString(arg) || oneOf(arg, "-f", "-x", "-n", "-o", "-E", "--full")
	})
	if len(names) == 0 {
		return errProcesses
	}
	for _, name := range names {
		switch {
		case strings.HasPrefix(name, "-"), c.unsure(name), !every(strings.Split(name, "|"), processName().MatchString):
			return errProcesses
		case c.place != "" && (scriptName().MatchString(name) || is("job-names", name) && !strings.Contains(name, "|")):
			c.addPlain("signal", "end scripts and training jobs by name", "script")
		default:
			c.addPlain("signal", "end processes that match `"+name+"`", "name", name)
		}
	}
	return nil
}

func (c *command) chainsTmux() bool {
	return slices.ContainsFunc(c.Args, func(arg string) bool { return strings.HasSuffix(arg, ";") || strings.Contains(arg, "#(") })
}

// multiplexer names starting a command in tmux or screen. That command is judged by itself.
func (c *command) multiplexer() error {
	detached := c.hasLetter("", 'd')
	switch keys := c.Operands; {
	case c.Program == "screen" && detached && !c.has("-X"):
	case c.Program != "tmux" || c.chainsTmux():
		return errors.New("it obeys whatever is typed")
	case c.subcommand() == "new-session" && detached, oneOf(c.subcommand(), "new-window", "split-window"):
	// Keys that end no line would be joined to the next ones, unjudged.
	case c.subcommand() == "send-keys" && len(keys) == 2 && oneOf(keys[1], "Enter", "C-m") && !strings.HasSuffix(keys[0], `\`) && every(c.flagNames(), func(flag string) bool { return flag == "-t" }):
	case c.subcommand() == "send-keys" && len(keys) > 0 && keys[0] == "C-c" && every(keys[1:], func(key string) bool { return oneOf(key, "C-c", "Enter", "") }):
		c.addPlain("signal", "end tmux sessions by name, or interrupt them", "tmux")
	default:
		return errors.New("it obeys whatever is typed")
	}
	// Its server is outside the sandbox and the exec gate.
	if c.place == "" && c.input.Request.Enforced.Sandbox {
		return errors.New("it would leave the sandbox")
	}
	c.inMultiplexer()
	return nil
}

func (c *command) inMultiplexer() {
	if c.place != "" && c.input.Request.Profile != "strict" {
		c.worksOn(c.place)
	} else {
		c.addPlain("multiplex", "start commands in tmux or screen, each judged by itself")
	}
}
