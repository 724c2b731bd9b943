// Bench holds the parts of the benchmarks that are written in Go. The Python
// scripts beside it start the servers and run it.
package main

import (
	"fmt"
	"os"

	_ "github.com/delta/delta/logstore/s3"
)

func main() {
	commands := map[string]func([]string) error{"proxy": runProxy, "load": runLoad, "post": runPost, "endurance": runEndurance, "hold": runHold, "scan": runScan}
	if len(os.Args) < 2 || commands[os.Args[1]] == nil {
		fmt.Fprintln(os.Stderr, "usage: bench proxy|load|post|endurance|hold|scan [flags]")
		os.Exit(2)
	}
	if err := commands[os.Args[1]](os.Args[2:]); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}
