package hosts

// Kilo is the name of the Kilo CLI.
const Kilo = "kilo"

// Kilo grew out of OpenCode, and loads the same plugin.
func kilo() Host {
	host := openCode()
	host.Name, host.Title, host.Program, host.Files = Kilo, "Kilo", "kilo", kiloFiles
	host.Tools = append(host.Tools, Tool{Name: "background_process", Kind: Shell, Subject: "command", Dir: "workdir", Instead: "action"})
	host.Steps = skippedBy("--pure")
	return host
}

func kiloFiles(scope Scope, m Machine) Files {
	places := dirs{user: m.variable("XDG_CONFIG_HOME", m.Home+"/.config") + "/kilo"}
	return places.files(scope, m, func(dir string) Files { return pluginFiles(dir, dir+"/kilo.json") })
}
