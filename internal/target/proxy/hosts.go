package proxy

import (
	"errors"
	"net"
	"net/netip"
	"strconv"
	"strings"
)

// Destination is where a connection is to go.
type Destination struct {
	// Host is a name in lower case with no final dot, or an address.
	Host string
	Port uint16
}

// ParseDestination reads HOST:PORT.
func ParseDestination(text string) (Destination, error) {
	host, digits, err := net.SplitHostPort(text)
	port, portErr := strconv.ParseUint(digits, 10, 16)
	if host = canonical(host); err != nil || portErr != nil || port == 0 || host == "" {
		return Destination{}, errors.New("the destination is no host and port")
	}
	return Destination{host, uint16(port)}, nil
}

func (d Destination) String() string { return net.JoinHostPort(d.Host, strconv.Itoa(int(d.Port))) }

// IsHost reports whether a text is one name or address.
func IsHost(text string) bool { return canonical(text) != "" }

// canonical returns the one spelling of a host, or nothing if it is none.
func canonical(host string) string {
	const longestName = 253
	if address, err := netip.ParseAddr(host); err == nil {
		return address.Unmap().WithZone("").String()
	}
	host = strings.TrimSuffix(strings.ToLower(host), ".")
	if len(host) > longestName || strings.Trim(host, "abcdefghijklmnopqrstuvwxyz0123456789.-_") != "" || strings.Contains("."+host+".", "..") {
		return ""
	}
	return host
}

// Pattern is an entry of allow_hosts: a name, *.name, an address or a range such
// as 10.0.0.0/8. All but a range may end in :PORT; without one, any port matches.
type Pattern string

type parsedPattern struct {
	// name starts with a dot if it stands for those below it. It is empty for addresses.
	name      string
	addresses []netip.Prefix
	port      uint16
}

func (p Pattern) parse() (parsed parsedPattern, err error) {
	if prefix, err := netip.ParsePrefix(string(p)); err == nil {
		return parsedPattern{addresses: []netip.Prefix{prefix}}, nil
	}
	text, below := strings.CutPrefix(string(p), "*.")
	host := canonical(text)
	if destination, err := ParseDestination(text); err == nil {
		host, parsed.port = destination.Host, destination.Port
	}
	address, notAddress := netip.ParseAddr(host)
	switch {
	case host == "" || below && notAddress == nil:
		return parsed, errors.New("is not like example.org, *.example.org, 127.0.0.2:8080 or 10.0.0.0/8")
	case notAddress == nil:
		parsed.addresses = []netip.Prefix{netip.PrefixFrom(address, address.BitLen())}
	case below:
		parsed.name = "." + host
	default:
		parsed.name = host
	}
	if parsed.name == "localhost" {
		parsed.addresses = []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32"), netip.MustParsePrefix("::1/128")}
	}
	return parsed, nil
}

// Check says what is wrong with a pattern.
func (p Pattern) Check() error {
	_, err := p.parse()
	return err
}

// Matches reports whether the pattern opens a destination. One that is malformed opens none.
func (p Pattern) Matches(d Destination) bool {
	parsed, err := p.parse()
	if err != nil || parsed.port != 0 && parsed.port != d.Port {
		return false
	}
	if address, err := netip.ParseAddr(d.Host); err == nil {
		return within(address, parsed.addresses)
	}
	return d.Host == parsed.name || strings.HasPrefix(parsed.name, ".") && strings.HasSuffix(d.Host, parsed.name)
}

// Loopback returns the one loopback address and port that a pattern names, if it does.
func (p Pattern) Loopback() (netip.AddrPort, bool) {
	parsed, err := p.parse()
	if err != nil || parsed.port == 0 || len(parsed.addresses) == 0 || !parsed.addresses[0].Addr().IsLoopback() {
		return netip.AddrPort{}, false
	}
	return netip.AddrPortFrom(parsed.addresses[0].Addr(), parsed.port), true
}

func within(address netip.Addr, ranges []netip.Prefix) bool {
	for _, prefix := range ranges {
		if prefix.Contains(address) {
			return true
		}
	}
	return false
}

var (
	nat64 = netip.MustParsePrefix("64:ff9b::/96")
	// special are the ranges that are not public although they pass for global and are not called private.
	special = prefixes("0.0.0.0/8 100.64.0.0/10 192.0.0.0/24 198.18.0.0/15 240.0.0.0/4 ::/96 64:ff9b:1::/48 2002::/16 fec0::/10")
)

func prefixes(list string) (all []netip.Prefix) {
	for text := range strings.FieldsSeq(list) {
		all = append(all, netip.MustParsePrefix(text))
	}
	return all
}

// isPublic is false for this machine, its own networks and their metadata services.
func isPublic(address netip.Addr) bool {
	if bytes := address.As16(); nat64.Contains(address) {
		address = netip.AddrFrom4([4]byte(bytes[12:]))
	}
	return address.IsGlobalUnicast() && !address.IsPrivate() && !within(address, special)
}
