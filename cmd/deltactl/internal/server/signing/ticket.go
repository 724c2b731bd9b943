package signing

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"strings"
	"time"
)

// ticket allows reading one file. It is encrypted as well as signed, since a clone's log holds the server's paths.
type ticket struct {
	table, logPath string
	// mark tells the table from a later one of its name, which may have a file at that path too.
	mark    uint64
	expires time.Time
}

func markOf(tableID string) uint64 {
	sum := sha256.Sum256([]byte(tableID))
	return binary.BigEndian.Uint64(sum[:])
}

var ticketText = base64.RawURLEncoding.Strict()

func (s *Signer) seal(t ticket) string {
	plain := binary.BigEndian.AppendUint64(nil, uint64(t.expires.Unix()))
	plain = binary.BigEndian.AppendUint64(plain, t.mark)
	plain = append(plain, t.table+"/"+t.logPath...) // no table's name holds a slash
	nonce := make([]byte, s.sealer.NonceSize())
	_, _ = rand.Read(nonce) // which never fails
	return ticketText.EncodeToString(s.sealer.Seal(nonce, nonce, plain, []byte(s.lake.Label)))
}

func (s *Signer) open(text string) (_ ticket, isGenuine bool) {
	sealed, err := ticketText.DecodeString(text)
	if err != nil || len(sealed) < s.sealer.NonceSize() {
		return ticket{}, false
	}
	plain, err := s.sealer.Open(nil, sealed[:s.sealer.NonceSize()], sealed[s.sealer.NonceSize():], []byte(s.lake.Label))
	if err != nil {
		return ticket{}, false
	}
	expires, mark := binary.BigEndian.Uint64(plain), binary.BigEndian.Uint64(plain[8:])
	table, logPath, _ := strings.Cut(string(plain[16:]), "/")
	return ticket{table, logPath, mark, time.Unix(int64(expires), 0)}, true
}
