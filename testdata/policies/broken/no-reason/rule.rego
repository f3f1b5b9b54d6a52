package guardexec.command

deny contains {"rule": "acme.ftp"} if input.command.program == "ftp"
