package timeline

import (
	"bytes"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
)

var decoding = json.JoinOptions(jsonv1.FormatDurationAsNano(true), jsontext.AllowInvalidUTF8(true),
	jsontext.AllowDuplicateNames(true))

// Decode reads an entry, or an object's state. Judging spends most of its time here, and encoding/json is several times
// slower. Names must match in case.
func Decode(data []byte, into any) error { return json.Unmarshal(data, into, decoding) }

// Bulk has the keys of the entries that make up most of a timeline.
var Bulk = []string{"event", "object", "journal", "log", "asked", "traffic"}

// hasKey says whether a line, as Writer writes it, is an entry with one of the keys.
func hasKey(line []byte, keys []string) bool {
	rest := bytes.TrimLeft(bytes.TrimPrefix(line, []byte(`{"at":`)), "0123456789")
	key, _, _ := bytes.Cut(bytes.TrimPrefix(rest, []byte(`,"`)), []byte(`"`))
	return slices.Contains(keys, string(key))
}
