package leak

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// sampleValue is in the place of each secret of a sample.
const sampleValue = "Zq7/x:9@Kw"

const sampleVariables = `"API_TOKEN=` + sampleValue + `",
"DB_PASSWORD=` + sampleValue + `",
"SECRET_KEY=` + sampleValue + `",
"DATABASE_URL=postgres` + sampleValue + `",
"Qz0=` + sampleValue + `"`

// sampleInspection has the fields that people look for in a container or a
// service, in the order in which the engine prints them.
const sampleInspection = `[{
"Id": 1, "Created": 1,
"State": {"Status": "running", "Running": 1, "Paused": 1, "Restarting": 1, "OOMKilled": 1, "Pid": 1, "ExitCode": 1, "Error": 1,
"StartedAt": 1, "FinishedAt": 1, "Health": {"Status": "healthy", "FailingStreak": 1, "Output": 1}},
"Image": 1, "LogPath": 1, "Name": 1, "RestartCount": 1, "Platform": 1,
"HostConfig": {"Binds": 1, "LogConfig": 1, "NetworkMode": 1, "PortBindings": 1, "RestartPolicy": 1, "Privileged": 1, "Memory": 1, "NanoCpus": 1},
"Mounts": [{"Source": 1, "Destination": 1}],
` + "\n\n\n\n\n\n\n\n\n\n" + `
"Config": {
"Hostname": 1,
"ExposedPorts": 1,
` + "\n\n\n\n" + `
"Env": [
` + sampleVariables + `
],
"Cmd": 1,
"Healthcheck": 1, "Volumes": 1, "WorkingDir": 1, "Entrypoint": 1, "Labels": 1},
"Spec": {"TaskTemplate": {"ContainerSpec": {"Env": ["Qz0=` + sampleValue + `"]}}},
"PreviousSpec": {"TaskTemplate": {"ContainerSpec": {"Env": ["Qz0=` + sampleValue + `"]}}},
` + "\n\n\n\n\n\n\n\n\n\n" + `
"NetworkSettings": {"Ports": {"HostIp": 1, "HostPort": 1}, "Networks": {"Aliases": 1, "Gateway": 1, "IPAddress": 1, "MacAddress": 1}}
}]
`

func sampleOf(text, mark string) Text {
	parts := plain(text).split(sampleValue)
	for i := 1; i < len(parts); i++ {
		parts[i] = join([]piece{marked(sampleValue, mark), parts[i]}, "")
	}
	return Text{piece: join(parts, ""), sample: true}
}

// OfEnvironment is what env prints, given the NAME=value entries that are known.
func OfEnvironment(env []string) Text {
	text := "Qz0=" + sampleValue + "\n"
	// The further lines of a value have no name before them.
	if slices.ContainsFunc(env, func(entry string) bool { return strings.Contains(entry, "\n") }) {
		text += sampleValue + "\n"
	}
	return sampleOf(text, markValue)
}

var (
	// templateEnvironment finds a field of a Go template that is or holds the environment.
	templateEnvironment = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\.Env\b|"Env"|[."](Config|Spec|PreviousSpec|TaskTemplate|ContainerSpec)([^.\w]|$)|\$([^.\w]|$)`)
	})
	// templateDot finds the value at hand, which outside a block is the whole container.
	templateDot = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\{\{([^}]*[\s(])?\.([\s)|}])`) })
	// templateNames finds the uses of the environment that count it or print its names.
	templateNames = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`len \.Config\.Env|range \.Config\.Env\s*\}\}\{\{\s*(println )?\(?index \(split \. "="\) 0\)?\s*\}\}[^{]*\{\{\s*(println\s*\}\}\{\{\s*)?end`)
	})
)

// OfInspection is what a container engine's inspect prints, with a Go template or none.
func OfInspection(format string) Text {
	if format == "" {
		return sampleOf(sampleInspection, markSecret)
	}
	if format == "json" || strings.Join(strings.Fields(format), "") == "{{json.}}" {
		t := sampleOf(sampleInspection, markSecret)
		if format != "json" {
			t.piece = t.slice(1, len(t.text)-len("]\n"))
		}
		t.text = strings.ReplaceAll(t.text, "\n", " ")
		return t
	}
	format = templateNames().ReplaceAllString(format, "")
	outside := format
	for _, block := range []string{"range ", "with "} {
		if start, end := strings.Index(outside, block), strings.LastIndex(outside, "end"); start >= 0 && end > start {
			outside = outside[:start] + outside[end:]
		}
	}
	switch {
	case strings.Join(strings.Fields(format), "") == "{{range.Config.Env}}{{println.}}{{end}}":
		return sampleOf("Qz0="+sampleValue+"\n", markSecret)
	case templateEnvironment().MatchString(format), templateDot().MatchString(outside), strings.Contains(format, "range . "), strings.Contains(format, "range .}"):
		return Secret()
	}
	return Text{}
}

// OfCompose is what compose prints of a project whose environment has secrets.
func OfCompose() Text {
	return sampleOf(`[
container_name: image: build: context: dockerfile: depends_on:
environment:
Qz0: `+sampleValue+`
`+"\n\n"+`
ports: published: target: volumes: networks: restart: healthcheck:
`, markSecret)
}

var composeVariable = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)\$\{?(\w+)|^\s*(?:- )?([A-Z][A-Z0-9_]*):?\s*$`) })

// ComposeHasSecrets reports whether a compose file holds a secret, or takes one
// from another file, from the environment or from the .env beside it.
func ComposeHasSecrets(content string, dotenv Text, interpolates bool) bool {
	if mark(content, settingsFile).HasSecret() || slices.ContainsFunc([]string{"env_file", "include:", "extends:"}, func(word string) bool { return strings.Contains(content, word) }) {
		return true
	}
	return interpolates && slices.ContainsFunc(composeVariable().FindAllStringSubmatch(content, -1), func(use []string) bool {
		name := use[1] + use[2]
		return IsSecretVariable(name) || slices.ContainsFunc(dotenv.lines(), func(line piece) bool {
			return strings.Contains(line.text, name+"=") && strings.Contains(line.marks, markSecret)
		})
	})
}
