package redact

import (
	"encoding/json"
	"strings"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/relapse-project/relapse/internal/timeline"
)

func TestSecretsStayOut(t *testing.T) {
	var r Redactor
	r.Learn([]byte(`{"stringData": {"password": "hunter\"2", "word": "name"}}`))
	entries := []timeline.Entry{
		{Object: &timeline.Object{Kind: "Secret", State: []byte(`{"data": {"pin": "NDI=", "issued": "c2VzYW1l"}}`)}},
		{Object: &timeline.Object{Kind: "Pod", State: []byte(`{"name": "web", "env": ["hunter\"2"]}`)}},
		{Log: &timeline.Line{Message: "open sesame with aHVudGVyIjI="}},
		{Step: &timeline.Step{Output: "eyJhbGciOiJSUzI1.eyJpc3MiOiJrdWJl.c2ln and abcdef.0123456789abcdef, on kubernetes.io"}},
		{End: &timeline.End{}},
	}
	for i := range entries {
		r.Entry(&entries[i])
	}
	saved, err := json.Marshal(entries)
	assert.NilError(t, err)
	for _, secret := range []string{"hunter", "NDI=", "c2VzYW1l", "sesame", "aHVudGVy", "eyJ", "abcdef"} {
		assert.Check(t, !strings.Contains(string(saved), secret), "%s is in %s", secret, saved)
	}
	for _, kept := range []string{`"name":"web","env":["[redacted]"]`, `"pin":`, "on kubernetes.io", `"masked":true`} {
		assert.Check(t, strings.Contains(string(saved), kept), "%s is not in %s", kept, saved)
	}
}

func TestAKeyAcrossLines(t *testing.T) {
	var out strings.Builder
	const log = "a\n-----BEGIN EC PRIVATE KEY-----\nMHcCAQEEIBkg4LVWM9nuwNSk\n-----END EC PRIVATE KEY-----\nlongwordthatisnotakey"
	assert.NilError(t, new(Redactor).Copy(&out, strings.NewReader(log)))
	assert.Equal(t, out.String(), "a\n[redacted]\n[redacted]\n-----END EC PRIVATE KEY-----\nlongwordthatisnotakey")
}
