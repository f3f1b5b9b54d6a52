package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/guardexec/guardexec/cmd/guardexec/internal/startup"
	"github.com/guardexec/guardexec/internal/agent/hosts"
	"github.com/guardexec/guardexec/internal/agent/install"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/scope/workspace"
	"github.com/guardexec/guardexec/internal/text/safetext"
)

// siteFlags choose the settings that install and uninstall edit.
type siteFlags struct {
	project, system, dryRun bool
	root                    string
}

func addSiteFlags(cmd *cobra.Command) *siteFlags {
	f := &siteFlags{}
	flags := cmd.Flags()
	flags.BoolVar(&f.project, "project", false, "edit this project's settings, not the user's")
	flags.BoolVar(&f.system, "system", false, "edit the host's managed settings, for every user")
	flags.StringVar(&f.root, "root", "", "with --system, the `directory` that stands for /, as when building an image")
	flags.BoolVar(&f.dryRun, "dry-run", false, "show the changes and make none")
	cmd.ValidArgs = hosts.Names()
	return f
}

func (f *siteFlags) site(name string, machine hosts.Machine) (site install.Site, err error) {
	site = install.Site{Scope: hosts.User, Machine: machine}
	switch {
	case f.project && f.system:
		return site, errors.New("give --project or --system, not both")
	case f.root != "" && !f.system:
		return site, errors.New("--root needs --system")
	case f.project:
		site.Scope = hosts.Project
	case f.system:
		site.Scope = hosts.System
	}
	if f.root != "" {
		if site.Machine.Root, err = filepath.Abs(f.root); err != nil {
			return site, err
		}
	}
	site.Host, err = hosts.Find(name)
	return site, err
}

// machine reads no configuration, so that a broken one cannot keep a hook in place.
func (a *app) machine() (hosts.Machine, config.Dirs, error) {
	startup.FavourMemory() // whoever asks goes on to read the hosts' settings
	dirs, dirsErr := a.dirs()
	dir, err := os.Getwd()
	if errors.Is(err, fs.ErrNotExist) && dirsErr == nil {
		// An agent may have removed the directory, which is when doctor is wanted.
		dir, err = dirs.Home, os.Chdir(dirs.Home)
	}
	if err := errors.Join(dirsErr, err); err != nil {
		return hosts.Machine{}, dirs, err
	}
	found, err := workspace.Find("", dir, dirs.Home, nil)
	return hosts.Machine{Home: dirs.Home, Project: found.Root, Env: a.env}, dirs, err
}

func (a *app) carryOut(plan *install.Plan, dryRun bool) error {
	if !dryRun {
		if err := a.refuseIfGuarded(); err != nil {
			return err
		}
		if err := plan.Apply(); err != nil {
			return err
		}
	}
	done := map[install.Action]string{install.Unchanged: "unchanged", install.Created: "created", install.Updated: "updated", install.Removed: "removed"}
	var unmade []string
	for _, change := range plan.Changes {
		if change.ByHand && !dryRun {
			a.printByHand(change)
			unmade = append(unmade, change.Path)
			continue
		}
		verb := done[change.Action()]
		if dryRun {
			verb = "would " + string(change.Action())
		}
		fmt.Fprintf(a.stdout, "%s %s (%s)\n", verb, safetext.Line(change.Path), strings.Join(change.Parts, ", "))
		if dryRun {
			for _, line := range change.Lines() {
				fmt.Fprintln(a.stdout, "  "+safetext.Line(strings.ReplaceAll(line, "\t", "    ")))
			}
		}
	}
	if len(unmade) > 0 {
		return fmt.Errorf("%s cannot be written. Make the change above where it comes from, or as its owner, and then run: guardexec doctor",
			strings.Join(unmade, ", "))
	}
	return nil
}

// printByHand shows the entries to add to a file, or the lines to take out of it.
func (a *app) printByHand(change install.Change) {
	what, lines := "merge this into it", strings.Split(strings.TrimSpace(change.Alone), "\n")
	if change.Alone == "" {
		what, lines = "make this change", change.Lines()
	}
	fmt.Fprintf(a.stdout, "%s is read-only; %s (%s):\n", safetext.Line(change.Path), what, strings.Join(change.Parts, ", "))
	for _, line := range lines {
		fmt.Fprintln(a.stdout, safetext.Line(strings.ReplaceAll(line, "\t", "    ")))
	}
}
