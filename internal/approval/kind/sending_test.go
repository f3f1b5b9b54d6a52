package kind

import "testing"

func TestAFileThatIsMaskedAsASecretIsNotSentOnAGrant(t *testing.T) {
	for name, want := range map[string]bool{
		".dev.vars": true, "release.keystore": true, "Server.PPK": true, "client_secret_1.json": true, "service-account.json": true,
		".env": true, ".aws": true, ".env.example": false, "secrets.go": false, "notes.txt": false,
	} {
		if got := secretName(name); got != want {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
}
