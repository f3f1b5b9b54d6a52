package service

import "os"

// runningImage names the code of this process.
func runningImage() string {
	path, _ := os.Executable() // starting an empty path reports the failure
	return path
}
