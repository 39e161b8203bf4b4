package proxy

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"net/http"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"phishguard/internal/testkit"
)

func flush(w http.ResponseWriter) { w.(http.Flusher).Flush() }

func TestBodiesPassAsTheyArrive(t *testing.T) {
	eachWay(t, func(t *testing.T, g *rig, client *http.Client, way way) {
		next := make(chan string)
		g.mux.HandleFunc("/events", func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Query().Has("sized") {
				w.Header().Set("Content-Length", "12")
				fmt.Fprint(w, "go")
			}
			for flush(w); ; flush(w) {
				event := <-next
				if event == "" {
					return
				}
				fmt.Fprint(w, event)
			}
		})
		for query, first := range map[string]string{"": "", "?sized": "go"} {
			resp := must(client.Get(way.url("/events" + query))) //nolint:bodyclose // it is closed below
			for _, event := range []string{"one", "two"} {
				next <- event
				got := make([]byte, len(first+event))
				if _, err := io.ReadFull(resp.Body, got); err != nil || string(got) != first+event {
					t.Fatalf("read %q (%v)", got, err)
				}
				first = ""
			}
			next <- ""
			resp.Body.Close()
		}
	})
}

func TestAClientThatLeavesLetsTheOriginGo(t *testing.T) {
	if runtime.GOOS != "linux" {
		testkit.Lacking(t, "Linux, which tells of a hang-up before the next write")
	}
	t.Parallel()
	g, noticed := newRig(t, "inspect_https: true"), make(chan bool, 3)
	g.mux.HandleFunc("/silent", func(w http.ResponseWriter, r *http.Request) { flush(w); <-r.Context().Done(); noticed <- true })
	for _, way := range []way{{scheme: "http"}, {scheme: "https"}, {scheme: "https", http2: true}} {
		must(g.client(explicit, way.http2).Get(way.url("/silent"))).Body.Close() //nolint:bodyclose // it is closed here
	}
	testkit.Eventually(t, "the origin to notice", func() bool { return len(noticed) == cap(noticed) })
}

func TestStreamsBothWaysWithTrailers(t *testing.T) {
	eachWay(t, func(t *testing.T, g *rig, client *http.Client, way way) {
		g.mux.HandleFunc("/grpc", func(w http.ResponseWriter, r *http.Request) {
			_ = http.NewResponseController(w).EnableFullDuplex()
			for word := make([]byte, 4); ; flush(w) {
				if _, err := io.ReadFull(r.Body, word); err != nil {
					break
				}
				_, _ = w.Write(bytes.ToUpper(word))
			}
			w.Header().Set(http.TrailerPrefix+"Grpc-Status", "0 "+r.Header.Get("Te")+" "+r.Trailer.Get("Sum"))
		})
		upload, feed := io.Pipe()
		req := must(http.NewRequest(http.MethodPost, way.url("/grpc"), upload))
		req.Header.Set("Te", "trailers")
		req.Trailer = http.Header{"Sum": {"8"}}
		go fmt.Fprint(feed, "ping")
		resp := must(client.Do(req)) //nolint:bodyclose // it is closed below
		defer resp.Body.Close()
		first := make([]byte, 4)
		must(io.ReadFull(resp.Body, first))
		fmt.Fprint(feed, "pong")
		feed.Close()
		if got := string(first) + string(must(io.ReadAll(resp.Body))) + resp.Trailer.Get("Grpc-Status"); got != "PINGPONG0 trailers 8" {
			t.Errorf("got %q", got)
		}
	})
}

func TestAnnouncedTrailersAfterAShortBody(t *testing.T) {
	eachWay(t, func(t *testing.T, g *rig, client *http.Client, way way) {
		g.mux.HandleFunc("/short", func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Trailer", "Sum")
			fmt.Fprint(w, "short")
			w.Header().Set("Sum", "5")
		})
		if got := get(client, way.url("/short")).want(t, http.StatusOK, "short"); got.Trailer.Get("Sum") != "5" {
			t.Errorf("the trailers are %v", got.Trailer)
		}
	})
}

