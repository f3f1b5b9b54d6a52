package console

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/guardexec/guardexec/internal/team/fleet"
	"github.com/guardexec/guardexec/internal/text/safetext"
)

func (c *Console) fleetRoutes(mux *http.ServeMux) {
	mux.Handle("GET /api/fleet", answer(c.listFleet))
}

// fleetRow is a machine with its text escaped.
type fleetRow struct {
	Name   string      `json:"name"`
	Listed bool        `json:"listed"`
	State  fleet.State `json:"state"`
	// Detail says whose it is and what it calls itself.
	Detail    string     `json:"detail"`
	Version   string     `json:"version"`
	Policy    string     `json:"policy"`
	Bundle    string     `json:"bundle"`
	Agents    []string   `json:"agents"`
	Unshipped uint64     `json:"unshipped"`
	Problem   string     `json:"problem"`
	LastSeen  *time.Time `json:"lastSeen"`
}

// listFleet gives all machines, so that the page searches and pages without reading them again.
func (c *Console) listFleet(r *http.Request) ([]fleetRow, error) {
	machines, err := fleet.List(r.Context(), c.Approver.Config())
	rows := make([]fleetRow, len(machines))
	for i, machine := range machines {
		rows[i] = fleetRowOf(machine)
	}
	return rows, err
}

func fleetRowOf(machine fleet.Machine) fleetRow {
	row := fleetRow{
		Name: safetext.Line(machine.Name), Listed: machine.Listed, State: machine.State, Version: safetext.Line(machine.Version),
		Policy: safetext.Line(machine.ShortPolicy()), Agents: []string{}, Unshipped: machine.Unshipped,
		Problem: safetext.Line(machine.Problem), LastSeen: machine.LastSeen,
	}
	var details []string
	if machine.Person != "" && machine.Person != machine.Name {
		details = append(details, machine.Person)
	}
	if machine.LastSeen != nil {
		details = append(details, fmt.Sprintf("%s@%s", machine.User, machine.Host), machine.Platform)
	}
	row.Detail = safetext.Line(strings.Join(details, " · "))
	if machine.Bundle > 0 {
		row.Bundle = strconv.FormatUint(machine.Bundle, 10)
	}
	for _, agent := range machine.Agents {
		row.Agents = append(row.Agents, safetext.Line(agent))
	}
	return row
}
