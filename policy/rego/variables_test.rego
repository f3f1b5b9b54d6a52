package guardexec.environment_test

import data.guardexec.environment

request := {"workspace": "/w", "home": "/tmp/home", "profile": "default"}

test_a_name_has_the_first_kind_that_lists_it[name] if {
	some name, kind in {
		"PATH": "path", "ld_preload": "loader", "LD_LIBRARY_PATH": "other", "BASH_FUNC_ls%%": "loader",
		"CARGO_TARGET_ARM_LINKER": "tool", "GH_TOKEN": "credential", "TF_VAR_region": "setting",
	}
	environment.kind(name) == kind
}

test_ordinary_names_have_no_kind[name] if {
	some name in ["CI", "OLD_PATH", "CARGO_TARGET_DIR", "NODE_ENV", "LD"]
	not environment.kind(name)
}

test_a_search_path_may_point_into_the_workspace_or_temp if {
	environment.harmless("location", ".:src:/w/lib:/tmp/x:", request)
}

test_a_search_path_may_not_point_elsewhere[value] if {
	some value in ["/w2/lib", "src:/opt/lib", "/w/../x", "~/lib", "/tmpfoo", "/tmp/home/lib"]
	not environment.harmless("location", value, request)
}

test_without_a_workspace_no_absolute_path_is_local if not environment.harmless("location", "/opt/lib", {"workspace": "", "home": "", "profile": "default"})

test_one_option_that_loads_code_spoils_the_rest[value] if {
	some value in ["-O2 -fplugin=x.so", "--no-warnings --import=x", "-Xmx1g -agentpath:x", "-C linker=x", "-Wl,-plugin,x"]
	not environment.harmless("options", value, request)
}
