package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/guardexec/guardexec/internal/approval/identity"
	"github.com/guardexec/guardexec/internal/approval/sshkey"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/service"
)

func keyCommands(a *app) []*cobra.Command {
	cmd := &cobra.Command{Use: "key", Short: "Manage the keys that sign approvals, and issue NATS logins"}
	cmd.AddCommand(keyNewCommand(a), keyShowCommand(a), keyListCommand(a), keyPassphraseCommand(a), keyEnrolCommand(a), keyRevokeCommand(a), keyNATSCommand(a))
	return []*cobra.Command{cmd}
}

// personal runs a command that only a person may give.
func (a *app) personal(run func(cmd *cobra.Command, settings *config.Config, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		settings, err := a.personalConfig()
		if err != nil {
			return err
		}
		return run(cmd, settings, args)
	}
}

func keyNewCommand(a *app) *cobra.Command {
	var protect bool
	var passphraseFile string
	cmd := &cobra.Command{
		Use:   "new [FILE]",
		Short: "Make an approver's key (by default your own) and print its public half",
		Args:  cobra.MaximumNArgs(1),
	}
	cmd.Flags().BoolVar(&protect, "passphrase", false, "ask for a passphrase to encrypt it with")
	cmd.Flags().StringVar(&passphraseFile, "passphrase-file", "", "read that passphrase from this `file`; - is stdin")
	cmd.RunE = a.personal(func(_ *cobra.Command, settings *config.Config, args []string) (err error) {
		path := append(args, identity.ApproverKeyPath(settings))[0]
		var passphrase []byte
		if protect || passphraseFile != "" {
			if passphrase, err = a.newPassphrase(passphraseFile); err != nil {
				return err
			}
		}
		key, err := identity.Create(path, passphrase)
		if errors.Is(err, fs.ErrExist) {
			return fmt.Errorf("%s exists, and is left alone; `guardexec key passphrase` changes a key's passphrase", path)
		} else if err != nil {
			return err
		}
		a.say("the private key is in %s", path)
		_, err = fmt.Fprintln(a.stdout, sshkey.Of(key))
		return err
	})
	return cmd
}

func keyShowCommand(a *app) *cobra.Command {
	var requester bool
	cmd := &cobra.Command{Use: "show", Short: "Print your public key, for others to enrol", Args: cobra.NoArgs}
	cmd.Flags().BoolVar(&requester, "requester", false, "the key that signs this account's requests, made if need be")
	cmd.RunE = func(*cobra.Command, []string) error {
		settings, err := a.config()
		if err != nil {
			return err
		}
		key, err := identity.OwnPublicKey(settings, requester)
		if err != nil {
			return err
		}
		_, err = fmt.Fprintln(a.stdout, key)
		return err
	}
	return cmd
}

func keyPassphraseCommand(a *app) *cobra.Command {
	var remove bool
	var newFile string
	cmd := &cobra.Command{Use: "passphrase", Short: "Set, change or remove the passphrase of your key", Args: cobra.NoArgs}
	flags := addKeyFlags(cmd)
	cmd.Flags().BoolVar(&remove, "remove", false, "leave the key without one")
	cmd.Flags().StringVar(&newFile, "new-passphrase-file", "", "read the new passphrase from this `file`; - is stdin")
	cmd.MarkFlagsMutuallyExclusive("remove", "new-passphrase-file")
	cmd.RunE = a.personal(func(_ *cobra.Command, settings *config.Config, _ []string) error {
		key, err := a.approverKey(settings, flags)
		if err != nil {
			return err
		}
		var passphrase []byte
		if !remove {
			if passphrase, err = a.newPassphrase(newFile); err != nil {
				return err
			}
		}
		path := cmp.Or(flags.file, identity.ApproverKeyPath(settings))
		if err := identity.Protect(path, key, passphrase); err != nil {
			return err
		}
		a.say("%s is rewritten", path)
		return nil
	})
	return cmd
}

