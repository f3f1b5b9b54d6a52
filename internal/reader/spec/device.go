package spec

// androidDevice stands for whichever phone or emulator adb talks to.
const androidDevice = "android"

// readDeviceShell reads adb shell, which joins its words into shell text, and
// without any obeys its standard input.
func readDeviceShell(r *run) {
	r.inner.Remote = androidDevice
	if len(r.Operands) == 0 {
		r.start([]Arg{literal("sh")})
	} else {
		r.startShell(joinArgs(r.Operands, " "))
	}
}
