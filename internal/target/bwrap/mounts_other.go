//go:build !linux

package bwrap

import "errors"

func linkGitCopies([]string) error { return errors.ErrUnsupported }
