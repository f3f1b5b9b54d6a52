package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/team"
)

// TeamDir is the directory of this machine's team files.
func (d Dirs) TeamDir() team.Dir { return team.DirOf(d.State) }

// WithoutTeam is the configuration as the files alone set it. It loads when the
// team's file is damaged, or at odds with them.
func WithoutTeam(dirs Dirs) (*Config, error) { return loadFiles(dirs) }

// LoadToJudge is Load for a command that may need no approver. In a team, the lists of people may
// hold only the admin and this machine's own person: whoever reads them calls [Config.WithPeople] first.
func LoadToJudge(dirs Dirs) (*Config, error) {
	config, err := loadFiles(dirs)
	if err != nil {
		return nil, err
	}
	return config, config.layer(dirs.TeamDir().Excerpt())
}

// WithPeople returns the configuration with the whole team, or with nobody if its list does not verify.
func (c *Config) WithPeople() *Config {
	if c.Team == nil || !c.Team.Partial() {
		return c
	}
	whole := *c
	whole.Approvers, whole.Delegates, whole.Reviewers, whole.Requesters, whole.Nodes = nil, nil, nil, nil, nil
	if membership, err := c.Team.Whole(); err == nil {
		whole.Team = membership
		whole.addTeamPeople()
	}
	return &whole
}

func (c *Config) listsPeople() bool {
	return len(c.Approvers)+len(c.Delegates)+len(c.Reviewers)+len(c.Requesters)+len(c.Nodes) > 0
}

// addShared layers in what comes from other machines: the team and the bundle's people.
func (c *Config) addShared() error { return c.layer(c.Dirs.TeamDir().Shared()) }

func (c *Config) layer(membership *team.Membership, err error) error {
	if c.Locked && (membership != nil || err != nil) {
		c.Ignored = append(c.Ignored, fmt.Sprintf("this machine's team has no effect: %s sets locked = true", c.Dirs.SystemFile()))
		membership, err = nil, nil
	}
	if err != nil {
		return err
	}
	if membership == nil {
		return c.addBundledPeople()
	}
	c.Team = membership
	if err := c.CheckTeamServer(membership.Document.Server); err != nil {
		if membership.Admin() {
			return fmt.Errorf("%w, or run `guardexec team init` to move the team", err)
		}
		return fmt.Errorf("%w, or run `guardexec team leave`", err)
	}
	c.useTeamServer()
	c.useTeamPolicy()
	c.useTeamName()
	if err := c.addBundledPeople(); err != nil {
		return err
	}
	if c.listsPeople() { // any of them may have been removed from the team
		if c.Team, err = membership.Whole(); err != nil {
			return err
		}
	}
	c.addTeamPeople()
	return nil
}

// CheckTeamServer says which of the files' settings a team on this server would override.
func (c *Config) CheckTeamServer(server team.Server) error {
	rest := c.NATS
	rest.URL, rest.Replicas, rest.CA = "", 0, ""
	switch {
	case c.Locked:
		return fmt.Errorf("%s sets locked = true, so it alone decides on NATS and the approvers; "+
			"whoever manages that file can take the line out, or give this machine [nats] and [[approvers]] there, as docs/cluster.md describes", c.Dirs.SystemFile())
	case c.NATS.External() && c.NATS.URL != server.URL:
		return fmt.Errorf("nats.url is %s, but the team is at %s; remove [nats] from the configuration", c.NATS.Servers(), server.URL)
	case rest != NATS{}:
		return fmt.Errorf("the team gives this machine its NATS login; remove the logins and the client certificate under [nats] from %s", c.Dirs.UserFile())
	}
	return nil
}

