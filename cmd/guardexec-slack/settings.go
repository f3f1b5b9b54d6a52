package main

import (
	"cmp"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/slack-go/slack"

	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/approval/identity"
	"github.com/guardexec/guardexec/internal/approval/sshkey"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/config/environ"
	"github.com/guardexec/guardexec/internal/text/textfile"
	"github.com/guardexec/guardexec/internal/text/tomlfile"
)

const (
	settingsVersion = 1
	maxFileSize     = 1 << 20
)

// Names can be changed and taken over, so only ids will do.
var (
	workspaceID = regexp.MustCompile(`^[TE][A-Z0-9]{2,}$`)
	channelID   = regexp.MustCompile(`^[CG][A-Z0-9]{2,}$`)
	userID      = regexp.MustCompile(`^[UW][A-Z0-9]{2,}$`)
)

// settingsFile is slack.toml.
type settingsFile struct {
	Version      int         `toml:"version"`
	Workspace    string      `toml:"workspace"`
	Channel      string      `toml:"channel"`
	Key          config.Path `toml:"key"`
	BotTokenFile config.Path `toml:"bot_token_file"`
	AppTokenFile config.Path `toml:"app_token_file"`
	APIURL       string      `toml:"api_url"`
	People       []struct {
		Name      string `toml:"name"`
		User      string `toml:"user"`
		Workspace string `toml:"workspace"`
	} `toml:"people"`
}

// account is a user of Slack.
type account struct {
	Workspace string `json:"workspace"`
	User      string `json:"user"`
}

// settings is slack.toml, checked, with all that it points to.
type settings struct {
	workspace, channel string
	apiURL             string
	botToken, appToken string
	key                ed25519.PrivateKey
	// people gives the approver behind each account that may answer.
	people map[account]string
}

func loadSettings(path string, machine *config.Config, env environ.List) (*settings, error) {
	data, err := textfile.Read(path, maxFileSize)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no %s; it must give workspace, channel and [[people]], as docs/slack.md shows", path)
	} else if err != nil {
		return nil, err
	}
	written := settingsFile{Version: settingsVersion, APIURL: slack.APIURL}
	file, err := tomlfile.DecodeVersion(path, data, &written, settingsVersion)
	if err != nil {
		return nil, err
	}
	s := &settings{workspace: written.Workspace, channel: written.Channel, apiURL: strings.TrimSuffix(written.APIURL, "/") + "/"}
	switch {
	case written.Version != settingsVersion:
		return nil, file.Errorf([]string{"version"}, "version is %d, and this build reads version %d", written.Version, settingsVersion)
	case !workspaceID.MatchString(s.workspace):
		return nil, file.Errorf([]string{"workspace"}, "workspace must be the workspace's id, like T0123ABCD")
	case !channelID.MatchString(s.channel):
		return nil, file.Errorf([]string{"channel"}, "channel must be the channel's id, like C0123ABCD, and not its name")
	case !keepsTokensPrivate(s.apiURL):
		return nil, file.Errorf([]string{"api_url"}, "api_url must start with https://, or with http:// and a loopback address")
	}
	if s.people, err = written.accounts(); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	locate := func(named config.Path) string { return named.Absolute(filepath.Dir(path), machine.Dirs.Home) }
	if s.botToken, err = botToken.read(locate(written.BotTokenFile), env); err != nil {
		return nil, err
	}
	if s.appToken, err = appToken.read(locate(written.AppTokenFile), env); err != nil {
		return nil, err
	}
	s.key, err = identity.Load(cmp.Or(locate(written.Key), identity.ApproverKeyPath(machine)), func(path string) ([]byte, error) {
		return nil, fmt.Errorf("%s signs unattended, so it cannot have a passphrase; set key to one of the bridge's own", path)
	})
	return s, err
}

func keepsTokensPrivate(address string) bool {
	parsed, err := url.Parse(address)
	return err == nil && parsed.Hostname() != "" &&
		(parsed.Scheme == "https" || parsed.Scheme == "http" && net.ParseIP(parsed.Hostname()).IsLoopback())
}

