package approval_test

import (
	"encoding/json"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/guardexec/guardexec"
	"github.com/guardexec/guardexec/internal/approval/binding"
)

// Each secret is spelled with "Zq" in every one of its parts, so that a part that is left shows.
const trace = "zq"

// publicKey finds the machine's key, which is random and so may hold the trace.
var publicKey = regexp.MustCompile(`AAAAC3NzaC1lZDI1NTE5[A-Za-z0-9+/]{48}`)

// typedSecrets are the ways in which a credential gets into a command.
const typedSecrets = `PGPASSWORD='Zq1;Zq2' psql -c 'drop table a'
export DB_PASSWORD="Zq1 Zq2"; deploy
env API_TOKEN=Zq1\&Zq2 deploy
PASS=$'Zq1\'(Zq2' deploy
P='Zq1;Zq2'; mysql -p"$P" app
mysql -u root -p'Zq1&Zq2' app
deploy --password 'Zq1 (Zq2)'
deploy --password='@Zq1;Zq2'
deploy --api-key "Zq1\"Zq2"
sshpass -p 'Zq1 Zq2' ssh -p 2222 host uptime
curl -u 'me:Zq1;Zq2' https://example.com
curl -sSu "me:Zq1(Zq2" https://example.com
curl -b 'sid=Zq1; theme=Zq2' https://example.com
curl -H 'Cookie: a=Zq1; b=Zq2' https://example.com
curl -H 'Authorization: Digest user="Zq1", response="Zq2"' https://example.com
curl -d '{"user": "me", "password": "Zq1 Zq2;Zq3"}' https://example.com
curl -d 'user=me&password=Zq1(Zq2)&page=2' https://example.com
curl https://Zq0123456789abcdef@example.com/repo
curl https://Zq0123456789abcdef:x-oauth-basic@example.com/repo
curl -d x https://example.com/hooks/zq0123456789abcdef0123
curl -d x https://example.com/v1/Zq7hKp2Lm9XwR4tYb8NcV3/send
curl -d x https://api.telegram.org/bot123:Zq1/sendMessage
psql 'postgres://app:Zq1;Zq2(@db/app' -c 'drop table a'
psql "host=db password='Zq1 Zq2' user=app" -c 'drop table a'
psql -c "ALTER USER app WITH PASSWORD 'Zq1 Zq2'"
mysql -e "CREATE USER 'a'@'%' IDENTIFIED BY 'Zq1;Zq2'"
mysql -e "ALTER USER a IDENTIFIED WITH caching_sha2_password BY 'Zq1'"
psql <<'EOF'⏎CREATE ROLE app PASSWORD 'Zq1 Zq2';⏎EOF
deploy --connection 'Server=db;User Id=sa;Password=Zq1 Zq2;Encrypt=true'
sqlcmd -S db -U sa -P 'Zq1;Zq2' -Q 'drop table a'
mongosh -u me -p 'Zq1&Zq2' --eval 'db.a.drop()'
redis-cli -a 'Zq1 Zq2' flushall
redis-cli AUTH Zq1
echo 'Zq1 Zq2' | sudo -S reboot
sudo -S -u root reboot <<< 'Zq1;Zq2'
printf '%s\n' 'Zq1;Zq2' | guardexec secret set NAME
echo -n 'Zq1&Zq2' | docker login -u me --password-stdin
echo 'me:Zq1' | sudo chpasswd
cat <<EOF | gh secret set NAME⏎Zq1 Zq2⏎Zq3⏎EOF
gh secret set NAME --body 'Zq1 Zq2'
gh secret set NAME -bZq1
gh auth login --with-token <<< Zq1
vault login Zq1
vault login -method=userpass username=me password='Zq1 Zq2'
vault kv put secret/app db=Zq1 'other=Zq2 Zq3'
aws secretsmanager create-secret --name app --secret-string '{"a":"Zq1"}'
aws ssm put-parameter --name app --type SecureString --value Zq1
az keyvault secret set --name app --value 'Zq1 Zq2'
az login -u me -p 'Zq1;Zq2'
kubectl create secret generic app --from-literal=db='Zq1 Zq2'
docker run -e DB_PASSWORD='Zq1; Zq2' image
docker exec db mysql -p'Zq1 Zq2' app
terraform apply -var 'db_password=Zq1&Zq2'
npm config set //registry.example.com/:_authToken 'Zq1;Zq2'
openssl enc -aes-256-cbc -k Zq1 -in a -out b
openssl rsa -passin 'pass:Zq1 Zq2' -in a
ssh-keygen -N 'Zq1 Zq2' -f key
htpasswd -b file me Zq1
zip -P Zq1 a.zip a
7z a -pZq1 a.7z a
keytool -list -storepass Zq1
ldapsearch -D me -w Zq1
smbclient -U 'me%Zq1' //host/share
cargo login Zq1
bash -c "mysql -p'Zq1;Zq2' app"
ssh host "echo 'Zq1 Zq2' | sudo -S reboot"
sh <<'EOF'⏎sqlcmd -P 'Zq1 Zq2'⏎EOF`

