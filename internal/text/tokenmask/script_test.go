package tokenmask_test

import (
	"regexp"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/syntax"

	"github.com/guardexec/guardexec/internal/text/tokenmask"
)

// byWords has each command's credentials between « and ». One with none must stay as it is.
var byWords = []string{
	`PGPASSWORD='«a;b c»' psql; reboot`,
	`tool --password "«a b»$(reboot)«c;d»" next`,
	`tool --password «a\ b\;c»;reboot`,
	`bash -c "mysql -p'«a;b»' app; reboot"`,
	`bash -c 'TOKEN=«abc»;reboot'`,
	`tool --run 'TOKEN=«abc»; reboot'`,
	`sudo sh -c 'TOKEN=«abc» reboot'`,
	`echo '«a b»' | sudo -S -u root reboot`,
	"sudo -S tee file <<EOF\n«a b»\nsecond line\nEOF",
	"gh secret set NAME <<EOF\n«a b»\n«c d»\nEOF\nreboot",
	"mysql -p'«a b»'\nif then",
	`curl -d 'password=«a(b»&page=2' example.com`,
	`psql -c "ALTER ROLE a PASSWORD '«it''s»'; DROP TABLE b"`,
	`python3 -c 'connect(password="«a b»"); wipe("x")'`,
	`python3 -c 'input("Password: ") or wipe("x")'`,
	`echo reboot | sudo -S sh`,
	`echo data | sudo tee -S file`,
	`f() { eval "$2"; }; f --password 'rm -rf src'; "$x"`,
	`rm -rf vault login src`,
	`git commit -m "vault login fails"`,
	`openssl req -keyout key.pem -nodes`,
	`curl -b cookies.txt -u me https://example.com/a/commit/0123456789abcdef0123456789abcdef01234567`,
	`curl https://example.com/docs/CreateBucketConfiguration2/123e4567-e89b-12d3-a456-426614174000`,
	`docker run -p 80:80 -u 1:1 image; kubectl get secret app -o yaml; grep -rn password src`,
}

func TestParsedWordsAreMaskedWholeAndNothingElseIs(t *testing.T) {
	secret := regexp.MustCompile(`«[^»]*»`)
	for _, marked := range byWords {
		want := secret.ReplaceAllString(marked, tokenmask.Mask)
		if got := tokenmask.Text(strings.NewReplacer("«", "", "»", "").Replace(marked)); got != want {
			t.Errorf("\n got %s\nwant %s", got, want)
		}
	}
}

func FuzzMasking(f *testing.F) {
	for _, marked := range byWords {
		f.Add(strings.NewReplacer("«", "", "»", "").Replace(marked))
	}
	f.Fuzz(func(t *testing.T, command string) {
		masker := tokenmask.New(command)
		masker.Value(command + " ")
		masker.Variable("SETTINGS", command)
		if _, err := syntax.NewParser().Parse(strings.NewReader(command), ""); err == nil && !strings.Contains(command, "\\\n") &&
			strings.Count(masker.Command(), "\n") != strings.Count(command, "\n") {
			t.Errorf("%q lost a line: %q", command, masker.Command())
		}
	})
}
