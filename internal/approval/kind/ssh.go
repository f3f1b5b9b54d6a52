package kind

import (
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/guardexec/guardexec/broker"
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
		case key == "userknownhostsfile" && value != "/dev/null" && !strings.Contains(path.Base(value), "known_hosts"):
			return "", errOption
		// A socket that is not named after the host may be another host's.
		case is("ssh-routes", key), key == "controlpath" && value != "none" && !strings.Contains(value, "%h") && !strings.Contains(value, "%C"):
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
		keyFile := slices.Contains(c.values("-i"), "$"+name) && strings.Count(c.input.Request.Command, name) == 1
		if keyFile || !listed && len(c.Unknowns) == 0 && !is("login-headers", name) && !strings.Contains(strings.ToLower(name), "pass") && c.Stdin != parse.StdinHeredoc {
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
