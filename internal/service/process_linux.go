package service

// runningImage names the code of this process, even if its file has been replaced.
func runningImage() string { return "/proc/self/exe" }
