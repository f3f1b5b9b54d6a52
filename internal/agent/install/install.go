// Package install puts guardexec into a coding agent's settings and takes it
// out again.
//
// An installation is a list of parts, each an entry in a file. Every file is
// read and edited in memory before the first is written.
package install

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/guardexec/guardexec/internal/agent/hosts"
	"github.com/guardexec/guardexec/internal/files/statefile"
)

// Site is the settings of one host in one scope.
type Site hosts.Site

func (s Site) files() hosts.Files { return hosts.Site(s).Files() }

// Options says what to install.
type Options struct {
	// Binary is the absolute path of guardexec.
	Binary string
	// HookBinary, if set, is that of guardexec-hook, which then takes its place in the hook.
	HookBinary string
	// Pins are the directories that the hook and the server are to use.
	Pins Pins
	// HookFlags follow "hook HOST" on the hook's command line.
	HookFlags []string
	// Timeout is how long the host is to wait for the hook.
	Timeout time.Duration
	// MCP and Guidance add those parts. Without them, one that is already
	// there is still brought up to date.
	MCP, Guidance bool
}

// part is one entry of an installation.
type part struct {
	hosts.Entry
	// optional parts are put only where they already are.
	optional bool
}

func (s Site) parts(options Options) (parts []part) {
	add := func(entries []hosts.Entry, optional bool) {
		for _, entry := range entries {
			parts = append(parts, part{entry, optional})
		}
	}
	pins := options.Pins.flags()
	argv := slices.Concat([]string{cmp.Or(options.HookBinary, options.Binary)}, pins, []string{"hook", s.Host.Name}, options.HookFlags)
	add(s.Host.Hook.Entries(hosts.Site(s), argv, s.Host.Patience(options.Timeout)), false)
	if files := s.files(); files.MCP != "" {
		argv := append([]string{options.Binary, "mcp", "--agent", s.Host.Name}, pins...)
		add(s.Host.Server.Entries(files, argv), !options.MCP && !s.Host.Server.ByDefault)
	}
	add(s.guidanceEntries(), !options.Guidance)
	return parts
}

// Plan is a set of changes that has not been made yet.
type Plan struct {
	// Changes has an entry for each file that holds or held a part.
	Changes []Change

	site     Site
	receipts receipts
	removing bool
}

// Install plans an installation. state is guardexec's state directory.
func Install(site Site, options Options, state string) (*Plan, error) {
	if err := site.check(); err != nil {
		return nil, err
	}
	if options.MCP && site.Host.Server.Entries == nil {
		return nil, fmt.Errorf("install cannot add an MCP server to %s; leave out --mcp, and add the command \"guardexec mcp\" in its own settings", site.Host.Title)
	}
	if options.MCP && site.files().MCP == "" {
		return nil, fmt.Errorf("a managed list of MCP servers would switch off every other server in %s; "+
			"leave out --mcp, and add it for each user or project", site.Host.Title)
	}
	if options.Guidance && site.Machine.Project == "" {
		return nil, errors.New("AGENTS.md belongs to a project, and there is none here; run this in one")
	}
	plan := &Plan{site: site, receipts: receiptsIn(state)}
	return plan, plan.add(site.parts(options))
}

// Uninstall plans the removal of everything that Install can add.
func Uninstall(site Site, state string) (*Plan, error) {
	if err := site.check(); err != nil {
		return nil, err
	}
	plan := &Plan{site: site, receipts: receiptsIn(state), removing: true}
	return plan, plan.add(site.parts(Options{}))
}

func (s Site) check() error {
	switch {
	case s.files().Dir != "":
		return nil
	case s.Scope == hosts.System:
		return fmt.Errorf("%s has no managed settings that guardexec knows; leave out --system, and do this for each user", s.Host.Title)
	case s.Machine.Project == "":
		return errors.New("there is no project here: the home and root directories do not count as one")
	}
	return fmt.Errorf("%s does not read a project's settings that guardexec knows; leave out --project", s.Host.Title)
}

