package main

// This file holds what a policy must pass before it is signed.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/rules"
	"github.com/guardexec/guardexec/internal/rules/bundle"
	"github.com/guardexec/guardexec/internal/rules/workbench"
	"github.com/guardexec/guardexec/internal/scope"
	"github.com/guardexec/guardexec/parse"
)

// vetPolicy takes a policy that compiles.
func (a *app) vetPolicy(ctx context.Context, dir string, people *config.Config) error {
	layer := rules.Layer{Name: "bundled", Dir: dir, Trusted: true}
	if problems := workbench.Unanswerable(layer, people); len(problems) > 0 {
		return problems
	}
	settings, err := a.config()
	if err != nil {
		return err
	}
	specs, err := parse.LoadSpecs(scope.SpecDirs(settings)...)
	if err != nil {
		return err
	}
	report, err := workbench.Test(ctx, dir, specs)
	if err != nil {
		return err
	}
	for _, result := range report.Results {
		if result.Failure != "" {
			a.say("FAIL %s:%d: %s: %s", result.File, result.Line, result.Name, result.Failure)
		}
	}
	if failed := report.Failures(); failed > 0 {
		return fmt.Errorf("%d of the %d tests in %s fail", failed, len(report.Results), dir)
	}
	return workbench.TryEveryday(ctx, layer)
}

// vetPeople compares with the bundle that is about to be overwritten, or else the one in force here.
func (a *app) vetPeople(content *bundle.Bundle, people *config.Config, output string) error {
	packed, _ := bundle.ReadFile(output) // the first bundle has none before it
	earlier := &bundle.Bundle{People: bundle.PeopleIn(packed)}
	if settings, err := a.config(); err == nil && settings.Policy.Bundled() {
		if inForce, err := bundle.InForce(settings); err == nil {
			earlier.People = cmp.Or(earlier.People, inForce.People)
		}
	}
	if content.DropsPeopleOf(earlier) {
		return errors.New("nothing was signed: the last bundle lists approvers, and this one would remove them all; give --people FILE, or --no-people to mean that")
	}
	before, _ := config.People("the last bundle", earlier.People) // what can be read of them is enough
	for _, approver := range before.Approvers {
		if !slices.ContainsFunc(people.Approvers, func(m config.Member) bool { return m.Name == approver.Name }) {
			a.say("this bundle removes the approver %s", approver.Name)
		}
	}
	return nil
}
