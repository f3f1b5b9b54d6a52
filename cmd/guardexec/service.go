package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os/signal"
	"syscall"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/guardexec/guardexec"
	"github.com/guardexec/guardexec/internal/auditlog"
	"github.com/guardexec/guardexec/internal/buildinfo"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/service"
	"github.com/guardexec/guardexec/internal/text/safetext"
)

func serviceCommands(a *app) []*cobra.Command {
	return []*cobra.Command{serveCommand(a), stopCommand(a), statusCommand(a)}
}

func serveCommand(a *app) *cobra.Command {
	var options guardexec.ServeOptions
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the approval service in the foreground",
		Long: `Run the service in the foreground until it is stopped: embedded NATS (unless nats.url
is set), the broker and audit shipping. One user need not: it starts by itself.

With --node, it also runs the commands of enrolled requesters, under this account.

A service that started by itself leaves after service.idle with nothing pending and nobody
connected, unless it holds a team. A newer build or a change of its settings replaces it. It
inherits no descriptor, and only the variables that locate programs, certificates and the desktop.
On an existing NATS it is a broker only if its login allows that and no other broker answers,
and then judges votes by its own list of approvers. One that was started by hand keeps its
settings until you restart it, and a node also its build. A home has one service, so one node.

The embedded NATS listens on loopback, or with TLS on a team's address. It requires an nkey,
and syncs each write before it acknowledges it.`,
		Args: cobra.NoArgs,
	}
	cmd.Flags().StringVar(&options.HTTP, "http", "", "serve /healthz and /metrics on this `address`, such as 127.0.0.1:9464")
	cmd.Flags().StringVar(&options.Node, "node", "", "run commands for enrolled requesters, as the node with this `name`")
	cmd.Flags().StringVar(&a.operator.Workspace, "workspace", "", "`directory` that the node's commands may work in (default: the git root, else here)")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if options.Node == "" && (cmd.Flags().Changed("node") || cmd.Flags().Changed("workspace")) {
			return errors.New("give the node a name, with --node NAME")
		}
		guard, err := a.guard()
		if err != nil {
			return err
		}
		ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGINT, syscall.SIGTERM)
		defer stop()
		options.Log = slog.New(slog.NewTextHandler(a.stderr, nil))
		return guard.Serve(ctx, options)
	}
	return cmd
}

func stopCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "stop",
		Short: "Stop the approval service, and return when it is gone",
		Long:  "End the service. Pending requests are kept, and whatever needs the service starts it again.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			// A broken configuration must not keep the service from being stopped.
			dirs, err := a.dirs()
			if err != nil {
				return err
			}
			stopped, err := service.Stop(cmd.Context(), &config.Config{Dirs: dirs})
			if errors.Is(err, service.ErrNotRunning) {
				a.sayError(err)
				return nil
			} else if err != nil {
				return err
			}
			a.say("the service (pid %d) has stopped", stopped.PID)
			return nil
		},
	}
}

// serviceStatus is the answer of status --json. The last fields are set only while the service runs.
type serviceStatus struct {
	Version   string `json:"version"`
	StateDir  string `json:"stateDir"`
	AuditPath string `json:"auditPath"`
	// External is the existing NATS, if one is configured, and ExternalError why it cannot be used.
	External      string `json:"external,omitempty"`
	ExternalError string `json:"externalError,omitempty"`
	Running       bool   `json:"running"`

	PID            int       `json:"pid,omitempty"`
	NATSURL        string    `json:"natsUrl,omitempty"`
	HTTP           string    `json:"http,omitempty"`
	ServiceVersion string    `json:"serviceVersion,omitempty"`
	Started        time.Time `json:"started,omitzero"`
	LogPath        string    `json:"logPath,omitempty"`
}

func statusCommand(a *app) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{Use: "status", Short: "Tell whether the service runs, and where the audit log is", Args: cobra.NoArgs}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print it as JSON")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		settings, err := a.config()
		if err != nil {
			return err
		}
		status, err := findStatus(cmd.Context(), settings)
		if err != nil {
			return err
		}
		if asJSON {
			return a.printJSON(status)
		}
		return a.printStatus(status)
	}
	return cmd
}

func findStatus(ctx context.Context, settings *config.Config) (serviceStatus, error) {
	status := serviceStatus{Version: buildinfo.Version(), StateDir: settings.Dirs.State, AuditPath: auditlog.Log(settings).Path()}
	if settings.NATS.External() {
		status.External = settings.NATS.Servers()
		if err := service.Probe(ctx, settings); err != nil {
			status.ExternalError = err.Error()
		}
	}
	running, err := service.Running(settings)
	if errors.Is(err, service.ErrNotRunning) {
		return status, nil
	} else if err != nil {
		return serviceStatus{}, err
	}
	status.Running, status.PID, status.NATSURL, status.HTTP = true, running.PID, running.URL, running.HTTP
	status.ServiceVersion, status.Started = running.Build.Version, running.Started
	if running.OnDemand {
		status.LogPath = service.LogPath(settings)
	}
	return status, nil
}

func (a *app) printStatus(status serviceStatus) error {
	state, nats := "not running; it starts by itself when needed", status.NATSURL
	if status.Running {
		state = fmt.Sprintf("running since %s, pid %d, version %s", status.Started.Local().Format(time.DateTime), status.PID, status.ServiceVersion)
	}
	if status.ExternalError != "" {
		nats = status.ExternalError
	} else if status.External != "" {
		nats = status.External + " (reachable)"
	}
	table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
	for _, row := range [][2]string{
		{"service", state}, {"nats", nats}, {"http", status.HTTP}, {"log", status.LogPath}, {"state", status.StateDir}, {"audit log", status.AuditPath},
	} {
		if row[1] != "" {
			fmt.Fprintf(table, "%s\t%s\n", row[0], safetext.Line(row[1]))
		}
	}
	return table.Flush()
}
