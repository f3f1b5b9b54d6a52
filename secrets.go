package guardexec

import (
	"context"
	"fmt"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/config/secretconf"
	"github.com/guardexec/guardexec/secrets"
)

// SecretNames lists the secrets that a request can name in SecretRefs.
func (g *Guard) SecretNames() ([]string, error) {
	settings, err := config.Load(g.operator.Dirs)
	if err != nil {
		return nil, err
	}
	return secretconf.Resolver(settings, g.env).Names()
}

// checkSecretNames refuses the names that no request may use.
func (p *plan) checkSecretNames() error {
	for _, name := range p.request.SecretRefs {
		if err := secretconf.CheckName(p.config, name); err != nil {
			return fmt.Errorf("secretRefs: %w", err)
		}
		if name == p.config.Notify.WebhookSecret {
			return fmt.Errorf("secretRefs: secret %s is refused: guardexec's own configuration uses it, as notify.webhook_secret", name)
		}
	}
	return nil
}

// checkSecretsExist spares a person from approving what cannot run. A node has
// secrets of its own, and checks them itself.
func (g *Guard) checkSecretsExist(p *plan) error {
	if !p.enforced || p.onNode() || len(p.request.SecretRefs) == 0 {
		return nil
	}
	resolver := secretconf.Resolver(p.config, g.env)
	for _, name := range p.request.SecretRefs {
		if err := resolver.Check(name); err != nil {
			return err
		}
	}
	return nil
}

// resolveSecrets returns the values for a plan that has been authorized, once
// their use is in the log.
func (g *Guard) resolveSecrets(ctx context.Context, p *plan) ([]secrets.Secret, error) {
	if len(p.request.SecretRefs) == 0 || p.onNode() {
		return nil, nil
	}
	resolved, err := secretconf.Resolver(p.config, g.env).Resolve(ctx, p.request.SecretRefs)
	if err != nil {
		return nil, err
	}
	var uses []audit.Record
	for _, secret := range resolved {
		use := p.record(audit.SecretAccessed)
		use.Secrets = []string{secret.Name}
		uses = append(uses, use)
	}
	if err := g.record(ctx, p.config, uses...); err != nil {
		return nil, err
	}
	return resolved, nil
}
