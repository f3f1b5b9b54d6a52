package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/internal/auditlog"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/config/secretconf"
	"github.com/guardexec/guardexec/internal/text/safetext"
	"github.com/guardexec/guardexec/secrets"
)

func secretCommands(a *app) []*cobra.Command {
	cmd := &cobra.Command{Use: "secret", Short: "Store secrets that commands can use and the agent is not shown"}
	set := &cobra.Command{
		Use:   "set NAME",
		Short: "Store a secret, read from stdin",
		Long: `Store a secret, read from stdin or, at a terminal, from a prompt without echo.

NAME matches ^[A-Z][A-Z0-9_]*$. It cannot start with GUARDEXEC_, or be a variable that loads code or
redirects a tool, such as PATH. A value has at most 64 KiB and no NUL. Here, as from a file or a helper,
a byte order mark and one final line end are dropped, and CRLF becomes LF.`,
		Example: "  gh auth token | guardexec secret set GH_TOKEN\n  guardexec run --secret GH_TOKEN -- gh pr list",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("give the name alone, and the value on stdin: an argument would show in ps and in your shell's history")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error { return a.setSecret(cmd.Context(), args[0]) },
	}
	var asJSON bool
	list := &cobra.Command{
		Use:   "list",
		Short: "List the secrets' names, sources and programs",
		Args:  cobra.NoArgs,
		RunE:  func(*cobra.Command, []string) error { return a.listSecrets(asJSON) },
	}
	list.Flags().BoolVar(&asJSON, "json", false, "print a JSON array")
	remove := &cobra.Command{
		Use:   "rm NAME",
		Short: "Remove a stored secret",
		Args:  cobra.ExactArgs(1),
		RunE:  func(cmd *cobra.Command, args []string) error { return a.removeSecret(cmd.Context(), args[0]) },
	}
	cmd.AddCommand(set, list, remove)
	return []*cobra.Command{cmd}
}

// secretStore opens the store for a person who is about to change it.
func (a *app) secretStore() (*config.Config, secrets.Resolver, error) {
	if err := a.refuseIfGuarded(); err != nil {
		return nil, secrets.Resolver{}, err
	}
	settings, err := a.config()
	if err != nil {
		return nil, secrets.Resolver{}, err
	}
	return settings, secretconf.Resolver(settings, a.env), nil
}

func notStoredError(name string, source secrets.Source) error {
	return fmt.Errorf("secret %s is not kept in the store: the configuration sets %s in [secrets.%s]", name, source.Kind(), name)
}

func (a *app) setSecret(ctx context.Context, name string) error {
	settings, resolver, err := a.secretStore()
	if err != nil {
		return err
	}
	if err := secretconf.CheckName(settings, name); err != nil {
		return err
	}
	if source := resolver.Sources[name]; !source.Stored() {
		return notStoredError(name, source)
	}
	text, err := a.readSecret(name)
	if err != nil {
		return fmt.Errorf("reading the value: %w", err)
	}
	if err := resolver.Store.Set(name, secrets.FromText(text)); err != nil {
		return err
	}
	a.recordSecretChange(ctx, settings, audit.SecretStored, name)
	return nil
}

// readSecret reads all of stdin, or one unechoed line from a terminal.
func (a *app) readSecret(name string) ([]byte, error) {
	fd := int(a.stdin.Fd())
	state, err := term.GetState(fd)
	if err != nil {
		return io.ReadAll(io.LimitReader(a.stdin, 4*secrets.MaxValueSize))
	}
	// Raw mode lifts the limit on a line's length and makes Ctrl-C a key, after
	// which the echo is put back.
	if _, err := term.MakeRaw(fd); err != nil {
		return nil, err
	}
	defer func() { _ = term.Restore(fd, state) }()
	line, err := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{a.stdin, a.stderr}, "").ReadPassword("Value of " + name + ": ")
	return []byte(line), err
}

func (a *app) removeSecret(ctx context.Context, name string) error {
	settings, resolver, err := a.secretStore()
	if err != nil {
		return err
	}
	err = resolver.Store.Remove(name)
	if source := resolver.Sources[name]; errors.Is(err, secrets.ErrMissing) && !source.Stored() {
		return notStoredError(name, source)
	} else if err != nil {
		return err
	}
	a.recordSecretChange(ctx, settings, audit.SecretRemoved, name)
	return nil
}

// recordSecretChange only warns: the change is made, and a leaked secret must be
// removable whatever state the log is in.
func (a *app) recordSecretChange(ctx context.Context, settings *config.Config, event audit.Event, name string) {
	if err := auditlog.Append(ctx, settings, audit.Record{Event: event, Secrets: []string{name}}); err != nil {
		a.say("warning: %v", err)
	}
}

// listedSecret is an element of secret list --json.
type listedSecret struct {
	Name     string   `json:"name"`
	Source   string   `json:"source"`
	Programs []string `json:"programs"`
}

func (a *app) listSecrets(asJSON bool) error {
	settings, err := a.config()
	if err != nil {
		return err
	}
	resolver := secretconf.Resolver(settings, a.env)
	names, err := resolver.Names()
	if err != nil {
		return err
	}
	listed := []listedSecret{}
	for _, name := range names {
		listed = append(listed, listedSecret{name, resolver.Sources[name].Kind(), append([]string{}, settings.Secrets[name].Programs...)})
	}
	if asJSON {
		return a.printJSON(listed)
	}
	table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
	for _, secret := range listed {
		use := "each use asks"
		if len(secret.Programs) > 0 {
			use = "bound to " + safetext.Line(strings.Join(secret.Programs, ", "))
		}
		fmt.Fprintf(table, "%s\t%s\t%s\n", secret.Name, secret.Source, use)
	}
	return table.Flush()
}
