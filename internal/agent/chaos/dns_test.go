//go:build linux

package chaos

import (
	"testing"

	"golang.org/x/net/dns/dnsmessage"
	"gotest.tools/v3/assert"

	"github.com/relapse-project/relapse/internal/agent/protocol"
)

func TestNamesMatchWithOrWithoutASearchDomain(t *testing.T) {
	for _, c := range []struct {
		pattern, name string
		want          bool
	}{
		{"db", "db.shop.svc.cluster.local.", true}, {"db.*", "DB.shop.", true},
		{"db.shop", "db.shop.svc.cluster.local.", true},
		{"*", "a.", true}, {"db", "db2.shop.", false}, {"db.*", "mydb.shop.", false}, {"db.shop.", "db.shop.", true},
		{"db", "db.example.com.", false}, {"db", "db.replicas.shop.svc.cluster.local.", false},
		{"db.shop.svc", "db.shop.svc.cluster.local.", true}, {"*.shop", "db.shop.svc.cluster.local.", true},
	} {
		question := dnsmessage.Question{
			Name: dnsmessage.MustNewName(c.name), Type: dnsmessage.TypeA, Class: dnsmessage.ClassINET,
		}
		message := dnsmessage.Message{Header: dnsmessage.Header{ID: 7}, Questions: []dnsmessage.Question{question}}
		query, err := message.Pack()
		assert.NilError(t, err)
		answer, matched := spoil(protocol.DNS{Name: c.pattern, Answer: "nxdomain"}, query)
		assert.Equal(t, matched, c.want, c)
		if matched {
			var message dnsmessage.Message
			assert.NilError(t, message.Unpack(answer))
			assert.Check(t, message.Response && message.ID == 7 && message.RCode == dnsmessage.RCodeNameError)
		}
	}
}
