package main

import (
	"flag"
	"fmt"
	"io"
	"net"
	"time"
)

// runProxy forwards TCP connections, delaying what passes by half the latency
// each way, so that a request takes that much longer. It prints its address.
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
	for {
		client, err := listener.Accept()
		if err != nil {
			return err
		}
		server, err := net.Dial("tcp", *target)
		if err != nil {
			return err
		}
		go relay(server, client, *latency/2)
		go relay(client, server, *latency/2)
	}
}

func relay(to io.WriteCloser, from io.Reader, delay time.Duration) {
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