func keyEnrolCommand(a *app) *cobra.Command {
	var entry identity.Enrolment
	var printOnly bool
	cmd := &cobra.Command{
		Use:     "enrol NAME [KEY]",
		Aliases: []string{"enroll"},
		Short:   "List a key in your configuration, as an approver, delegate, reviewer, requester or node",
		Long: `List a key in your configuration. KEY is a public key or a file that holds one; the
default is your own. Once an approver is listed, only listed keys count. But if the first
one's KEY is a private key file with no passphrase, your own key counts as theirs too.

That is for a UI on this account. It ends when the file leaves or gets a passphrase, and with nats.url, a
team, or approvers from the system file or a bundle.

Keys are OpenSSH Ed25519 keys; make them for this purpose alone. A change holds at once, and is audited.`,
		Example: `  guardexec key enrol alice alice.pub --group sre
  guardexec key enrol chat-bot bot.pub --delegate --group sre
  guardexec key enrol triage --reviewer
  guardexec key enrol alice-laptop laptop.pub --requester --person alice
  guardexec key enrol build build.pub --node`,
		Args: cobra.RangeArgs(1, 2),
	}
	cmd.Flags().StringSliceVar(&entry.Groups, "group", nil, "a `group` of the approver, or that the delegate speaks for (repeatable)")
	cmd.Flags().BoolVar(&entry.Delegate, "delegate", false, "the key relays other people's votes")
	cmd.Flags().BoolVar(&entry.Reviewer, "reviewer", false, "the key is an automatic reviewer's; without KEY, one is made for guardexec review")
	cmd.Flags().BoolVar(&entry.Requester, "requester", false, "the key signs requests")
	cmd.Flags().BoolVar(&entry.Node, "node", false, "the key may answer as the node NAME; key show --requester prints it there")
	cmd.Flags().StringVar(&entry.Person, "person", "", "`name` of the approver behind the requester, who is left out of its quorums")
	cmd.Flags().BoolVar(&printOnly, "print", false, "only print the entry, for a system configuration or a bundle")
	cmd.MarkFlagsMutuallyExclusive("requester", "delegate", "node", "reviewer")
	cmd.MarkFlagsMutuallyExclusive("requester", "group", "node", "reviewer")
	cmd.RunE = a.personal(func(cmd *cobra.Command, settings *config.Config, args []string) (err error) {
		if entry.Name = args[0]; len(args) > 1 {
			entry.File, _ = filepath.Abs(args[1]) // without it, the user's own key is not kept
			entry.Key, err = identity.ReadPublicKey(args[1])
		} else if entry.Reviewer {
			entry.Key, err = identity.ReviewerPublicKey(settings)
		} else {
			entry.Key, err = identity.OwnPublicKey(settings, entry.Requester || entry.Node)
		}
		if err != nil {
			return err
		}
		block, err := entry.TOML()
		if err == nil && !printOnly {
			err = identity.Enrol(cmd.Context(), settings, entry)
		}
		if err != nil {
			return err
		}
		if own, _ := identity.OwnPublicKey(settings, false); !printOnly && identity.Alone(settings) && entry.IsApprover() && own != entry.Key {
			a.say("note: %s", fateOfOwnKey(settings.Dirs))
		}
		_, err = fmt.Fprint(a.stdout, block)
		return err
	})
	return cmd
}

// fateOfOwnKey says what the first enrolment has done to the key that was the only approver.
func fateOfOwnKey(dirs config.Dirs) string {
	if settings, err := config.Load(dirs); err == nil {
		if name, keeps := identity.KeptName(settings); keeps {
			return fmt.Sprintf("your own key counts as %s too, while approvals.keep_own_key_with is set in %s", name, dirs.UserFile())
		}
	}
	return "your own key no longer counts; if it should, list it with `guardexec key enrol NAME`"
}

func keyRevokeCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "revoke KEY",
		Short: "Stop accepting a key here, and the grants that it signed",
		Args:  cobra.ExactArgs(1),
		RunE: a.personal(func(cmd *cobra.Command, settings *config.Config, args []string) error {
			key, err := identity.ReadPublicKey(args[0])
			if err != nil {
				return err
			}
			if err := identity.Revoke(cmd.Context(), settings, key); err != nil {
				return err
			}
			_, err = fmt.Fprintf(a.stdout, "the key %s is revoked\n", sshkey.Fingerprint(key))
			return err
		}),
	}
}

func keyNATSCommand(a *app) *cobra.Command {
	var role string
	var external bool
	cmd := &cobra.Command{
		Use:   "nats FILE",
		Short: "Issue a NATS login for a UI, a requester, a broker, a node or an auditor",
		Long: `Write a new NATS nkey seed to FILE. The embedded server accepts it at once. For an
existing NATS, this prints the entry, with the role's permissions, for its list of users.

A login lets a UI read the queue. To vote it also needs an approver's key.`,
		Args: cobra.ExactArgs(1),
	}
	cmd.Flags().StringVar(&role, "role", string(service.Approver), "approver, requester, broker, node or auditor")
	cmd.Flags().BoolVar(&external, "external", false, "it is for an existing NATS, even though nats.url is not set yet")
	cmd.RunE = a.personal(func(_ *cobra.Command, settings *config.Config, args []string) error {
		if !slices.Contains(service.Roles(), service.Role(role)) {
			return fmt.Errorf("--role is %.40q; it must be approver, requester, broker, node or auditor", role)
		}
		publicKey, err := service.NewLogin(args[0])
		if errors.Is(err, fs.ErrExist) {
			return fmt.Errorf("%s exists, and is left alone", args[0])
		} else if err != nil {
			return err
		}
		if external || settings.NATS.External() {
			a.say("the seed is in %s; add this to the users of the NATS server:", args[0])
			_, err = fmt.Fprint(a.stdout, service.Role(role).ServerEntry(publicKey))
			return err
		}
		admission, err := service.Admit(settings, publicKey, service.Role(role))
		if err != nil {
			return err
		}
		a.say("the seed is in %s, and `guardexec status` gives the URL; to withdraw the login, delete %s and run `guardexec stop`", args[0], admission)
		_, err = fmt.Fprintf(a.stdout, "nkey: %s\ninbox prefix: %s\n", publicKey, service.InboxOf(publicKey))
		return err
	})
	return cmd
}
