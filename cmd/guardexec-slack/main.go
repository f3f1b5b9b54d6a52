// Command guardexec-slack posts approval requests in a Slack channel, and votes
// as a delegate for the people who answer them there.
//
// The broker is the authority on requests, and the state directory on which card
// was posted and which click is yet to be sent. Announcements only say where to
// look, so that one which is lost or repeated does no harm.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/buildinfo"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/config/environ"
	"github.com/guardexec/guardexec/internal/scope"
	"github.com/guardexec/guardexec/internal/service"
	"github.com/guardexec/guardexec/internal/team/follow"
	"github.com/guardexec/guardexec/internal/text/safetext"
	"github.com/guardexec/guardexec/runner"
)

// exitFailed is guardexec's own status for a failure.
const exitFailed = 125

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:], os.Environ(), os.Stdout, os.Stderr)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "guardexec-slack:", safetext.Line(err.Error()))
		os.Exit(exitFailed)
	}
}

func run(ctx context.Context, args []string, env environ.List, stdout, stderr io.Writer) error {
	var chosen config.Dirs
	flags := flag.NewFlagSet("guardexec-slack", flag.ContinueOnError)
	path := flags.String("config", "", "the bridge's `file` (default: slack.toml beside guardexec's config.toml)")
	flags.StringVar(&chosen.User, "config-dir", "", "guardexec's configuration `directory` (default: ~/.config/guardexec)")
	flags.StringVar(&chosen.State, "state-dir", "", "guardexec's state `directory` (default: ~/.local/state/guardexec)")
	version := flags.Bool("version", false, "print the version")
	flags.SetOutput(io.Discard)
	switch err := flags.Parse(args); {
	case errors.Is(err, flag.ErrHelp):
		flags.SetOutput(stdout)
		flags.Usage()
		_, err = fmt.Fprintf(stdout, "The tokens come from %s and %s, or from files that the bridge's file names.\n", botToken.variable, appToken.variable)
		return err
	case err != nil:
		return fmt.Errorf("%w; see --help", err)
	case flags.NArg() > 0:
		return errors.New("it takes no arguments; see --help")
	case *version:
		_, err = fmt.Fprintln(stdout, "guardexec-slack", buildinfo.Version())
		return err
	case env.Get("GUARDEXEC") != "" || len(runner.Marks()) > 0 || scope.InSandbox():
		// With a file of its own, an agent could play Slack's part and approve for anyone.
		return errors.New("a command that runs under guardexec cannot start the bridge; a person or a service manager must")
	}
	dirs, err := config.FindDirs(env, chosen)
	if err != nil {
		return err
	}
	return serve(ctx, dirs, cmp.Or(*path, filepath.Join(dirs.User, "slack.toml")), env, slog.New(slog.NewTextHandler(stderr, nil)))
}

// serve runs the bridge until ctx ends. What is wrong at the start is an error; later outages are waited out.
func serve(ctx context.Context, dirs config.Dirs, path string, env environ.List, log *slog.Logger) error {
	machine, err := config.Load(dirs)
	if err != nil {
		return err
	}
	if machine, err = follow.Refresh(ctx, machine); err != nil {
		return err
	}
	settings, err := loadSettings(path, machine, env)
	if err != nil {
		return err
	}
	if err := settings.checkListed(machine, log); err != nil {
		return err
	}
	records, unlock, err := openStore(ctx, filepath.Join(dirs.State, "slack"))
	if err != nil {
		return err
	}
	defer unlock()
	conn, err := service.ConnectIfRunning(ctx, machine, service.Approver)
	if errors.Is(err, service.ErrNotRunning) {
		return fmt.Errorf("%w: keep `guardexec serve` running, or join a team", err)
	} else if err != nil {
		return err
	}
	defer conn.Close()
	follow.Along(ctx, conn, machine)
	chat, err := signIn(ctx, settings)
	if err != nil {
		return err
	}
	client := broker.NewClient(conn).Only(func(request *broker.Request) bool {
		return !request.Personal() || settings.userOf(request.Owner) != ""
	})
	b := &bridge{settings: settings, machine: machine, broker: client, chat: chat, records: records, log: log}
	return b.run(ctx)
}