func TestRangesAndResponsesWithoutBodies(t *testing.T) {
	eachWay(t, func(t *testing.T, g *rig, client *http.Client, way way) {
		g.mux.HandleFunc("/file", func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Etag", `"1"`)
			w.Header().Set("Alt-Svc", `h3=":443"`)
			http.ServeContent(w, r, "file", time.Time{}, strings.NewReader("0123456789"))
		})
		part := get(client, way.url("/file"), "Range", "bytes=2-4").want(t, http.StatusPartialContent, "234")
		if part.ContentLength != 3 || part.Header.Get("Content-Range") != "bytes 2-4/10" || (part.Header["Alt-Svc"] == nil) != (way.scheme == "https") {
			t.Errorf("the headers are %v", part.Header)
		}
		get(client, way.url("/file"), "If-None-Match", `"1"`).want(t, http.StatusNotModified, "")
		if head := readReply(client.Head(way.url("/file"))).want(t, http.StatusOK, ""); head.ContentLength != 10 {
			t.Errorf("HEAD gives the length %d", head.ContentLength)
		}
		get(client, way.url("/file")).want(t, http.StatusOK, "0123456789")
		if dials, _ := g.contacts(); len(dials) != 1 {
			t.Errorf("four requests dialled %v", dials)
		}
	})
}

func TestExpectContinue(t *testing.T) {
	eachWay(t, func(t *testing.T, g *rig, client *http.Client, way way) {
		g.mux.HandleFunc("/accept", func(w http.ResponseWriter, r *http.Request) { _, _ = w.Write(must(io.ReadAll(r.Body))) })
		g.mux.HandleFunc("/refuse", func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, "too large", http.StatusRequestEntityTooLarge)
		})
		put := func(path string) reply {
			req := must(http.NewRequest(http.MethodPut, way.url(path), strings.NewReader("the upload")))
			req.Header.Set("Expect", "100-continue")
			return readReply(client.Do(req))
		}
		put("/refuse").want(t, http.StatusRequestEntityTooLarge, "too large")
		put("/accept").want(t, http.StatusOK, "the upload")
	})
}

func TestARefusedUploadIsNotAskedFor(t *testing.T) {
	g := newRig(t, "")
	g.serveRaw(goodAddr+":80", func(w *wire) {
		w.request()
		w.send("HTTP/1.1 401 Unauthorized\r\nContent-Length: 0\r\n\r\n").request()
	})
	for host, status := range map[string]int{"shop.example": http.StatusUnauthorized, "listed.example": http.StatusForbidden} {
		conn := g.open(explicit).send("PUT http://" + host + "/ HTTP/1.1\r\nHost: x\r\nExpect: 100-continue\r\nContent-Length: 9\r\n\r\n")
		if !conn.reply().want(t, status, "").Close {
			t.Error("the connection stays open, with a body that may or may not follow")
		}
	}
}

func TestAnUploadThatIsCutOffIsCutOffForTheOrigin(t *testing.T) {
	eachWay(t, func(t *testing.T, g *rig, client *http.Client, way way) {
		begun, outcome := make(chan struct{}), make(chan error, 1)
		g.mux.HandleFunc("/upload", func(_ http.ResponseWriter, r *http.Request) {
			close(begun)
			_, err := io.ReadAll(r.Body)
			outcome <- err
		})
		upload, feed := io.Pipe()
		go func() {
			fmt.Fprint(feed, "half")
			<-begun
			feed.CloseWithError(errors.New("the disk failed"))
		}()
		readReply(client.Post(way.url("/upload"), "", upload)).want(t, 0, "")
		if <-outcome == nil {
			t.Error("the origin took half an upload for the whole")
		}
	})
}

