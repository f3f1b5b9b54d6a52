package hosts

import (
	"go.yaml.in/yaml/v3"

	"github.com/guardexec/guardexec/internal/text/confedit"
)

// Hermes is the name of Nous Research's agent. It gets the MCP server and no hook.
const Hermes = "hermes"

func hermes() Host {
	return Host{
		Name: Hermes, Title: "Hermes", Program: "hermes", Files: hermesFiles,
		Server: ServerFormat{Entries: hermesServer, Read: readTableServer(yaml.Unmarshal)},
	}
}

func hermesFiles(scope Scope, m Machine) Files {
	places := dirs{user: m.variable("HERMES_HOME", m.Home+"/.hermes")}
	return places.files(scope, m, func(dir string) Files { return Files{MCP: dir + "/config.yaml"} })
}

func hermesServer(files Files, argv []string) []Entry {
	return []Entry{tableServer(files.MCP, struct {
		Command string   `yaml:"command"`
		Args    []string `yaml:"args"`
		Timeout int64    `yaml:"timeout"`
	}{argv[0], argv[1:], int64(callTimeout.Seconds())}, confedit.SetYAML)}
}
