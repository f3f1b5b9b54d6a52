package soak

import (
	"fmt"
	"path/filepath"

	"github.com/guardexec/guardexec/internal/approval/identity"
	"github.com/guardexec/guardexec/internal/approval/sshkey"
	"github.com/guardexec/guardexec/internal/service"
	"github.com/guardexec/guardexec/internal/testing/testnats"
)

// formTeam starts the cluster, and gives each machine its logins and the list of people.
func (f *fleet) formTeam() {
	cert, key := testnats.Certificate(f.t)
	var users, people string
	everyone, logins := append([]*machine{f.admin}, f.machines...), map[*machine]string{}
	login := func(m *machine, role service.Role) {
		seed := filepath.Join(m.home, string(role)+".nk")
		public, err := service.NewLogin(seed)
		check(f.t, err)
		users += role.ServerEntry(public)
		logins[m] += fmt.Sprintf("[nats.%s]\nnkey = %q\n", role, seed)
	}
	login(f.admin, service.Broker)
	for _, m := range everyone {
		login(m, service.Requester)
	}
	for _, m := range f.machines[:2] {
		login(m, service.Approver)
		key, err := identity.ApproverKey(m.config(), nil)
		check(f.t, err)
		people += fmt.Sprintf("[[approvers]]\nname = %q\nkey = %q\n", m.name, sshkey.Of(key))
	}
	f.servers = testnats.StartCluster(f.t, fmt.Sprintf("tls { cert_file: %q, key_file: %q, timeout: 30 }\nauthorization { timeout: 30, users: [\n%s] }", cert, key, users))
	for _, m := range everyone {
		m.write(".config/guardexec/config.toml", fmt.Sprintf("[notify]\ndesktop = 'off'\n[nats]\nurl = '%s,%s,%s'\nreplicas = 3\nca = %q\n%s%s",
			f.servers[0].URL, f.servers[1].URL, f.servers[2].URL, cert, logins[m], people))
		m.start()
	}
}

func (f *fleet) removeFromTeam(*machine) {}
