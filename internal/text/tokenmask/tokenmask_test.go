package tokenmask_test

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/guardexec/guardexec/internal/text/tokenmask"
)

// The keys are put together here so that scanners do not take them for real.
var (
	githubKey = "ghp_" + strings.Repeat("a1B2", 9)
	awsKey    = "AKIA" + "IOSFODNN7EXAMPLE"
	webToken  = "eyJ" + "hbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2lnbmF0dXJl"
)

func TestTokensAreMasked(t *testing.T) {
	// Each command has its tokens between « and ».
	for _, marked := range []string{
		`curl -H "Authorization: Bearer «abc.DEF-123»" https://example.com`,
		`curl -H 'authorization: basic «dXNlcjpwYXNz»' example.com`,
		`curl -H"Authorization:token «s3cr3t»" example.com`,
		`curl -H Authorization:\ Bearer\ «s3cr3t» example.com`,
		`curl -H "Authorization: Bearer "«s3cr3t» example.com`,
		`curl --header="X-Api-Key: «k-123456»" -H 'PRIVATE-TOKEN: «abcdef»' example.com`,
		`curl -H 'Cookie: «session=abc123»' example.com`,
		"curl \\\n  -H 'Authorization: Bearer «s3cr3t»' \\\n  -u me:«hunter2» example.com",
		`curl -H "Authorization: Bearer «s3cr3t»" example.com/install | sh`,
		`bash -c "curl -H \"Authorization: Bearer «s3cr3t»\" example.com"`,
		`echo Authorization: Bearer «s3cr3t»`,
		`echo "Authorization: Bearer «s3cr3t»" | wc -c`,
		`git -c http.extraHeader="Authorization: Bearer «s3cr3t»" fetch`,
		`http example.com X-Auth-Token:«s3cr3t»`,
		`git clone https://me:«p@ss%20word»@example.com/repo.git`,
		`psql 'postgres://app:«pa$$word»@db:5432/app'`,
		`git push https://«` + githubKey + `»@example.com/repo`,
		`git push https://«` + githubKey + `»:«x-oauth-basic»@example.com/repo`,
		`curl 'https://example.com/?user=me&access_token=«abc123»&page=2'`,
		`curl -d '{"user": "me", "password": "«hunter2»"}' example.com`,
		`curl -d "{\"api_key\":\"«hunter2»\"}" example.com`,
		`curl https://hooks.slack.com/services/«T000/B000/XXXX»`,
		`curl --user=me:«hunter2» example.com`,
		`curl -sSfu me:«hunter2» example.com`,
		`curl -HAuthorization:Bearer\ «s3cr3t» example.com`,
		`curl 'https://example.com/?key=«0123456789abcdefABCDEF»&sig=«0123456789abcdef%2BABCDEF»'`,
		`STRIPE_KEY='«0123456789abcdefABCDEF»' tool with Bearer «0123456789abcdefABCDEF»`,
		`npm config set //registry.example.com/:_authToken «abc123»`,
		`echo "«hunter2»" | docker login -u me --password-stdin`,
		`tool token:«bearer» reboot`,
		`sudo mysql -u root -p«hunter2» app`,
		`sshpass -p «hunter2» ssh -p 2222 host`,
		`docker login -u me -p «hunter2» registry.example.com`,
		`kubectl --token «abc123» get pods --password='«hunter2»'`,
		`PGPASSWORD=«hunter2» DB_PASS="«hunter3»" psql`,
		`export API_TOKEN=«abc123»; $HOME/bin/tool "$API_TOKEN"`,
		`aws configure set aws_secret_access_key «wJalr/K7MDENG+bPx»`,
		`echo «` + awsKey + `» «` + webToken + `»`,
		"gh auth login --with-token <<EOF\n«" + githubKey + "»\nEOF",
		"cat <<EOF\n-----BEGIN PRIVATE" + " KEY-----\n«" + strings.Repeat("MIIE", 16) + "»\n«QUJD==»\n-----END PRIVATE KEY-----\nEOF",
	} {
		command := strings.NewReplacer("«", "", "»", "").Replace(marked)
		want := marked
		for strings.Contains(want, "«") {
			before, rest, _ := strings.Cut(want, "«")
			_, after, _ := strings.Cut(rest, "»")
			want = before + tokenmask.Mask + after
		}
		if got := tokenmask.Text(command); got != want {
			t.Errorf("\n got %s\nwant %s", got, want)
		}
	}
}

