package service

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/nats-io/nkeys"

	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/files/statefile"
	"github.com/guardexec/guardexec/internal/service/serverapi"
	"github.com/guardexec/guardexec/internal/team"
	"github.com/guardexec/guardexec/internal/text/textfile"
)

const maxLoginSize = 64 << 10

var errNoLogin = errors.New("holds no NATS user key")

// ReadLogin reads an nkey seed, alone or inside a credentials file.
func ReadLogin(path string) (nkeys.KeyPair, error) {
	data, err := textfile.Read(path, maxLoginSize)
	if err != nil {
		return nil, statefile.Explain(err)
	}
	pair, err := nkeys.ParseDecoratedUserNKey(data)
	if err != nil {
		return nil, fmt.Errorf("%s %w: %w; restore it, or if guardexec made it, run `guardexec stop` to get a new one", path, errNoLogin, err)
	}
	return pair, nil
}

// NewLogin writes a new nkey seed to a file that must not exist, and returns its public key.
func NewLogin(path string) (publicKey string, err error) {
	pair, err := nkeys.CreateUser()
	if err != nil {
		return "", err
	}
	seed, err := pair.Seed()
	if err != nil {
		return "", err
	}
	if err := statefile.Create(path, append(seed, '\n'), 0o600); err != nil {
		return "", err
	}
	return pair.PublicKey()
}

// admission is the file that lets an issued login into the embedded server.
type admission struct {
	Version int  `json:"v"`
	Role    Role `json:"role"`
}

// Admit lets a login into the embedded server for as long as the file that it
// returns exists. It holds at once, without a restart.
func Admit(cfg *config.Config, publicKey string, role Role) (path string, err error) {
	data, err := json.Marshal(admission{Version: formatVersion, Role: role})
	if err != nil {
		return "", err
	}
	path = filesOf(cfg).admission(publicKey)
	return path, statefile.Replace(path, data, 0o600)
}

// authenticator signs clients in to the embedded server. They prove that they hold
// a key, so a stranger who takes over the port learns nothing of use.
type authenticator struct {
	files   files
	builtIn map[string]Role
	arrived func()
	// members is set when the server is a team's.
	members team.Dir
	log     *slog.Logger
	// told holds the faults of issued logins that the log has.
	told sync.Map
}

func newAuthenticator(files files, arrived func(), log *slog.Logger) (*authenticator, error) {
	auth := &authenticator{files: files, builtIn: map[string]Role{}, arrived: arrived, log: log}
	for _, role := range Roles() {
		publicKey, err := ensureLogin(files.login(role))
		if err != nil {
			return nil, err
		}
		auth.builtIn[publicKey] = role
	}
	return auth, nil
}

func ensureLogin(path string) (publicKey string, err error) {
	pair, err := ReadLogin(path)
	// Only this home's own server knows a built-in login, so a damaged one costs nothing.
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, errNoLogin) && os.Remove(path) == nil {
		return NewLogin(path)
	} else if err != nil {
		return "", err
	}
	return pair.PublicKey()
}

func (d *authenticator) signIn(publicKey string, nonce []byte, signature string) (serverapi.User, bool) {
	if !nkeys.IsValidPublicUserKey(publicKey) {
		return serverapi.User{}, false
	}
	role, known := d.roleOf(publicKey)
	if !known && d.members != "" {
		return SignInTo(d.members.Current(), publicKey, nonce, signature)
	}
	if !known || !signed(publicKey, nonce, signature) {
		return serverapi.User{}, false
	}
	d.arrived()
	publish, subscribe := role.permissions(InboxOf(publicKey))
	return serverapi.User{Name: string(role), Publish: publish, Subscribe: subscribe}, true
}

func (d *authenticator) roleOf(publicKey string) (Role, bool) {
	if role, ok := d.builtIn[publicKey]; ok {
		return role, true
	}
	role, err := readAdmission(d.files.admission(publicKey))
	// A client is told only that it is refused, and keeps trying.
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		if _, told := d.told.LoadOrStore(err.Error(), true); !told {
			d.log.Warn("an issued login is refused", "error", err)
		}
	}
	return role, err == nil
}

func readAdmission(path string) (Role, error) {
	data, err := textfile.Read(path, maxLoginSize)
	if err != nil {
		return "", err
	}
	var admitted admission
	err = json.Unmarshal(data, &admitted)
	switch {
	case admitted.Version > formatVersion:
		return "", fmt.Errorf("%s has version %d, and this build of guardexec reads version %d: upgrade it", path, admitted.Version, formatVersion)
	case err != nil || admitted.Version != formatVersion || !slices.Contains(Roles(), admitted.Role):
		return "", fmt.Errorf("%s is damaged: delete it, and issue another login with `guardexec key nats`", path)
	}
	return admitted.Role, nil
}

// CheckIssuedLogins says which issued logins the embedded server would refuse, and why.
func CheckIssuedLogins(cfg *config.Config) (err error) {
	dir := filepath.Dir(filesOf(cfg).admission(""))
	entries, _ := os.ReadDir(dir) // no directory, no logins
	for _, entry := range entries {
		if key, isJSON := strings.CutSuffix(entry.Name(), ".json"); isJSON && nkeys.IsValidPublicUserKey(key) {
			_, fault := readAdmission(filepath.Join(dir, entry.Name()))
			err = errors.Join(err, fault)
		}
	}
	return err
}

// signed accepts both base64 alphabets, as NATS clients differ in theirs.
func signed(publicKey string, nonce []byte, encoded string) bool {
	signature, err := base64.RawURLEncoding.DecodeString(encoded)
	if err != nil {
		signature, err = base64.StdEncoding.DecodeString(encoded)
	}
	pair, keyErr := nkeys.FromPublicKey(publicKey)
	return err == nil && keyErr == nil && len(nonce) > 0 && pair.Verify(nonce, signature) == nil
}
