package guardexec.command

deny contains {"rule": "acme.home", "reason": "writes in the home directory"} if {
	some path in input.command.writes
	path.zoen == "home"
}
