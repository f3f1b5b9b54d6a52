// Package secretname knows the names that files of secrets go by. Masking, undo's
// diffs and grants share it, so that none shows or covers what another hides.
//
// Two other lists differ on purpose. That of gitstate is of what cannot be made again, so it has no
// logins. The rules' is of what takes a person's leave to read, and goes by whole paths and zones.
package secretname

import (
	"strings"

	"github.com/guardexec/guardexec/internal/text/glob"
)

var patterns = strings.Fields(`.env .env.* .env-* *.env .envrc .dev.vars .netrc .pgpass .pypirc .git-credentials .vault-token
	credentials credentials.json credentials.y*ml credentials.toml secret.json secret.y*ml secrets.json secrets.y*ml secrets.toml
	.secrets .secrets.* *.tfvars *.tfstate *.tfstate.backup service*account*.json client_secret*.json kubeconfig
	id_rsa id_dsa id_ecdsa id_ed25519 *.key *.p12 *.pfx *.jks *.keystore *.ppk`)

// Is reports whether a file's base name, in lower case, is one of them. It does not
// tell a sample such as .env.example from the real file.
func Is(name string) bool { return glob.MatchAny(patterns, name) }
