package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/slack-go/slack"
	"github.com/slack-go/slack/socketmode"

	"github.com/guardexec/guardexec/broker"
)

const (
	// askReason is the action that opens the dialog. The other buttons are named after their decisions.
	askReason   = "ask-reason"
	reasonField = "reason"
	// maxReasonRunes fits a vote however the runes are encoded.
	maxReasonRunes = broker.MaxReasonBytes / 4
	// triggerLife is how long Slack lets a click open a dialog.
	triggerLife = 3 * time.Second
)

// listen takes clicks until ctx ends or Slack refuses the app-level token. The client reconnects by itself.
func (b *bridge) listen(ctx context.Context) error {
	socket, ended := socketmode.New(b.chat.Client), make(chan error, 1)
	go func() { ended <- socket.RunContext(ctx) }()
	var dialogs sync.WaitGroup
	defer dialogs.Wait()
	for {
		select {
		case err := <-ended:
			return fmt.Errorf("connecting to Slack with the app-level token: %w", err)
		case event := <-socket.Events:
			switch data := event.Data.(type) {
			case *socketmode.ConnectedEvent:
				b.log.Info("connected to Slack", "channel", b.settings.channel)
			case *slack.ConnectionErrorEvent:
				if ctx.Err() == nil {
					b.log.Warn("cannot connect to Slack with the app-level token; will try again", "error", data.ErrorObj)
				}
			case *socketmode.ErrorBadMessage:
				b.log.Warn("cannot read a message from Slack", "error", data.Cause)
			case slack.InteractionCallback:
				// Slack hears of success only once the answer is on disk.
				if err := socket.AckCtx(ctx, event.Request.EnvelopeID, b.interact(ctx, data, &dialogs)); err != nil {
					b.log.Warn("cannot acknowledge a click", "error", err)
				}
			}
		}
	}
}

// interact returns the payload of the acknowledgement, if it has one.
func (b *bridge) interact(ctx context.Context, callback slack.InteractionCallback, dialogs *sync.WaitGroup) any {
	who := account{callback.User.TeamID, callback.User.ID}
	if callback.Type == slack.InteractionTypeViewSubmission {
		denial := answer{Delivery: callback.View.ID, account: who, Decision: broker.Deny}
		if state := callback.View.State; state != nil {
			denial.Reason = strings.TrimSpace(state.Values[reasonField][reasonField].Value)
		}
		if err := b.accept(parseReference(callback.View.PrivateMetadata), denial); err != nil {
			return slack.NewErrorsViewSubmissionResponse(map[string]string{reasonField: notCounted(err)})
		}
		return nil
	}
	for _, action := range callback.ActionCallback.BlockActions {
		request := parseReference(action.Value)
		refuse := func(err error) {
			if err != nil {
				b.notes.add(note{callback.Container.ChannelID, who.User, notCounted(err)})
			}
		}
		if action.ActionID == askReason {
			dialogs.Go(func() { refuse(b.openDialog(ctx, request, who, callback.TriggerID)) })
		} else {
			refuse(b.accept(request, answer{Delivery: action.ActionTs, account: who, Decision: broker.Decision(action.ActionID)}))
		}
	}
	return nil
}

func (b *bridge) personOf(who account) (string, error) {
	name, mapped := b.settings.people[who]
	if !mapped {
		b.log.Warn("refused an account that is not mapped", "user", who.User, "workspace", who.Workspace)
		return "", fmt.Errorf("user %s of workspace %s is not among the bridge's people; whoever runs it can add you", who.User, who.Workspace)
	}
	return name, nil
}

// accept stores an answer, once, to be sent. Whether it may approve is decided when it is signed.
func (b *bridge) accept(request reference, given answer) error {
	if _, err := b.personOf(given.account); err != nil {
		return err
	}
	if len(given.Reason) > broker.MaxReasonBytes {
		return fmt.Errorf("a reason can have up to %d characters", maxReasonRunes)
	}
	given.Time = time.Now().Unix()
	err := b.records.change(request, func(r *record) {
		if !slices.ContainsFunc(r.Answers, given.same) {
			r.Answers = append(r.Answers, given)
		}
	})
	if err == nil {
		b.votes.add(request)
	} else if !errors.Is(err, errNoRecord) {
		b.log.Error("cannot store an answer", "request", request.ID, "error", err)
		return errors.New("the bridge could not store it; try again")
	}
	return err
}

func (a answer) same(other answer) bool {
	return a.Delivery == other.Delivery && a.account == other.account && a.Decision == other.Decision
}

func (b *bridge) openDialog(ctx context.Context, request reference, who account, trigger string) error {
	if _, err := b.personOf(who); err != nil {
		return err
	}
	if _, known := b.records.get(request); !known {
		return errNoRecord
	}
	ctx, cancel := context.WithTimeout(ctx, triggerLife)
	defer cancel()
	input := slack.NewPlainTextInputBlockElement(nil, reasonField)
	input.MaxLength, input.FocusOnLoad = maxReasonRunes, true
	field := slack.NewInputBlock(reasonField, plain("Reason"), plain("Whoever asked will read this."), input)
	field.Optional = true
	_, err := b.chat.OpenViewContext(ctx, trigger, slack.ModalViewRequest{
		Type: slack.VTModal, Title: plain("Deny " + request.ID), Submit: plain("Deny"), Close: plain("Cancel"),
		Blocks: slack.Blocks{BlockSet: []slack.Block{field}}, PrivateMetadata: request.String(),
	})
	// A click that is delivered twice has opened its dialog already.
	if err == nil || slackSaid(err, "exchanged_trigger_id") {
		return nil
	}
	b.log.Warn("cannot open a dialog", "request", request.ID, "error", err)
	return errors.New("the dialog did not open; try again, or press Deny")
}
