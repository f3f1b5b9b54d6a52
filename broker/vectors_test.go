package broker

import (
	"bytes"
	"crypto/ed25519"
	"encoding/hex"
	"encoding/json"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/guardexec/guardexec/internal/approval/wire"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// vectors are the published ones, which Node's crypto module signed.
type vectors struct {
	RequesterSeed, ApproverSeed string
	Request                     struct {
		Bytes, Digest, SignedBytes string
		Signature                  []byte
	}
	Votes []struct {
		SignedBytes string
		Vote        Vote
	}
	Cancel struct {
		SignedBytes string
		Withdrawal  wire.Withdrawal
	}
}

func readVectors(t *testing.T) (v vectors, signed Signed) {
	t.Helper()
	if err := json.Unmarshal(must(os.ReadFile("../docs/schemas/approval-vectors.json")), &v); err != nil {
		t.Fatal(err)
	}
	return v, Signed{Bytes: []byte(v.Request.Bytes), Signature: v.Request.Signature}
}

func keyFrom(seed string) ed25519.PrivateKey {
	return ed25519.NewKeyFromSeed(must(hex.DecodeString(seed)))
}

func TestSignaturesMatchThePublishedVectors(t *testing.T) {
	v, signed := readVectors(t)
	again := must(must(signed.Open()).Sign(keyFrom(v.RequesterSeed)))
	if again.Digest() != v.Request.Digest || string(again.message()) != v.Request.SignedBytes || !bytes.Equal(again.Signature, signed.Signature) {
		t.Errorf("the request comes out as %s", again.Bytes)
	}
	for _, vector := range v.Votes {
		vote := vector.Vote.Sign(keyFrom(v.ApproverSeed))
		if string(vote.SignedBytes()) != vector.SignedBytes || !bytes.Equal(vote.Signature, vector.Vote.Signature) {
			t.Errorf("the vote signs %q, want %q", vote.SignedBytes(), vector.SignedBytes)
		}
		if err := vector.Vote.Verify(v.Request.Digest); err != nil {
			t.Error(err)
		}
	}
	withdrawal := wire.NewWithdrawal(v.Request.Digest, v.Cancel.Withdrawal.Reason, keyFrom(v.RequesterSeed))
	if string(withdrawal.SignedBytes(v.Request.Digest)) != v.Cancel.SignedBytes || !bytes.Equal(withdrawal.Signature, v.Cancel.Withdrawal.Signature) {
		t.Error("the withdrawal differs")
	}
}

func TestNoByteOfAVoteCanBeChanged(t *testing.T) {
	v, _ := readVectors(t)
	rapid.Check(t, func(t *rapid.T) {
		original := must(json.Marshal(rapid.SampledFrom(v.Votes).Draw(t, "vector").Vote))
		changed := bytes.Clone(original)
		changed[rapid.IntRange(0, len(changed)-1).Draw(t, "at")] = rapid.ByteRange(' ', '~').Draw(t, "byte")
		var vote Vote
		if json.Unmarshal(changed, &vote) == nil && vote.Verify(vote.Digest) == nil && !bytes.Equal(must(json.Marshal(vote)), original) {
			t.Fatalf("%s verifies", changed)
		}
	})
}

func TestABadRequestDoesNotOpen(t *testing.T) {
	v, signed := readVectors(t)
	for want, edit := range map[string]func(*Request){
		"8 hex digits":        func(r *Request) { r.ID = "../../x" },
		"no requirement":      func(r *Request) { r.Requirements = nil },
		"quorum below 1":      func(r *Request) { r.Requirements[0].Quorum = 0 },
		"outside its command": func(r *Request) { r.Findings[0].End = 99 },
		"limit of 64 KiB":     func(r *Request) { r.Command = strings.Repeat("x", MaxCommandBytes+1) },
		"limit of 512 KiB":    func(r *Request) { r.Description = strings.Repeat("x", MaxRequestBytes) },
		"unknown field":       func(r *Request) { r.Scope = `{"onlyOn":"Monday",` + r.Scope[1:] },
		"beyond the request":  func(r *Request) { r.Scope = `{"waives":"git.push",` + r.Scope[1:] },
		"reaches beyond":      func(r *Request) { r.Scope = strings.Replace(r.Scope, r.Requester.Key, v.Votes[0].Vote.Key, 1) },
	} {
		request := must(signed.Open())
		edit(request)
		if _, err := must(request.Sign(keyFrom(v.RequesterSeed))).Open(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	for want, edit := range map[string][2]string{"signature is not valid": {"topic", "trunk"}, "has version 2": {`"v":1`, `"v":2`}} {
		edited := Signed{Bytes: []byte(strings.Replace(v.Request.Bytes, edit[0], edit[1], 1)), Signature: signed.Signature}
		if _, err := edited.Open(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