func (f settingsFile) accounts() (map[account]string, error) {
	if len(f.People) == 0 {
		return nil, errors.New("nobody could answer: add [[people]] with a name and a user")
	}
	people := map[account]string{}
	for i, person := range f.People {
		who := account{cmp.Or(person.Workspace, f.Workspace), person.User}
		err := config.CheckName(person.Name)
		switch {
		case err != nil:
		case !userID.MatchString(who.User):
			err = errors.New("user must be a member id, like U0123ABCD, and not a name")
		case !workspaceID.MatchString(who.Workspace):
			err = errors.New("workspace must be a workspace's id, like T0123ABCD")
		case people[who] != "":
			err = fmt.Errorf("%s is %s already", who.User, people[who])
		}
		if err != nil {
			return nil, fmt.Errorf("entry %d of [[people]]: %w", i+1, err)
		}
		people[who] = person.Name
	}
	return people, nil
}

// userOf returns the member id of a person, or "" if they are not mapped. Of several it is always the same one.
func (s *settings) userOf(person string) (user string) {
	for who, name := range s.people {
		if strings.EqualFold(name, person) {
			user = max(user, who.User)
		}
	}
	return user
}

// token says where one of Slack's tokens is found. No message quotes a token.
type token struct{ name, variable, setting, prefix string }

var (
	botToken = token{"bot token", "SLACK_BOT_TOKEN", "bot_token_file", "xoxb-"}
	appToken = token{"app-level token", "SLACK_APP_TOKEN", "app_token_file", "xapp-"}
)

func (t token) read(path string, env environ.List) (string, error) {
	source, value := t.variable, env.Get(t.variable)
	if strings.HasPrefix(filepath.Base(path), t.prefix) {
		return "", fmt.Errorf("%s must name a file that holds the %s, and not be the token", t.setting, t.name)
	} else if path != "" {
		data, err := textfile.Read(path, maxFileSize)
		if err != nil {
			return "", fmt.Errorf("%s: %w", t.setting, err)
		}
		if info, err := os.Stat(path); err == nil && info.Mode().Perm()&0o006 != 0 {
			return "", fmt.Errorf("every user can read or change %s; run chmod 600 on it", path)
		}
		source, value = path, string(data)
	} else if value == "" {
		return "", fmt.Errorf("there is no %s: set %s, or name a file with %s", t.name, t.variable, t.setting)
	}
	words := strings.Fields(value)
	if len(words) != 1 || !strings.HasPrefix(words[0], t.prefix) {
		return "", fmt.Errorf("%s must hold only the %s, which starts with %s", source, t.name, t.prefix)
	}
	return words[0], nil
}

// checkListed finds the votes that would not count. A shared broker has a list of
// its own, and a person may have left, so those are only warned of.
func (s *settings) checkListed(machine *config.Config, log *slog.Logger) error {
	roster, key := identity.Roster(machine), sshkey.Of(s.key)
	holds := func(member broker.Member) bool { return member.Key == key }
	advice := fmt.Sprintf("`guardexec key enrol slack '%s' --delegate --group GROUP` lists it", key)
	switch {
	case slices.ContainsFunc(roster.Approvers, holds):
		return errors.New("the bridge's key is an approver's; make it one of its own with `guardexec key new FILE`, and set key to that")
	case slices.ContainsFunc(roster.Delegates, holds):
		for _, name := range s.people {
			if _, err := roster.Voter(broker.Vote{Key: key, Person: name}); err != nil {
				log.Warn("this person's votes will not count", "name", name, "why", err)
			}
		}
	case machine.NATS.External():
		log.Warn("this machine does not list the bridge's key as a delegate's; the broker and the machines that ask must", "how", advice)
	default:
		return errors.New("the bridge's key is not listed as a delegate's; " + advice)
	}
	return nil
}
