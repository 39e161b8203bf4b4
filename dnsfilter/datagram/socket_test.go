package datagram

import (
	"fmt"
	"net"
	"net/netip"
	"runtime"
	"sync"
	"testing"
	"time"

	"phishguard/internal/listen"
	"phishguard/internal/testkit"
)

func open(t *testing.T, address string) (*Socket, uint16) {
	conn, err := listen.UDP(netip.MustParseAddrPort(address))
	if err != nil {
		testkit.Lacking(t, "a socket on "+address)
	}
	t.Cleanup(func() { conn.Close() })
	return New(conn), conn.LocalAddr().(*net.UDPAddr).AddrPort().Port()
}

// dial returns a socket that hears only from the address that it asks.
func dial(t *testing.T, host string, port uint16) net.Conn {
	conn, err := net.Dial("udp", netip.AddrPortFrom(netip.MustParseAddr(host), port).String())
	if err != nil {
		testkit.Lacking(t, "a route to "+host)
	}
	t.Cleanup(func() { conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(30 * time.Second))
	return conn
}

func TestRepliesLeaveFromTheAddressAsked(t *testing.T) {
	if runtime.GOOS != "linux" {
		testkit.Lacking(t, "Linux, where all of 127.0.0.0/8 is local")
	}
	for name, serve := range map[string]func(*Socket, Handler){
		"batched": func(s *Socket, handle Handler) { s.Serve(func() Handler { return handle }) },
		"singly":  (*Socket).serveSingly,
	} {
		for _, c := range [][2]string{{"127.0.0.2:0", "127.0.0.2"}, {"0.0.0.0:0", "127.0.0.3"}, {"[::]:0", "127.0.0.4"}, {"[::]:0", "::1"}} {
			t.Run(fmt.Sprint(name, c), func(t *testing.T) {
				socket, port := open(t, c[0])
				go serve(socket, func(out, packet []byte, path Path) []byte {
					out = fmt.Append(out, path.Peer, " ", path.Local)
					if string(packet) == "later" {
						socket.Send(out, path)
						return nil
					}
					return out
				})
				conn, reply := dial(t, c[1], port), make([]byte, 100)
				for _, packet := range []string{"now", "later", "now"} {
					_, _ = conn.Write([]byte(packet))
					if size, err := conn.Read(reply); err != nil || string(reply[:size]) != conn.LocalAddr().String()+" "+c[1] {
						t.Fatalf("%s: got %q, %v", packet, reply[:size], err)
					}
				}
			})
		}
	}
}

func TestBacklogIsServedOnAnotherCore(t *testing.T) {
	if runtime.GOOS != "linux" {
		testkit.Lacking(t, "Linux")
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	socket, port := open(t, "127.0.0.1:0")
	conn := dial(t, "127.0.0.1", port)
	var mutex sync.Mutex
	busy := map[*int]bool{}
	go socket.Serve(func() Handler {
		self := new(int)
		return func(_, _ []byte, _ Path) []byte {
			time.Sleep(50 * time.Microsecond)
			mutex.Lock()
			defer mutex.Unlock()
			busy[self] = true
			return nil
		}
	})
	testkit.Eventually(t, "a second handler", func() bool {
		for range 200 {
			_, _ = conn.Write([]byte("query"))
		}
		mutex.Lock()
		defer mutex.Unlock()
		return len(busy) == 2
	})
}
