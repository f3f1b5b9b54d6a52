package kind

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/reader/spec"
	"github.com/guardexec/guardexec/parse"
)

var (
	login = pattern(`^(?:([\w.@-]+)@)?(\w[\w.-]*|\[?[\da-fA-F:]+\]?)$`)

	errOption = errors.New("one of its options may change where it connects, or what it hands over")
)

// account names whom ssh or scp logs in as, and where, however that is spelled.
func (c *command) account(destination string) (string, error) {
	parts := login().FindStringSubmatch(destination)
	if parts == nil {
		return "", errHost
	}
	// Letter case matters here, and not in the lists.
	handsOver := c.has("-A", "-X", "-Y", "-K", "-I", "-W", "-w", "-S", "-s") || !every(c.values("-F"), func(file string) bool { return file == "/dev/null" })
	if handsOver {
		return "", errOption
	}
	users, ports, routes := []string{parts[1]}, c.values("-P"), c.values("-J")
	if c.Program == "ssh" {
		users, ports = append(users, c.values("-l")...), c.values("-p")
	}
	for _, option := range c.values("-o") {
		key, value, _ := strings.Cut(strings.Replace(strings.TrimSpace(option), " ", "=", 1), "=")
		if before, after, _ := strings.Cut(option, "="); !strings.Contains(strings.TrimSpace(before), " ") {
			key, value = strings.TrimSpace(before), after
		}
		switch key, value = strings.ToLower(key), strings.Trim(value, "= "); {
		case key == "user":
			users = append(users, value)
		case key == "port":
			ports = append(ports, value)
		case is("ssh-routes", key):
			routes = append(routes, value)
		case !is("ssh-options", key):
			return "", errOption
		}
	}
	users, ports = slices.Compact(slices.DeleteFunc(users, func(user string) bool { return user == "" })), slices.Compact(ports)
	if len(users) > 1 || len(ports) > 1 || slices.ContainsFunc(slices.Concat(users, ports, routes), c.unsure) {
		return "", errHost
	}
	account := strings.ToLower(parts[2])
	if len(users) == 1 {
		account = users[0] + "@" + account
	}
	if len(ports) == 1 && ports[0] != "22" {
		account += " port " + ports[0]
	}
	if len(routes) > 0 {
		account += " through " + strings.Join(routes, " and ")
	}
	return account, nil
}

// within adds the place from which another is reached.
func within(place, outer string) string {
	if outer == "" {
		return place
	}
	return place + " on " + outer
}

func (c *command) worksOn(place string) {
	c.note(broker.Kind{Action: "work", On: place, Says: "work on " + place + ": copy files, and run what would pass in a workspace here"})
}

// connecting names the inherited variables that only say how to connect.
func (c *command) connecting(destination string) (names []string) {
	for value, name := range c.input.Facts.Inherited {
		holds := func(word string) bool { return strings.Contains(word, value) }
		elsewhere := slices.ContainsFunc(c.Operands, func(word string) bool { return holds(strings.TrimPrefix(word, destination)) })
		if slices.ContainsFunc(append(c.values("-i", "-p", "-P", "-l", "--rsh"), destination), holds) && !elsewhere {
			names = append(names, strings.Trim(name, "${…}"))
		}
	}
	// Short values are not listed as inherited, and are no secrets.
	for _, name := range c.Expands {
		listed := false
		for _, other := range c.input.Facts.Inherited {
			listed = listed || strings.Trim(other, "${…}") == name
		}
		if !listed && len(c.Unknowns) == 0 && !is("login-headers", name) && !strings.Contains(strings.ToLower(name), "pass") && c.Stdin != parse.StdinHeredoc {
			names = append(names, name)
		}
	}
	return names
}

func (c *command) ssh() error {
	if len(c.Operands) == 0 {
		return c.transport()
	}
	account, err := c.account(c.Operands[0])
	if err != nil {
		return err
	}
	if err := c.sendsOnlyWork(c.connecting(c.Operands[0])...); err != nil {
		return err
	}
	// There the policy cannot see where a computed name leads.
	for _, inner := range c.others(c.leadsTo) {
		if slices.ContainsFunc(inner.Reads, func(read parse.Path) bool { return !read.Known && namesSecret(read.Text) }) {
			return errSecret
		}
	}
	c.worksOn(within(account, c.place))
	return nil
}

// transport gives the ssh of rsync -e the kinds of its rsync.
func (c *command) transport() error {
	for _, outer := range c.others(func(outer *command) bool { return outer.Program == "rsync" && outer.leadsTo(c) }) {
		outer.place = c.place
		if err := outer.copy(); err != nil {
			return err
		}
		c.found = append(c.found, outer.found...)
	}
	return nil
}

// remotePath splits host:path, where no slash precedes the colon.
func remotePath(operand string) (host, file string, remote bool) {
	host, file, remote = strings.Cut(operand, ":")
	return host, file, remote && host != "" && !strings.Contains(host, "/")
}