func TestAResponseThatIsCutOffIsCutOffForTheClient(t *testing.T) {
	eachWay(t, func(t *testing.T, g *rig, client *http.Client, way way) {
		g.mux.HandleFunc("/cut", func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Query().Has("sized") {
				w.Header().Set("Content-Length", "100")
			}
			fmt.Fprint(w, "half")
			flush(w)
			panic(http.ErrAbortHandler)
		})
		for _, query := range []string{"", "?sized"} {
			if got := get(client, way.url("/cut"+query)); got.err == nil && got.StatusCode == http.StatusOK {
				t.Errorf("%q arrived as whole", got.text)
			}
		}
		if way.name == "explicit" {
			if got := g.open(explicit).send("GET http://shop.example/cut HTTP/1.0\r\n\r\n").reply(); got.err == nil {
				t.Errorf("%q arrived as whole over HTTP/1.0", got.text)
			}
		}
	})
}

func TestOddOrigins(t *testing.T) {
	for name, test := range map[string]struct {
		response string
		status   int
		text     string
	}{
		"ends by closing": {"HTTP/1.0 200 OK\r\n\r\nall of it", http.StatusOK, "all of it"},
		"early hints":     {"HTTP/1.1 103 Early Hints\r\n\r\nHTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok", http.StatusOK, "ok"},
		"endless hints":   {strings.Repeat("HTTP/1.1 103 Early Hints\r\n\r\n", 100), http.StatusBadGateway, "interim"},
		"endless headers": {"HTTP/1.1 200 OK\r\n" + strings.Repeat("X: y\r\n", 100<<10), http.StatusBadGateway, ""},
		"unasked switch":  {"HTTP/1.1 101 Go\r\nConnection: upgrade\r\nUpgrade: x\r\n\r\n", http.StatusBadGateway, "without being asked"},
		"no status":       {"HTTP/1.1 042 What\r\n\r\n", http.StatusBadGateway, ""},
		"not HTTP":        {"SSH-2.0-x\r\n", http.StatusBadGateway, "malformed"},
		"no answer":       {"", http.StatusBadGateway, "without an answer"},
	} {
		t.Run(name, func(t *testing.T) {
			g := newRig(t, "")
			g.serveRaw(goodAddr+":80", func(w *wire) { w.request(); w.send(test.response) })
			g.open(explicit).get("http://shop.example/", "x").want(t, test.status, test.text)
		})
	}
}

func TestAKeptConnectionThatWentStale(t *testing.T) {
	const ok = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"
	const post = "POST http://shop.example/ HTTP/1.1\r\nHost: x\r\nContent-Length: 0\r\n\r\n"
	t.Run("closed while idle", func(t *testing.T) {
		g, closed := newRig(t, ""), make(chan bool, 2)
		g.serveRaw(goodAddr+":80", func(w *wire) { w.request(); w.send(ok).Close(); closed <- true })
		conn := g.open(explicit)
		conn.send(post).reply().want(t, http.StatusOK, "ok")
		<-closed
		conn.send(post).reply().want(t, http.StatusOK, "ok")
	})
	t.Run("sent more than it announced", func(t *testing.T) {
		g := newRig(t, "")
		g.serveRaw(goodAddr+":80", func(w *wire) { w.request(); w.send(ok + "HTTP/1.1 404 Stray\r\n\r\n").request() })
		conn := g.open(explicit)
		conn.get("http://shop.example/", "x").want(t, http.StatusOK, "ok")
		conn.get("http://shop.example/", "x").want(t, http.StatusOK, "ok")
	})
	for name, farewell := range map[string]string{"closed on a request": "", "timed out on a request": "HTTP/1.1 408 Timeout\r\n\r\n"} {
		t.Run(name, func(t *testing.T) {
			g := newRig(t, "")
			var posts atomic.Int32
			g.serveRaw(goodAddr+":80", func(w *wire) {
				for _, response := range []string{ok, farewell} {
					if req := w.request(); req != nil && req.Method == http.MethodPost {
						posts.Add(1)
					}
					w.send(response)
				}
			})
			conn := g.open(explicit)
			conn.get("http://shop.example/", "x").want(t, http.StatusOK, "ok")
			conn.get("http://shop.example/", "x").want(t, http.StatusOK, "ok")
			if got := conn.send(post).reply(); got.StatusCode == http.StatusOK || posts.Load() != 1 {
				t.Errorf("a POST was sent %d times, and got %d", posts.Load(), got.StatusCode)
			}
		})
	}
}

