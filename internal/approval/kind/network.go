package kind

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/reader/spec"
	"github.com/guardexec/guardexec/parse"
)

var (
	hostName = pattern(`^[\w:][\w.:-]*$`)
	numbered = pattern(`/[\w-]*\d{2,}[\w-]*|/\d\b`)

	errHost   = errors.New("the host that it reaches is not known")
	errUpload = errors.New("it uploads")
)

func (c *command) network() error {
	switch {
	case c.name() == "git push":
		return c.push()
	case c.Program == "gh" && c.does(spec.Publishes):
		return c.gitHub()
	case c.Program == "ssh":
		return c.ssh()
	case oneOf(c.Program, "scp", "rsync"):
		return c.copy()
	case !every(c.Hosts, hostName().MatchString):
		return errHost
	case slices.ContainsFunc(c.Hosts, among("metadata-hosts")):
		return errSecret
	case oneOf(c.Program, "curl", "wget"):
		return c.fetch()
	case c.does(spec.Uploads):
		return errUpload
	case c.does(spec.Publishes), len(c.Hosts) == 0:
		return c.operation()
	case len(c.inherited()) > 0 || !c.fedBy(among("plain-origins")):
		return errors.New("it may send data along")
	}
	for _, host := range c.Hosts {
		if c.Program == "git" {
			c.add("download", "download from "+host, host)
		} else {
			c.add("connect", fmt.Sprintf("connect to %s with `%s`", host, c.name()), host, c.name())
		}
	}
	return nil
}

// fetch tells a download from a request that carries a login or data.
func (c *command) fetch() error {
	addresses := append(c.values("--url"), c.Operands...)
	web := every(addresses, func(address string) bool {
		scheme, _, named := strings.Cut(address, "://")
		return !named || oneOf(strings.ToLower(scheme), "http", "https")
	})
	if len(c.Hosts) == 0 || !web || slices.ContainsFunc(c.flagNames(), among("fetch-detours")) || c.Program == "wget" && c.has("-H") {
		return errHost
	}
	logsIn := slices.ContainsFunc(c.flagNames(), among("fetch-logins")) || slices.ContainsFunc(addresses, func(address string) bool {
		parsed, err := url.Parse(address)
		return err == nil && parsed.User != nil
	})
	logins := slices.Concat(c.values("--user", "--password", "--oauth2-bearer", "--cookie"))
	for _, header := range c.values("--header") {
		name, _, _ := strings.Cut(strings.ToLower(header), ":")
		if name == "host" || strings.Contains(name, "method") || c.unsure(name) {
			return errHost
		}
		if is("login-headers", name) {
			logsIn, logins = true, append(logins, header)
		}
	}
	variables := c.inherited()
	sends := c.does(spec.Uploads)
	// What a server on the same host answered may go back to it, as a login's token does.
	sameHost := every(c.others(func(other *command) bool { return other.Program == c.Program }), func(other *command) bool { return slices.Equal(other.Hosts, c.Hosts) })
	echoes := c.fedBy(func(program string) bool {
		return is("plain-origins", program) || sameHost && (program == c.Program || program != "gh" && is("id-origins", program)) || sends && program == "cat"
	})
	reads := slices.ContainsFunc(c.Reads, func(read parse.Path) bool { return read.Zone != parse.ZoneStream }) ||
		slices.ContainsFunc(c.Inputs, func(origin parse.Origin) bool { return len(origin.Reads) > 0 })
	if !echoes || reads || c.has("--upload-file") {
		return errUpload
	}
	if err := c.sendsOnlyWork(variables...); err != nil {
		return err
	}
	for _, host := range c.Hosts {
		for _, name := range variables {
			c.add("send-variable", fmt.Sprintf("send $%s to %s", name, host), name, host)
		}
		if logsIn && len(variables) == 0 && near(host) {
			c.add(LogIn, "log in to "+host, host)
		} else if logsIn && len(variables) == 0 {
			c.add(LogIn, "log in to "+host+" with this command's credential", slices.Concat([]string{host}, logins, userInfo(addresses))...)
		}
		if !sends {
			c.add("download", "download from "+host, host)
		}
	}
	if sends {
		return c.send(addresses)
	}
	return nil
}

func userInfo(addresses []string) (users []string) {
	for _, address := range addresses {
		if parsed, err := url.Parse(address); err == nil && parsed.User != nil {
			users = append(users, parsed.User.String())
		}
	}
	return users
}

// near reports whether a host is this machine.
func near(host string) bool {
	address, err := netip.ParseAddr(host)
	return is("near-hosts", host) || err == nil && address.IsLoopback()
}

// send names requests whose data is written out in the command: by port on this machine, and by path elsewhere.
func (c *command) send(addresses []string) error {
	methods := c.values("--request", "--method")
	method := strings.ToUpper(cmp.Or(append(methods, "POST")...))
	if len(methods) == 0 && c.has("--get") {
		method = "GET"
	}
	if len(methods) > 1 || !oneOf(method, "GET", "POST", "PUT", "PATCH") || slices.ContainsFunc(slices.Concat(addresses, c.values("--data", "--data-raw", "--post-data")), destructive) {
		return errDestructive
	}
	for _, address := range addresses {
		if !strings.Contains(address, "://") {
			address = "http://" + address
		}
		if holdsCredential(c.Program, address) {
			return errSecret
		}
		parsed, err := url.Parse(address)
		if err != nil || c.unsure(address) || strings.Contains(parsed.Path, "..") {
			return errHost
		}
		target := strings.ToLower(parsed.Host)
		if !near(parsed.Hostname()) {
			target += numbered().ReplaceAllString(parsed.Path, "/N")
		}
		c.add("send", fmt.Sprintf("send %s requests to %s, with no file", method, target), method, target)
	}
	return nil
}
