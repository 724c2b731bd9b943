package signing

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/binary"
	"strings"
	"time"
)

// ticket allows reading one file. It is encrypted as well as signed, since a clone's log holds the server's paths.
type ticket struct {
	table, logPath string
	expires        time.Time
}

var ticketText = base64.RawURLEncoding.Strict()

func (s *Signer) seal(t ticket) string {
	// No table's name holds a slash.
	plain := append(binary.BigEndian.AppendUint64(nil, uint64(t.expires.Unix())), t.table+"/"+t.logPath...)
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
	table, logPath, _ := strings.Cut(string(plain[8:]), "/")
	return ticket{table, logPath, time.Unix(int64(binary.BigEndian.Uint64(plain)), 0)}, true
}
