package main

import (
	"bufio"
	"bytes"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	json "github.com/goccy/go-json"
	"golang.org/x/sync/errgroup"
)

// batchesPerClient keeps the ids of clients' rows apart.
const batchesPerClient = 1_000_000

// runPost has HTTP clients append without a pause, each as an application with batch ids.
// It prints how many batches of each were acknowledged, which are all that it has sent.
func runPost(args []string) error {
	flags := flag.NewFlagSet("post", flag.ExitOnError)
	address := flags.String("to", "", "the server's `HOST:PORT`")
	table := flags.String("table", "", "the table's name")
	clients := flags.Int("clients", 256, "how many clients append")
	depth := flags.Int("depth", 1, "how many requests each keeps under way")
	warmUp := flags.Duration("warm-up", 2*time.Second, "how long they append before it counts")
	duration := flags.Duration("duration", 20*time.Second, "for how long it counts")
	if err := flags.Parse(args); err != nil {
		return err
	}
	var group errgroup.Group
	var retries atomic.Int64
	sent, latencies := make([]atomic.Int64, *clients), make([][]time.Duration, *clients**depth)
	start := time.Now().Add(*warmUp)
	for i := range latencies {
		group.Go(func() error {
			conn, err := net.Dial("tcp", *address)
			if err != nil {
				return err
			}
			defer func() { _ = conn.Close() }()
			p := poster{conn: conn, replies: bufio.NewReaderSize(conn, 1024), table: *table, client: int64(i / *depth), retries: &retries}
			for time.Since(start) < *duration {
				called := time.Now()
				if err := p.post(sent[p.client].Add(1)); err != nil {
					return err
				}
				if since := time.Since(start); since >= 0 && since < *duration {
					latencies[i] = append(latencies[i], time.Since(called))
				}
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	all, batches := slices.Concat(latencies...), make([]int64, len(sent))
	if len(all) == 0 {
		return fmt.Errorf("nothing was acknowledged in %v", *duration)
	}
	for i := range sent {
		batches[i] = sent[i].Load()
	}
	return json.NewEncoder(os.Stdout).Encode(map[string]any{
		"batches": batches, "retries": retries.Load(), "per_second": float64(len(all)) / duration.Seconds(),
		"p50_ms": percentile(all, 0.5), "p99_ms": percentile(all, 0.99),
	})
}

// poster speaks HTTP itself, as net/http's client would take as much CPU as the server that shares its cores.
type poster struct {
	conn          net.Conn
	replies       *bufio.Reader
	table         string
	client        int64
	retries       *atomic.Int64
	body, request []byte
}

func (p *poster) post(batch int64) error {
	p.body = p.body[:0]
	first := (p.client*batchesPerClient + batch) * rowsPerCall
	for id := first; id < first+rowsPerCall; id++ {
		p.body = strconv.AppendInt(append(p.body, `{"id":`...), id, 10)
		p.body = append(append(p.body, `,"kind":"`...), []string{"view", "click", "purchase"}[id%3]...)
		p.body = append(strconv.AppendInt(append(p.body, `","amount":`...), id%100, 10), ".25}\n"...)
	}
	p.request = fmt.Appendf(p.request[:0], "POST /v1/tables/%s/rows?app-id=client-%d&batch-id=%d HTTP/1.1\r\n"+
		"Host: localhost\r\nContent-Type: application/x-ndjson\r\nContent-Length: %d\r\n\r\n%s", p.table, p.client, batch, len(p.body), p.body)
	for {
		if _, err := p.conn.Write(p.request); err != nil {
			return err
		}
		switch status, body, err := p.readReply(); {
		case err != nil, status == http.StatusOK:
			return err
		case status == http.StatusTooManyRequests:
			time.Sleep(time.Second)
		case status != http.StatusConflict:
			return fmt.Errorf("status %d: %s", status, body)
		}
		p.retries.Add(1)
	}
}

func (p *poster) readReply() (status int, body []byte, _ error) {
	for {
		line, err := p.replies.ReadSlice('\n')
		if err != nil {
			return 0, nil, err
		}
		if line = bytes.TrimSpace(line); len(line) == 0 {
			_, err = io.ReadFull(p.replies, body)
			return status, body, err
		}
		if rest, is := bytes.CutPrefix(line, []byte("HTTP/1.1 ")); is {
			status, err = strconv.Atoi(string(rest[:len("200")]))
		} else if rest, is := bytes.CutPrefix(line, []byte("Content-Length: ")); is {
			var length int
			length, err = strconv.Atoi(string(rest))
			body = make([]byte, length)
		}
		if err != nil {
			return 0, nil, err
		}
	}
}
