package main

import (
	"errors"
	"strings"

	"github.com/spf13/pflag"
)

// dirFlags are the flags that every command takes.
func (a *app) dirFlags() *pflag.FlagSet {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.Var(dirValue{&a.operator.ConfigDir}, "config-dir", "`directory` of the user layer (default: ~/.config/guardexec)")
	flags.Var(dirValue{&a.operator.StateDir}, "state-dir", "`directory` of the log, keys and grants (default: ~/.local/state/guardexec)")
	return flags
}

// takeDirFlags applies those that come first, where they also precede a shell's -c, and returns the rest.
func (a *app) takeDirFlags(args []string) ([]string, error) {
	for flags := a.dirFlags(); len(args) > 0 && strings.HasPrefix(args[0], "--"); {
		name, value, joined := strings.Cut(args[0][2:], "=")
		if flags.Lookup(name) == nil {
			break
		}
		if args = args[1:]; !joined && len(args) > 0 {
			value, args = args[0], args[1:]
		}
		if err := flags.Set(name, value); err != nil {
			return nil, err
		}
	}
	return args, nil
}

// dirValue refuses an empty path, as an unset variable gives, which would silently mean the default.
type dirValue struct{ dir *string }

func (dirValue) String() string { return "" }
func (dirValue) Type() string   { return "directory" }

func (v dirValue) Set(dir string) error {
	if dir == "" {
		return errors.New("it needs a directory")
	}
	*v.dir = dir
	return nil
}
