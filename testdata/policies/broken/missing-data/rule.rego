package guardexec.command

deny contains {"rule": "acme.banned", "reason": "is banned"} if input.command.program in data.banned.programs
