package guardexec.command

deny contains {"rule": "acme.ftp", "reason": "uses FTP"} if {
	input.command.program == == "ftp"
}
