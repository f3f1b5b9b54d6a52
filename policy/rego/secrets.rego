# What may not run while secrets are in the environment. These rules also cover
# scripts on disk, but not a task's body or what the gate catches inside a program.
package guardexec.command

import input.command
import input.request

holds_secrets if {
	request.secretRefs != []
	request.intercepted == false
	not in_task
}

# A secret that is given to a task runner is meant for its recipes.
in_task if {
	command.indirect
	regex.match(task_files, command.script)
}

task_files := `(?i)(makefile[^/]*|justfile|/(package|composer)\.json|\.(mk|mak|make|just))$`

# METADATA
# description: A shell or interpreter with inline code or code on standard input, together with `secretRefs`.
# custom:
#   hint: Put the code in a file that a person can review and run that, as in python3 deploy.py.
deny contains {"rule": "secret.interpreter", "reason": reason} if {
	request.secretRefs[0]
	holds_secrets
	takes_raw_code
	reason := sprintf("gives the secrets to code that %s takes from the request", [command.program])
}

takes_raw_code if {
	command.code.source in {"inline", "stdin", "interactive"}

	# These languages cannot read the environment, or say so by an effect.
	not command.code.language in {"sed", "jq", "sql"}
}

# A prompt, a debugger or a module that evaluates its argument: python -i, irb, python -m timeit.
takes_raw_code if {
	some effect in command.effects
	effect in {"interactive", "runs-code"}
	evaluates_text
}

# These hand the text to sh -c.
takes_raw_code if {
	command.program in {"su", "runuser", "flock", "script", "npx", "npm", "nix-shell", "mise"}
	some flag in ["--command", "--call"]
	command.flags[flag]
}

evaluates_text if regex.match(`^(python|pypy|ipython|node|ruby|perl|php|lua|deno|bun|irb$|pry$|psysh$|jshell$)`, command.program)

evaluates_text if command.program in {"rails", "artisan", "flask"}

# METADATA
# description: Printing the environment or a secret's variable, together with `secretRefs`.
# custom:
#   hint: Run the program that needs the secret; it finds the value in its environment.
deny contains {"rule": "secret.print", "reason": "prints the environment, and the secrets in it"} if {
	request.secretRefs[0]
	holds_secrets
	dumps_environment
}

deny contains {"rule": "secret.print", "reason": sprintf("prints the secret %s", [name])} if {
	request.secretRefs[0]
	some name in request.secretRefs
	holds_secrets
	name in printed_variables
}