func (p *Plan) add(parts []part) error {
	for len(parts) > 0 {
		path := parts[0].Path
		own := slices.DeleteFunc(slices.Clone(parts), func(other part) bool { return other.Path != path })
		parts = slices.DeleteFunc(parts, func(other part) bool { return other.Path == path })
		change, err := p.change(path, own)
		switch {
		case err != nil && needed(path, own):
			return fmt.Errorf("cannot edit %s, so nothing was changed: %w", path, err)
		case err == nil && len(change.Parts) > 0:
			change.ByHand = change.Action() != Unchanged && change.before.readOnly()
			p.Changes = append(p.Changes, change)
		}
	}
	return nil
}

// needed reports whether a plan is wrong without a file that cannot be edited.
// A broken file that guardexec has no business with stops nothing.
func needed(path string, parts []part) bool {
	return mentionsGuardexec(path) || slices.ContainsFunc(parts, func(one part) bool { return !one.optional })
}

func (p *Plan) change(path string, parts []part) (Change, error) {
	before, err := readFile(path)
	if err != nil {
		return Change{}, err
	}
	change := Change{Path: path, before: before, after: before}
	for _, part := range parts {
		dropped, err := part.Drop(before.text)
		if err != nil {
			return Change{}, err
		}
		if present := dropped != before.text; present || !p.removing && !part.optional {
			change.Parts = append(change.Parts, part.What)
			if !p.removing {
				if change.after.text, err = part.Put(change.after.text); err != nil {
					return Change{}, err
				}
				change.after.exists, change.executable = true, change.executable || part.Executable
				change.Alone, _ = part.Put(change.Alone) // an entry fits an empty file
			}
		}
	}
	// What is written must be readable again, or it could not be taken out.
	if len(change.after.mark)+len(change.after.text) > maxFileSize {
		return Change{}, errTooLarge
	}
	original, err := p.original(before, parts)
	if err != nil || p.removing {
		change.after = original
		return change, err
	}
	bare, err := dropAll(change.after.text, parts)
	change.receipt = newReceipt(bare, original)
	return change, err
}

// original returns the file as it would be without any of the parts.
func (p *Plan) original(current file, parts []part) (file, error) {
	bare, err := dropAll(current.text, parts)
	if err != nil || bare == current.text {
		return current, err
	}
	receipt, err := p.receipts.read(current.path)
	current.text, current.exists = receipt.restore(bare)
	return current, err
}

func dropAll(text string, parts []part) (_ string, err error) {
	for _, part := range slices.Backward(parts) {
		if text, err = part.Drop(text); err != nil {
			return "", err
		}
	}
	return text, nil
}

// Apply makes the changes, except those that must be made by hand.
func (p *Plan) Apply() error {
	dir := p.site.files().Dir
	if !p.removing && statefile.IsEmptyDir(dir) {
		if err := p.receipts.write(dir, &receipt{}); err != nil {
			return err
		}
	}
	for _, change := range p.Changes {
		if change.ByHand {
			continue
		}
		err := p.apply(change)
		if err == nil && change.executable {
			err = change.before.makeExecutable()
		}
		if err != nil {
			return fmt.Errorf("changing %s: %w", change.Path, err)
		}
	}
	if !p.removing || len(p.Changes) == 0 {
		return nil
	}
	wasThere, err := p.receipts.read(dir)
	removeEmptyDirs(p.site.files(), wasThere != nil)
	return errors.Join(err, p.receipts.write(dir, nil))
}

func (p *Plan) apply(change Change) error {
	if change.Action() == Unchanged {
		return nil
	}
	// Hosts read a user's own settings only, but everyone must read the others.
	shared := p.site.Scope != hosts.User || slices.Contains(change.Parts, guidanceEntry)
	if err := change.before.replaceWith(change.after, shared); err != nil {
		return err
	}
	return p.receipts.write(change.before.path, change.receipt)
}
