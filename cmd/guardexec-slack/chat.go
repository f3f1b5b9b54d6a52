package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/slack-go/slack"
)

const (
	callDeadline = 30 * time.Second
	// clockSlack is how far this machine's clock may be ahead of Slack's.
	clockSlack = 10 * time.Minute
)

// chat is Slack's Web API, as the app's bot.
type chat struct {
	*slack.Client
	botID string
}

// signIn checks the token, and that the bot can read the channel, which it must to find a card again.
func signIn(ctx context.Context, s *settings) (*chat, error) {
	client := slack.New(s.botToken, slack.OptionAppLevelToken(s.appToken), slack.OptionAPIURL(s.apiURL),
		slack.OptionHTTPClient(&http.Client{Timeout: callDeadline}))
	var bot *slack.AuthTestResponse
	err := retryWhileLimited(ctx, func() (err error) {
		bot, err = client.AuthTestContext(ctx)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("signing in to Slack with the bot token: %w", err)
	}
	if bot.TeamID != s.workspace {
		return nil, fmt.Errorf("workspace is %s, but the bot token is for %s", s.workspace, bot.TeamID)
	}
	err = retryWhileLimited(ctx, func() error {
		_, err := client.GetConversationHistoryContext(ctx, &slack.GetConversationHistoryParameters{ChannelID: s.channel, Limit: 1})
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("reading the channel %s: %w; invite the app to it, and give it the manifest's scopes", s.channel, err)
	}
	return &chat{client, bot.BotID}, nil
}

// find returns the ts of the card that a post left behind, or "" if it did not get through.
func (c *chat) find(ctx context.Context, sought record) (string, error) {
	query := slack.GetConversationHistoryParameters{
		ChannelID: sought.Channel, Limit: 200, Oldest: strconv.FormatInt(sought.Tried.Add(-clockSlack).Unix(), 10),
	}
	isHeader := func(block slack.Block) bool { return block.ID() == sought.String() }
	for {
		var history *slack.GetConversationHistoryResponse
		err := retryWhileLimited(ctx, func() (err error) {
			history, err = c.GetConversationHistoryContext(ctx, &query)
			return err
		})
		if err != nil {
			return "", err
		}
		for _, message := range history.Messages {
			if message.BotID == c.botID && slices.ContainsFunc(message.Blocks.BlockSet, isHeader) {
				return message.Timestamp, nil
			}
		}
		if query.Cursor = history.ResponseMetaData.NextCursor; query.Cursor == "" {
			return "", nil
		}
	}
}

// verbatim sends blocks with all of Slack's parsing and unfurling off. Slack shows fallback
// in notifications and would find links even so, so it must be the bridge's own words.
func verbatim(fallback string, blocks ...slack.Block) slack.MsgOption {
	return slack.MsgOptionCompose(
		slack.MsgOptionText(fallback, true), slack.MsgOptionBlocks(blocks...),
		slack.MsgOptionDisableMarkdown(), slack.MsgOptionParse(false), slack.MsgOptionLinkNames(false),
		slack.MsgOptionDisableLinkUnfurl(), slack.MsgOptionDisableMediaUnfurl(),
	)
}

// slackSaid reports whether Slack answered with one of these errors.
func slackSaid(err error, codes ...string) bool {
	refusal, refused := errors.AsType[slack.SlackErrorResponse](err)
	return refused && slices.Contains(codes, refusal.Err)
}

// contentRefused reports whether Slack refused a message for what it holds.
func contentRefused(err error) bool {
	return slackSaid(err, "invalid_blocks", "msg_blocks_too_long", "msg_too_long")
}
