package secretconf

import (
	"fmt"
	"slices"

	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/config/environ"
	"github.com/guardexec/guardexec/secrets"
)

// CheckRefs refuses the names that no request may use.
func CheckRefs(settings *config.Config, names []string) error {
	for _, name := range names {
		if err := CheckName(settings, name); err != nil {
			return fmt.Errorf("secretRefs: %w", err)
		}
		if name == settings.Notify.WebhookSecret {
			return fmt.Errorf("secretRefs: secret %s is refused: guardexec's own configuration uses it, as notify.webhook_secret", name)
		}
	}
	return nil
}

// CheckExist says which name has no source, without resolving any.
func CheckExist(settings *config.Config, env environ.List, names []string) error {
	for _, name := range names {
		if err := Resolver(settings, env).Check(name); err != nil {
			return err
		}
	}
	return nil
}

// Masks returns a function that makes the masker for output that a model reads.
// It also hides the secrets that the request did not name, and tokens of well-known shapes.
func Masks(settings *config.Config, env environ.List, named []secrets.Secret) func() *secrets.Masker {
	return func() *secrets.Masker {
		return secrets.NewMasker(slices.Concat(named, Resolver(settings, env).AtHand()))
	}
}
