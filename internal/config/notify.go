package config

import (
	"net/url"

	"github.com/guardexec/guardexec/secrets"
)

// Notify is the [notify] table: who is told that a request waits.
type Notify struct {
	// Desktop is "on", "off" or "auto", which is on for a user who is their own approver.
	Desktop string `toml:"desktop" user:"always"`
	// Webhook is a Slack-compatible URL.
	Webhook string `toml:"webhook"`
	// WebhookSecret names a secret that holds that URL, in place of webhook.
	WebhookSecret string `toml:"webhook_secret"`
	// Command is the argv of a program that gets each request as JSON on stdin.
	Command []string `toml:"command"`
	// All also tells of the requests that are for others to answer.
	All bool `toml:"all"`
}

func (n *Notify) validate() error {
	switch {
	case n.Webhook != "" && n.WebhookSecret != "":
		return invalid("notify.webhook", "and notify.webhook_secret are both set; give one")
	case n.Webhook != "" && !IsWebURL(n.Webhook):
		return invalid("notify.webhook", "must be an http or https URL")
	case n.WebhookSecret != "" && secrets.CheckName(n.WebhookSecret) != nil:
		return invalid("notify.webhook_secret", "must be the name of a secret, such as SLACK_WEBHOOK")
	case n.Command != nil && (len(n.Command) == 0 || n.Command[0] == ""):
		return invalid("notify.command", "names no program")
	}
	return oneOf("notify.desktop", &n.Desktop, "auto", "on", "off")
}

// IsWebURL reports whether text is an absolute http or https URL.
func IsWebURL(text string) bool {
	parsed, err := url.Parse(text)
	return err == nil && (parsed.Scheme == "http" || parsed.Scheme == "https") && parsed.Host != ""
}
