//go:build !linux

package main

import "errors"

// replaceStdin is never needed where no service evaluates: the call is handed over before stdin is read.
func replaceStdin([]byte) error { return errors.ErrUnsupported }
