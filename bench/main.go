// Command bench measures phishguard beside its peers, in a network namespace
// that has no route out. It needs Linux, two cores, and root or user namespaces.
//
//	go run ./bench [-for 2s] [-rounds 3] [-only REGEXP] [SUITE...]
package main

import (
	"log"
	"os"

	"phishguard/bench/dnsbench"
	"phishguard/bench/harness"
	"phishguard/bench/proxybench"
	"phishguard/bench/routerbench"
)

func main() {
	if len(os.Args) == 3 && os.Args[1] == dnsbench.BareArgument {
		log.Fatal(dnsbench.ServeBare(os.Args[2]))
	}
	harness.Main(map[string]harness.Suite{
		"router": routerbench.Run,
		"dns":    dnsbench.Run,
		"proxy":  proxybench.Run,
	})
}
