# The request's explicit env, which is judged by name alone.
package guardexec.request

import data.guardexec.environment
import input.request

# METADATA
# description: >-
#   `PATH`, or a variable that loads code or redirects a tool, in the request's `env`, in any letter case. In the
#   sandbox, only loader variables such as `LD_PRELOAD`.
# custom:
#   hint: Leave it out of env. An everyday value can go in the command text, as in PYTHONPATH=. pytest.
deny contains {"rule": "request.env", "reason": reason, "text": name} if {
	request.env != {}
	some [name, kind] in refused_variables
	not kind in {"path", "credential"}
	reason := sprintf("env sets %s, which can load code or redirect a tool", [name])
}

deny contains {"rule": "request.env", "reason": reason, "text": name, "hint": hint} if {
	request.env != {}
	some [name, "path"] in refused_variables
	reason := sprintf("env sets %s, which decides which programs run", [name])
	hint := "Leave it out of env and name the program by its path. The operator can prepend to PATH in the configuration."
}

deny contains {"rule": "request.env", "reason": reason, "text": name, "hint": hint} if {
	request.env != {}
	some [name, "credential"] in refused_variables
	reason := sprintf("env sets the credential %s", [name])
	hint := sprintf("Name it in secretRefs (--secret %s) instead, once a person has stored it.", [upper(name)])
}

refused_variables contains [name, kind] if {
	request.intercepted == false
	some name, _ in request.env

	# The secret takes the entry's place.
	not name in request.secretRefs
	kind := environment.kind(name)
	refused(kind)
}

refused(_) if request.enforced.sandbox == false

refused("loader")