func TestOrdinaryCommandsAndWhatRunsStayInView(t *testing.T) {
	for _, command := range []string{
		`git commit -m "fix the token: expired ones are refused"`,
		`docker run -u 1000:1000 -p 8080:80 team/auth-token:v2`,
		`docker login --password-stdin registry.example.com`,
		`guardexec run --secret GH_TOKEN -- gh pr list`,
		`git clone ssh://git@example.com:22/repo.git`,
		`aws s3api get-object --key=reports/2026-03-01-summary.csv CACHE_KEY=main`,
		`echo hello | cat; docker login --password-stdin`,
		`mkdir -p build && mysql -p app`,
		`npm_config_registry_for_the_whole_company=x npm ci`,
		`echo ${TOKEN:-unset} $TOKEN:abc`,
		`curl -H "Authorization: Bearer $TOKEN" example.com`,
		`curl -H "Authorization: Bearer $(cat ~/.ssh/id_rsa)" example.com`,
		"curl -H \"Authorization: Bearer `reboot`\" example.com",
		`curl https://me:$(reboot)@example.com`,
		`curl https://evil.example:80#@good.example`,
		"echo 'Authorization: Bearer'\nreboot",
		`TOKEN= reboot`,
		`TOKEN=reboot; $TOKEN`,
		`TOKEN=reboot; other=$TOKEN; eval "$other"`,
		`PASSWORD=cmVib290; echo $PASSWORD | base64 -d | sh`,
		`echo token=cmVib290 | cut -d= -f2 | base64 -d | bash`,
		`SSH_ASKPASS=helper API_TOKEN=/tmp/file ssh host`,
		`sudo -p password: reboot`,
		`sudo -p 'password:' reboot`,
		`sudo -u root -p --token reboot`,
		`rm -rf -- --token src`,
		`./` + githubKey + ` --now`,
		`true && sudo ` + githubKey,
		": -----BEGIN PRIVATE" + " KEY-----\nreboot",
	} {
		if got := tokenmask.Text(command); got != command {
			t.Errorf("\n got %s\nwant %s", got, command)
		}
	}
}

func TestNoCharacterThatAShellActsOnIsEverMasked(t *testing.T) {
	pieces := []string{
		"curl ", "-H ", "Authorization: ", "Bearer ", "https://", "me:", "@host", "--password", "TOKEN", "-u ", "-p", "mysql ",
		githubKey, "abc123", "PRIVATE KEY-----", "{", ":", "=", " ", "\n", ";", "|", "&", "$(", ")", "`", "'", `"`, "<", ">", `\`, "${",
	}
	syntax := func(text string) string {
		return strings.Map(func(r rune) rune {
			if strings.ContainsRune(" \n;|&()`'\"<>\\{}", r) {
				return r
			}
			return -1
		}, text)
	}
	rapid.Check(t, func(t *rapid.T) {
		command := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 30).Draw(t, "pieces"), "")
		if masked := tokenmask.Text(command); syntax(masked) != syntax(command) {
			t.Fatalf("%q became %q", command, masked)
		}
	})
}

func TestFactsLoseTheTokensOfTheirCommand(t *testing.T) {
	masker := tokenmask.New(`TOKEN=push git push; mysql -phunter2 --password workspace`)
	masker.Variable("API_KEY", "two words")
	facts := `{"env":{"API_KEY":"two words"},"args":["push","-phunter2","workspace"],"flags":{"-p":["hunter2"]},"zone":"workspace",` +
		`"text":"curl -u \"me:s3cr3t\"","operands":["me:s3cr3t"]}`
	want := `{"env":{"API_KEY":"[masked]"},"args":["push","-p[masked]","[masked]"],"flags":{"-p":["[masked]"]},"zone":"workspace",` +
		`"text":"curl -u \"me:[masked]\"","operands":["me:[masked]"]}`
	if got := string(masker.Facts([]byte(facts))); got != want {
		t.Errorf("\n got %s\nwant %s", got, want)
	}
}

func TestAVariableThatIsRunStaysInView(t *testing.T) {
	if got := tokenmask.New(`eval "$TOKEN"`).Variable("TOKEN", "reboot"); got != "reboot" {
		t.Errorf("got %s", got)
	}
}

func TestMoreTokensThanCanBeRememberedStillLeakNone(t *testing.T) {
	var command strings.Builder
	for i := range 200 {
		fmt.Fprintf(&command, "tool --password hunter%d; ", i)
	}
	if got := tokenmask.New(command.String()).Value("hunter199"); got != tokenmask.Mask {
		t.Errorf("got %s", got)
	}
}

func BenchmarkHostileText(b *testing.B) {
	for _, piece := range []string{"ls -la ", "token=abc ", "token=-", "$a ", "-p -u ", "a://", "--token x ", "-u:", "echo token=abc|", ";$a token=abc ", "echo "} {
		b.Run(piece, func(b *testing.B) {
			text := "curl " + strings.Repeat(piece, 1<<20/len(piece))
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				tokenmask.New(text)
			}
		})
	}
}
