package main

import (
	"errors"
	"flag"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/guardexec/guardexec/internal/agent/hooks"
	"github.com/guardexec/guardexec/internal/agent/hosts"
	"github.com/guardexec/guardexec/internal/agent/install"
	"github.com/guardexec/guardexec/internal/config"
)

var (
	errNoHook  = errors.New("guardexec-hook takes only the line that guardexec install writes; use guardexec for anything else")
	errUnusual = errors.New("install would not write this line")
)

// readLine knows the lines that install writes. Any other line for a hook is left to guardexec, to read or to refuse.
func readLine(line []string) (options hooks.Options, err error) {
	pins, args := install.CutPins(line)
	options.Operator.ConfigDir, options.Operator.StateDir = pins.Config, pins.State
	if len(args) < 2 || args[0] != "hook" {
		return options, errNoHook
	}
	wait, hostTimeout := config.Duration(hooks.DefaultWait), config.Duration(0)
	flags := flag.NewFlagSet("", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.Var(&wait, "wait", "")
	flags.Var(&hostTimeout, "host-timeout", "")
	flags.StringVar(&options.Ask, "ask", "", "")
	flags.BoolVar(&options.SilentAllow, "silent-allow", false, "")
	// guardexec refuses an empty value, and takes one dash for short flags.
	odd := func(arg string) bool {
		return arg == "" || strings.HasSuffix(arg, "=") || strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "--")
	}
	if flags.Parse(args[2:]) != nil || flags.NArg() > 0 || slices.ContainsFunc(line, odd) ||
		!slices.Contains([]string{"", hooks.AskHost, hooks.AskBroker}, options.Ask) {
		return options, errUnusual
	}
	options.Wait, options.HostTimeout = time.Duration(wait), time.Duration(hostTimeout)
	options.Host, err = hosts.Find(args[1])
	return options, err
}