// copy names scp and rsync, between this machine and one other.
func (c *command) copy() error {
	if c.does(spec.DiscardsWork) || len(c.Deletes) > 0 {
		return errDestructive
	}
	if len(c.Operands) < 2 || slices.ContainsFunc(c.flagNames(), among("copy-flags")) || c.Program == "rsync" && c.has("-R", "-L") || c.Program == "scp" && c.has("-D") {
		return errOption
	}
	last := len(c.Operands) - 1
	destination, target, uploads := remotePath(c.Operands[last])
	var files []string
	for _, source := range c.Operands[:last] {
		host, file, remote := remotePath(source)
		switch {
		case remote == uploads, remote && destination != host && len(files) > 0:
			return errors.New("it copies between other machines")
		case remote:
			destination, files = host, append(files, file)
		case strings.HasSuffix(source, "/") || oneOf(path.Base(source), ".", ".."):
			files = append(files, cmp.Or(target, "~"))
		default:
			files = append(files, cmp.Or(target, "~")+"/"+path.Base(source))
		}
	}
	account, err := c.copyAccount(destination)
	if err != nil {
		return err
	}
	if err := c.sendsOnlyWork(c.connecting(destination)...); err != nil {
		return err
	}
	there := &command{place: within(account, c.place)}
	there.worksOn(there.place)
	for _, file := range files {
		// The other machine's shell may expand the name.
		if file = computedWord().ReplaceAllString(file, "0"); strings.ContainsAny(file, "$`;|&<>()\n\\'\"…") || strings.HasPrefix(file, ":") || strings.HasPrefix(file, "//") {
			return errUnknown
		}
		if !strings.HasPrefix(file, "/") && !strings.HasPrefix(file, "~") {
			file = "~/" + file
		}
		if namesSecret(file) || strings.Contains(file, "/.git/") || strings.Contains(file, "..") || strings.Contains(file, "{.") || strings.Contains(file, ",.") {
			return errSecret
		}
		if err := there.changes(path.Clean(file)); err != nil {
			return err
		}
	}
	c.found = append(c.found, there.found...)
	return nil
}

func (c *command) copyAccount(destination string) (string, error) {
	if c.Program == "scp" {
		return c.account(destination)
	}
	shells := c.started()
	switch {
	case slices.ContainsFunc(c.exported(), func(v parse.Variable) bool { return strings.HasPrefix(v.Name, "RSYNC_") }):
	case !c.has("--rsh"):
		return (&command{Command: &parse.Command{}}).account(destination)
	case len(shells) > 0 && len(c.values("--rsh")) == 1 && every(shells, func(shell *command) bool {
		return shell.Program == "ssh" && len(shell.Operands) == 0 && slices.Equal(shell.values("-p", "-l", "-o", "-J"), shells[0].values("-p", "-l", "-o", "-J"))
	}):
		return shells[0].account(destination)
	}
	return "", errOption
}

// placeOf names where the command runs, from the wrapper that takes it there. It is empty for this machine.
func (c *command) placeOf() (place string, err error) {
	entries := c.others(func(entry *command) bool {
		return entry.leadsTo(c) && len(entry.Operands) > 0 && entry.Operands[0] == c.Remote && entry.entersAnother()
	})
	if len(entries) == 0 {
		// A launcher or a node runs the whole request, and is part of a grant's scope.
		if c.Remote != "" && c.Remote != c.input.Facts.Commands[0].Remote || c.Remote != "" && c.input.Request.Target == "host" {
			return "", errHost
		}
		return "", nil
	}
	deepest := len(slices.MaxFunc(entries, func(a, b *command) int { return len(a.Wrappers) - len(b.Wrappers) }).Wrappers)
	for _, entry := range entries {
		if len(entry.Wrappers) < deepest {
			continue
		}
		name, err := entry.destination()
		if err != nil {
			return "", err
		}
		if place != "" && place != name {
			return "", errHost
		}
		place = name
	}
	return place, nil
}

func (c *command) entersAnother() bool {
	return c.Program == "ssh" || len(c.Subcommand) > 0 && oneOf(c.Subcommand[len(c.Subcommand)-1], "exec", "run") &&
		oneOf(c.Program, "docker", "podman", "nerdctl", "docker-compose", "podman-compose", "kubectl", "oc")
}

// destination names the machine, container or pod that the command enters.
func (c *command) destination() (string, error) {
	outer, err := c.placeOf()
	if err != nil {
		return "", err
	}
	if c.Program == "ssh" {
		account, err := c.account(c.Operands[0])
		return within(account, outer), err
	}
	words := c.steering()
	for _, flag := range slices.DeleteFunc(c.flagNames(), func(flag string) bool { return !is("container-flags", flag) }) {
		if c.Family != spec.KubernetesFamily || !oneOf(flag, "--context", "--namespace") || c.Context.KubeContext == "" {
			words = append(words, flag+"="+strings.Join(c.Flags[flag], ","))
		}
	}
	name := "the container " + c.Operands[0]
	switch {
	case c.Family == spec.KubernetesFamily:
		name, words = "the pod "+c.Operands[0], append(c.contexts(), words...)
	case strings.Contains(c.name(), "compose"):
		name, words = "the service "+c.Operands[0], append(words, "of "+c.Dir.Path)
	}
	if c.Subcommand[len(c.Subcommand)-1] == "run" {
		words = append(words, "started anew")
	}
	if slices.ContainsFunc(slices.Concat(words, c.Operands[:1], c.values("--workdir")), c.unsure) {
		return "", errHost
	}
	if len(words) > 0 {
		name += fmt.Sprintf(" (%s)", strings.Join(words, ", "))
	}
	return within(name, outer), nil
}
