package bwrap

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
)

// credentials lists the well-known places of keys, tokens and passwords, and
// of the sockets that lend them out.
func (s Config) credentials() []string {
	paths := []string{"/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/gshadow-", "/etc/ssl/private", "/etc/kubernetes", "/etc/krb5.keytab"}
	hostKeys, _ := filepath.Glob("/etc/ssh/*_key") // the pattern is valid
	paths = append(paths, hostKeys...)
	below := func(dir, names string) {
		for name := range strings.FieldsSeq(names) {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	below(s.Home, `.ssh .gnupg .aws .azure .oci .kube .docker .netrc .git-credentials .git-credential-cache .npmrc .yarnrc.yml
		.pypirc .pgpass .my.cnf .vault-token .password-store .boto .s3cfg .env .terraformrc .terraform.d/credentials.tfrc.json
		.cargo/credentials .cargo/credentials.toml .gem/credentials .m2/settings.xml .m2/settings-security.xml
		.gradle/gradle.properties .composer/auth.json .pulumi/credentials.json .databrickscfg .fly .1password
		.claude.json .claude/.credentials.json .codex/auth.json .gemini/oauth_creds.json .local/share/opencode/auth.json
		.local/share/keyrings .cache/huggingface/token .cache/git/credential .mozilla .thunderbird
		.bash_history .zsh_history .psql_history .mysql_history .python_history`)
	for _, dir := range []string{filepath.Join(s.Home, ".config"), s.Env.Get("XDG_CONFIG_HOME")} {
		below(cmp.Or(dir, "."), `gh glab-cli hub gcloud doctl op rclone sops age helm/registry git/credentials containers/auth.json
			github-copilot google-chrome chromium BraveSoftware`)
	}
	for name := range strings.FieldsSeq(`SSH_AUTH_SOCK KUBECONFIG GNUPGHOME DOCKER_CONFIG DOCKER_HOST GH_CONFIG_DIR CLOUDSDK_CONFIG
		AZURE_CONFIG_DIR AWS_SHARED_CREDENTIALS_FILE AWS_WEB_IDENTITY_TOKEN_FILE GOOGLE_APPLICATION_CREDENTIALS NETRC PGPASSFILE
		SOPS_AGE_KEY_FILE XDG_RUNTIME_DIR`) {
		paths = append(paths, filepath.SplitList(strings.TrimPrefix(s.Env.Get(name), "unix://"))...)
	}
	return paths
}

// IsCredential reports whether a variable's name suggests that it holds one.
func IsCredential(name string) bool {
	words := strings.Split(strings.ToUpper(name), "_")
	last := words[len(words)-1]
	return name == "SSH_AUTH_SOCK" || last == "KEY" && len(words) > 1 || slices.ContainsFunc(words, func(word string) bool {
		return slices.ContainsFunc([]string{"TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "CREDENTIAL", "CREDENTIALS", "APIKEY"},
			func(ending string) bool { return strings.HasSuffix(word, ending) })
	})
}
