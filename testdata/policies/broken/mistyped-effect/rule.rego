package guardexec.command

deny contains {"rule": "acme.publish", "reason": "publishes"} if "publish" in input.command.effects
