package main

import (
	"bufio"
	"flag"
	"fmt"
	"io"
	"net"
	"os"
	"regexp"
	"sync/atomic"
	"time"
)

// A client waits for each reply, so every request starts a read of its own.
var requestLine = regexp.MustCompile(`^(GET|HEAD|PUT|POST|DELETE) /`)

// runProxy forwards TCP connections, delaying what passes by half the latency
// each way, so that a request takes that much longer. It prints its address,
// and for each line of standard input the requests and reply bytes since the last.
func runProxy(args []string) error {
	flags := flag.NewFlagSet("proxy", flag.ExitOnError)
	target := flags.String("to", "", "the server's `HOST:PORT`")
	latency := flags.Duration("latency", 50*time.Millisecond, "the time to add to each request")
	if err := flags.Parse(args); err != nil {
		return err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	fmt.Println(listener.Addr())
	var requests, replyBytes atomic.Int64
	go func() {
		for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
			fmt.Println(requests.Swap(0), replyBytes.Swap(0))
		}
	}()
	for {
		client, err := listener.Accept()
		if err != nil {
			return err
		}
		server, err := net.Dial("tcp", *target)
		if err != nil {
			return err
		}
		go relay(server, client, *latency/2, func(data []byte) {
			if requestLine.Match(data) {
				requests.Add(1)
			}
		})
		go relay(client, server, *latency/2, func(data []byte) { replyBytes.Add(int64(len(data))) })
	}
}

func relay(to io.WriteCloser, from io.Reader, delay time.Duration, count func([]byte)) {
	type packet struct {
		data []byte
		due  time.Time
	}
	packets := make(chan packet, 1024)
	go func() {
		defer close(packets)
		buffer := make([]byte, 256<<10)
		for {
			n, err := from.Read(buffer)
			count(buffer[:n])
			packets <- packet{append([]byte(nil), buffer[:n]...), time.Now().Add(delay)}
			if err != nil {
				return
			}
		}
	}()
	for p := range packets {
		time.Sleep(time.Until(p.due))
		_, _ = to.Write(p.data) // the other direction notices a dead peer
	}
	_ = to.Close()
}