// useTeamServer gives the member's login to each of its roles. The machine that
// embeds the server goes on using it as its own.
func (c *Config) useTeamServer() {
	if c.Team.Listen != "" {
		return
	}
	server, self := c.Team.Document.Server, c.Team.Self
	c.NATS.URL, c.NATS.Pin, c.NATS.Authority = server.URL, server.Pin, server.Authority
	c.NATS.OfTeam = true
	c.NATS.Replicas = max(c.NATS.Replicas, server.Replicas)
	c.Service.Broker = c.Service.Broker && self.Has(team.Broker)
	logins := map[team.Role]*Login{
		team.Requester: &c.NATS.Requester, team.Approver: &c.NATS.Approver, team.Delegate: &c.NATS.Approver, team.Reviewer: &c.NATS.Approver,
		team.Node: &c.NATS.Node, team.Broker: &c.NATS.Broker, team.Auditor: &c.NATS.Auditor,
	}
	for role, login := range logins {
		if self.Has(role) {
			login.NKey = Path(c.Dirs.TeamDir().Login(c.Team.Invitation))
		}
	}
}

// useTeamName ships the audit log under the member's name, the only one that its login may use.
func (c *Config) useTeamName() {
	name := c.Team.Self.Name
	if c.Audit.Host != "" && c.Audit.Host != name {
		c.Ignored = append(c.Ignored, "audit.host has no effect: the team knows this machine as "+name)
	}
	c.Audit.Host = name
}

// useTeamPolicy follows the team's bundle once there is one. A machine has room
// for one bundle, and one that its own files name comes first.
func (c *Config) useTeamPolicy() {
	published := c.Team.Document.Policy > 0
	if !c.Policy.Bundled() {
		c.Policy.Keys = append(c.Policy.Keys, Path(c.Dirs.TeamDir().PublicKey()))
		c.Policy.Follow = published
	} else if published {
		c.Ignored = append(c.Ignored, "the team's policy has no effect: policy.bundle or policy.follow names another bundle")
	}
}

// addTeamPeople lists the members. The team has the last word on each key and
// name that it knows, so nobody counts twice, and a removed key not at all.
func (c *Config) addTeamPeople() {
	known, spellings := map[string]bool{}, map[string]string{}
	members := c.Team.Document.Members
	// Most members list nobody themselves, and every request comes through here.
	if c.listsPeople() {
		for _, member := range members {
			known[member.RequestKey], known[member.VoteKey] = true, true
			spellings[strings.ToLower(member.Person)] = member.Person
		}
	}
	delete(known, "")
	c.TeamApprovers = true
	c.Approvers = slices.DeleteFunc(c.Approvers, func(m Member) bool { return known[m.Key] })
	c.Delegates = slices.DeleteFunc(c.Delegates, func(m Member) bool { return known[m.Key] })
	c.Reviewers = slices.DeleteFunc(c.Reviewers, func(m Member) bool { return known[m.Key] })
	c.Requesters = slices.DeleteFunc(c.Requesters, func(r Requester) bool { return known[r.Key] })
	c.Nodes = slices.DeleteFunc(c.Nodes, func(n Node) bool { return known[n.Key] })
	for i, approver := range c.Approvers {
		c.Approvers[i].Name = cmp.Or(spellings[strings.ToLower(approver.Name)], approver.Name)
	}
	for i, requester := range c.Requesters {
		c.Requesters[i].Person = cmp.Or(spellings[strings.ToLower(requester.Person)], requester.Person)
	}
	c.Approvers, c.Requesters = slices.Grow(c.Approvers, len(members)), slices.Grow(c.Requesters, len(members))
	for _, member := range members {
		if !member.Active() {
			continue
		}
		if member.Has(team.Approver) {
			c.Approvers = append(c.Approvers, Member{Name: member.Person, Key: member.VoteKey, Groups: member.Groups})
		}
		if member.Has(team.Delegate) {
			c.Delegates = append(c.Delegates, Member{Name: member.Name, Key: member.VoteKey, Groups: member.Groups})
		}
		if member.Has(team.Reviewer) {
			c.Reviewers = append(c.Reviewers, Member{Name: member.Name, Key: member.VoteKey})
		}
		if member.Has(team.Requester, team.Node) {
			c.Requesters = append(c.Requesters, Requester{Name: member.Name, Key: member.RequestKey, Person: member.Person})
		}
		if member.Has(team.Node) {
			c.Nodes = append(c.Nodes, Node{Name: member.Name, Key: member.RequestKey})
		}
	}
}