// inheritedUses are the ways in which a value of leakEnv gets into a command.
const inheritedUses = `curl -d x "$NOTIFY_URL"
curl -d x "${NOTIFY_URL%/*}/other"
curl -d "id=${STRIPE_SK:2:12}" https://example.com
test -n "$STRIPE_SK"
test -n "${STRIPE_SK:-none}"
COPY=$STRIPE_SK deploy
a=$STRIPE_SK; deploy "--id=$a"
deploy "x$(basename "$NOTIFY_URL")"
deploy $PHRASE
deploy "$PHRASE"
deploy > "$NOTIFY_URL"
cd "$STRIPE_SK" && deploy
"$STRIPE_SK" now
bash -c "deploy $STRIPE_SK"
scp a "$TARGET"
./uses.sh`

var leakEnv = []string{
	"NOTIFY_URL=https://Zq1.example.com/Zq2part/Zq3part", "STRIPE_SK=plZq4567Zq890123", `PHRASE=Zq1a "Zq2b" Zq3c`, "TARGET=zq1host:Zq2dir",
}

// newWatchedMachine asks about every command, and keeps what its webhook is sent.
func newWatchedMachine(t *testing.T) (m *machine, notice func(id string) string) {
	var notices sync.Map
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_, answer, _ := strings.Cut(string(body), "`guardexec approve ")
		id, _, _ := strings.Cut(answer, "`")
		notices.Store(id, string(body))
	}))
	t.Cleanup(hook.Close)
	m = newMachine(t, "[notify]\ndesktop = 'off'\nwebhook = '"+hook.URL+"'\n"+listing("alice"), leakEnv...)
	m.write(policyFile, "package guardexec.command\n\n"+
		`ask contains {"rule": "team.all", "reason": concat(" ", array.concat(["it gets"], array.concat(input.command.args, input.command.hosts)))}`+"\n")
	m.write("project/uses.sh", "#!/bin/sh\ndeploy \"$STRIPE_SK\"\n")
	return m, func(id string) string {
		var body any
		eventually(t, "the webhook was called", func() (ok bool) {
			body, ok = notices.Load(id)
			return ok
		})
		return body.(string)
	}
}

func (m *machine) log() (text string) {
	_ = filepath.WalkDir(filepath.Join(m.dirs.State, "audit"), func(path string, _ fs.DirEntry, _ error) error {
		if strings.HasSuffix(path, ".jsonl") {
			text += string(must(os.ReadFile(path)))
		}
		return nil
	})
	return text
}

func TestNoSecretReachesTheLogAWebhookOrAGrant(t *testing.T) {
	t.Parallel()
	m, notice := newWatchedMachine(t)
	client := m.client()
	for _, table := range []string{typedSecrets, inheritedUses} {
		seen := map[string]int{}
		for form := range strings.SplitSeq(table, "\n") {
			before := len(m.log())
			result := m.try(command(strings.ReplaceAll(form, "⏎", "\n")))
			places := map[string]string{"log": m.log()[before:]}
			if result.Status == guardexec.StatusPending {
				request := must(client.Get(t.Context(), result.Approval.ID)).Request
				places["webhook"], places["grant"] = notice(result.Approval.ID), request.Scope+request.Similar+request.NoSimilar
			} else if result.Status != guardexec.StatusDenied || places["log"] == "" {
				t.Errorf("%s: %s: %s", form, result.Status, result.Reason)
			}
			if table == inheritedUses {
				places["result"] = string(must(json.Marshal(result)))
			}
			for place, text := range places {
				if text != "" {
					seen[place]++
				}
				text = publicKey.ReplaceAllString(text, "")
				if at := strings.Index(strings.ToLower(text), trace); at >= 0 {
					t.Errorf("%s\nthe %s holds %s", form, place, text[max(0, at-60):min(len(text), at+30)])
				}
			}
		}
		t.Logf("forms that got as far as each place: %v", seen)
	}
}

func TestAGrantPinsTheInheritedValueThatItHides(t *testing.T) {
	t.Parallel()
	m, _ := newWatchedMachine(t)
	request := command(`curl -d x "$NOTIFY_URL"`)
	if scope := m.grant(request).Vote.Scope; !strings.Contains(scope, "$NOTIFY_URL") || !m.covered(request) {
		t.Fatalf("the grant does not name the variable, or does not hold: %s", scope)
	}
	env := []string{"HOME=" + m.home, "PATH=" + m.home + "/bin:/usr/bin:/bin", "NOTIFY_URL=https://other.example.com/Zq2part/Zq3part"}
	m.guard = must(guardexec.New(guardexec.Options{Dir: m.home + "/project", Env: env, SystemDir: m.dirs.System}))
	if m.covered(request) {
		t.Error("the grant covers another value")
	}
}

func TestAPasswordOnStdinIsNeitherShownNorHashed(t *testing.T) {
	t.Parallel()
	m := newMachine(t, listing("alice"))
	shown := m.entry(m.pending(guardexec.Request{Command: "sudo -S ls", Stdin: "Zq1\n"})).Request.Stdin
	if shown.Text != "" || shown.SHA256 != "" || strings.Contains(m.log(), binding.Describe("Zq1\n").SHA256) {
		t.Errorf("approvers see %+v, and the log holds %s", shown, m.log())
	}
}
