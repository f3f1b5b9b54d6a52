package guardexec.command

waive contains "git.psuh" if input.request.agent == "release-bot"
