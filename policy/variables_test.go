package policy

import (
	"strings"
	"testing"
)

func TestOnlyVariablesThatRunCodeAreStripped(t *testing.T) {
	t.Parallel()
	for want, names := range map[bool]string{
		true:  "LD_PRELOAD ld_audit DYLD_LIBRARY_PATH BASH_ENV ENV BASH_FUNC_ls%% BASH_FUNC_/bin/ls%% SHELLOPTS PS4 IFS NODE_OPTIONS",
		false: "PATH HOME SHELL VIRTUAL_ENV GOPATH CC PYTHONPATH EDITOR SSH_AUTH_SOCK HTTPS_PROXY GH_TOKEN LDFLAGS OLD_ENV",
	} {
		for name := range strings.FieldsSeq(names) {
			if StripInherited(name) != want {
				t.Errorf("StripInherited(%q) is %t", name, !want)
			}
		}
	}
}

func TestASecretMayBeNamedLikeACredentialButNotLikeAToolsSetting(t *testing.T) {
	t.Parallel()
	for want, names := range map[bool]string{
		true:  "GH_TOKEN DATABASE_URL AWS_SECRET_ACCESS_KEY STRIPE_KEY CARGO_REGISTRY_TOKEN",
		false: "PATH HOME LD_PRELOAD LD_X GIT_CONFIG_COUNT TF_VAR_PASSWORD CARGO_TARGET_X_RUNNER KUBECONFIG",
	} {
		for name := range strings.FieldsSeq(names) {
			if SecretNameAllowed(name) != want {
				t.Errorf("SecretNameAllowed(%q) is %t", name, !want)
			}
		}
	}
}
