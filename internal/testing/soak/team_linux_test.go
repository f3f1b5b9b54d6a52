package soak

import (
	"fmt"

	"github.com/guardexec/guardexec/internal/team"
	"github.com/guardexec/guardexec/internal/team/admin"
	"github.com/guardexec/guardexec/internal/team/join"
	"github.com/guardexec/guardexec/internal/team/keeper"
	"github.com/guardexec/guardexec/internal/testing/testnats"
)

// formTeam founds a team, moves it to a cluster that admits by auth callout, and has each machine join by a token.
func (f *fleet) formTeam() {
	ctx, dirs := f.t.Context(), f.admin.Scope.Operator.Dirs
	founded, _, err := admin.Init(ctx, dirs, admin.Founding{})
	check(f.t, err)
	cert, key := testnats.Certificate(f.t)
	f.servers = testnats.StartCluster(f.t, fmt.Sprintf("tls { cert_file: %q, key_file: %q, timeout: 30 }\n%s", cert, key, keeper.ServerSettings(founded.Document)))
	f.admin.write(".config/guardexec/config.toml", fmt.Sprintf("[nats]\nurl = '%s,%s,%s'\nreplicas = 3\nca = %q\n",
		f.servers[0].URL, f.servers[1].URL, f.servers[2].URL, cert))
	_, _, err = admin.Init(ctx, dirs, admin.Founding{})
	check(f.t, err)
	f.admin.start()
	check(f.t, await(func() error { return admin.Apply(ctx, f.admin.config()) }))

	for i, m := range f.machines {
		if i%50 == 0 {
			f.progress("%d machines have joined", i)
		}
		token, err := admin.Invite(ctx, f.admin.config(), team.Seat{Name: m.name}, admin.MaxValidity)
		check(f.t, err)
		check(f.t, await(func() error {
			_, err := join.Join(ctx, m.Scope.Operator.Dirs, token)
			return err
		}))
	}
	for _, m := range f.machines {
		m.start()
	}
	for _, m := range f.machines {
		m.awaitShipped()
	}
	f.awaitFollowed(nil)
	f.progress("every machine has joined, and runs its service")
}

// awaitFollowed returns once each machine, but for one that is out, has the admin's list.
func (f *fleet) awaitFollowed(out *machine) {
	newest := f.admin.config().Team.Document.Serial
	for _, m := range f.machines {
		check(f.t, await(func() error {
			if serial := m.config().Team.Document.Serial; m != out && serial != newest {
				return fmt.Errorf("%s has list %d, and the admin %d", m.name, serial, newest)
			}
			return nil
		}))
	}
}

func (f *fleet) removeFromTeam(m *machine) {
	_, err := admin.Remove(f.t.Context(), f.admin.config(), m.name, false)
	check(f.t, err)
	check(f.t, await(func() error { return admin.Apply(f.t.Context(), f.admin.config()) }))
}
