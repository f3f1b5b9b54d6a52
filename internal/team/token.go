package team

import (
	"crypto/ed25519"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"errors"
	"hash/crc32"
	"strings"
	"time"
	"unicode"
)

const tokenPrefix = "gxteam_"

// Token is all that a machine needs to find a team, trust it and take a seat.
type Token struct {
	Version int               `json:"v"`
	Server  Server            `json:"server"`
	Key     ed25519.PublicKey `json:"key"`
	// Secret is the seed of an invitation's key. A token without one only tells
	// members where the team has moved.
	Secret  string    `json:"secret,omitempty"`
	Expires time.Time `json:"expires,omitzero"`
}

// Encode returns the token as one word, with a checksum against slips in copying.
func (t Token) Encode() string {
	t.Version = Version
	data, _ := json.Marshal(t) // it holds nothing that could fail
	return tokenPrefix + base64.RawURLEncoding.EncodeToString(binary.BigEndian.AppendUint32(data, crc32.ChecksumIEEE(data)))
}

func isForeignToToken(c rune) bool {
	return c > unicode.MaxASCII || !unicode.IsLetter(c) && !unicode.IsDigit(c) && c != '-' && c != '_'
}

// ParseToken reads a token, even one that a mail or a chat has quoted and broken into lines. Its errors never quote it.
func ParseToken(text string) (Token, error) {
	_, encoded, found := strings.Cut(strings.Join(strings.FieldsFunc(text, isForeignToToken), ""), tokenPrefix)
	if !found {
		return Token{}, errors.New("that is not a token: one starts with " + tokenPrefix + ", and `guardexec team invite` prints it")
	}
	damaged := errors.New("the token is damaged or cut short; copy all of it again")
	data, err := base64.RawURLEncoding.Strict().DecodeString(encoded)
	end := len(data) - crc32.Size
	if err != nil || end < 0 || binary.BigEndian.Uint32(data[end:]) != crc32.ChecksumIEEE(data[:end]) {
		return Token{}, damaged
	}
	var token Token
	err = json.Unmarshal(data[:end], &token)
	if token.Version > Version {
		return Token{}, newer("the token", token.Version)
	}
	if err != nil || len(token.Key) != ed25519.PublicKeySize || token.Server.URL == "" {
		return Token{}, damaged
	}
	return token, nil
}
