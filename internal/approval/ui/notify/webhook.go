package notify

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/config/secretconf"
)

type slackMessage struct {
	Text        string `json:"text"`
	UnfurlLinks bool   `json:"unfurl_links"`
}

func webhook(cfg *config.Config) func(context.Context, Notice) error {
	return func(ctx context.Context, notice Notice) error {
		address, err := webhookURL(ctx, cfg)
		if err != nil {
			return err
		}
		body, err := json.Marshal(slackMessage{Text: slackText(notice)})
		if err != nil {
			return err
		}
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
		if err != nil {
			return withoutURL(err)
		}
		request.Header.Set("Content-Type", "application/json")
		client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
		response, err := client.Do(request)
		if err != nil {
			return withoutURL(err)
		}
		defer response.Body.Close()
		if response.StatusCode/100 != 2 {
			return fmt.Errorf("the webhook answered %s", response.Status)
		}
		return nil
	}
}

func webhookURL(ctx context.Context, cfg *config.Config) (string, error) {
	name := cfg.Notify.WebhookSecret
	if name == "" {
		return cfg.Notify.Webhook, nil
	}
	resolved, err := secretconf.Resolver(cfg, os.Environ()).Resolve(ctx, []string{name})
	if err != nil {
		return "", err
	}
	if !config.IsWebURL(resolved[0].Value) {
		return "", fmt.Errorf("secret %s is not an http or https URL", name)
	}
	return resolved[0].Value, nil
}

// withoutURL keeps the address, which is a credential, out of the service's log.
func withoutURL(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err
	}
	return err
}

// slackText puts every word that the requester chose inside a fence.
func slackText(notice Notice) string {
	const maxCommand, maxDetails = 2500, 1000
	details := fmt.Sprintf("%s\nasked by %s on %s, in %s", strings.Join(notice.Reasons, "\n"), notice.Requester, notice.Host, notice.Cwd)
	answer := notice.HowToAnswer
	if rest, isLine := strings.CutPrefix(answer, "guardexec approve "); isLine {
		answer = fmt.Sprintf("Answer with `guardexec approve %s` or `guardexec deny %[1]s`.", rest)
	}
	return fmt.Sprintf("A command needs approval:\n%s\n%s\n%s",
		fenced(shortened(notice.Command, maxCommand)), fenced(shortened(details, maxDetails)), answer)
}

// fenced escapes what could end the fence, or mention or link from within it.
func fenced(text string) string {
	return "```\n" + strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "`", `\x60`).Replace(text) + "\n```"
}