func TestAClientThatHalfClosesStillGetsItsAnswer(t *testing.T) {
	g := newRig(t, "")
	conn := g.open(explicit).send("GET http://shop.example/ HTTP/1.1\r\nHost: x\r\n\r\n")
	conn.closeWrite()
	conn.reply().want(t, http.StatusOK, "origin")
	g.awaitNoConnections()
}

func TestWebSocket(t *testing.T) {
	g := newRig(t, "inspect_https: true")
	g.mux.HandleFunc("/socket", func(w http.ResponseWriter, r *http.Request) {
		conn, buffers, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		fmt.Fprintf(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: %s\r\n\r\nhello ", r.Header.Get("Upgrade"))
		_, _ = io.Copy(struct{ io.Writer }{conn}, buffers.Reader)
		fmt.Fprint(conn, " bye")
	})
	for _, conn := range []*wire{g.open(explicit), g.redirected(goodAddr + ":80"), g.connected("shop.example:443").secure(g.trust("shop.example"))} {
		conn.send("GET http://shop.example/socket HTTP/1.1\r\nHost: shop.example\r\nConnection: keep-alive, Upgrade\r\nUpgrade: websocket\r\n\r\nearly")
		if got := conn.reply().want(t, http.StatusSwitchingProtocols, ""); got.Header.Get("Upgrade") != "websocket" {
			t.Fatalf("the headers are %v", got.Header)
		}
		conn.expect(t, "hello early")
		conn.send("later").expect(t, "later")
		conn.closeWrite()
		conn.expect(t, " bye")
		_ = conn.expectEnd(t)
	}
	g.awaitNoConnections()
}

// noise returns size bytes that are the same each time.
func noise(size int64) io.Reader { return io.LimitReader(rand.NewChaCha8([32]byte{}), size) }

func checksum(r io.Reader) string {
	sum := crc32.NewIEEE()
	size, err := io.Copy(sum, r)
	return fmt.Sprint(size, sum.Sum32(), err)
}

func TestLargeTransfersTakeLittleMemory(t *testing.T) {
	const size = 96 << 20
	want := checksum(noise(size))
	for _, way := range []way{{"plain", "http", explicit, false}, {"inspected", "https", explicit, true}} {
		g := newRig(t, "inspect_https: true")
		g.mux.HandleFunc("/large", func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Sum", checksum(r.Body))
			_, _ = io.Copy(w, noise(size))
		})
		ctx, stop := context.WithCancel(t.Context())
		growth := watchHeap(ctx)
		req := must(http.NewRequest(http.MethodPost, way.url("/large"), noise(size)))
		req.ContentLength = size
		client := g.client(way.door, way.http2)
		client.Timeout = 0
		resp := must(client.Do(req)) //nolint:bodyclose // it is closed below
		if down := checksum(resp.Body); down != want || resp.Header.Get("Sum") != want {
			t.Errorf("%s: up %s, down %s, want %s", way.name, resp.Header.Get("Sum"), down, want)
		}
		resp.Body.Close()
		stop()
		if grown := <-growth; grown > size/3 {
			t.Errorf("%s: the live heap grew by %d MiB", way.name, grown>>20)
		}
	}
}

// watchHeap sends how far the live heap rose before ctx ended.
func watchHeap(ctx context.Context) <-chan int64 {
	start, growth := liveHeap(), make(chan int64, 1)
	go func() {
		peak := start
		for ; ctx.Err() == nil; time.Sleep(30 * time.Millisecond) {
			peak = max(peak, liveHeap())
		}
		growth <- peak - start
	}()
	return growth
}

func liveHeap() int64 {
	var memory runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&memory)
	return int64(memory.HeapAlloc + memory.StackInuse)
}
