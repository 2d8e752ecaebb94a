// The workloads on Go. Each does the work of weft-bench's row of the same name.
// The program runs one row in turns, as tools/compare/programs.py describes.
package main

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"os"
	"runtime"
	"runtime/debug"
	"strconv"
	"strings"
	"sync"
	"time"
)

// A round returns its number of operations, as its goroutines counted them.
type row struct {
	operations int
	round      func(operations int) int
}

var rows = map[string]row{
	"yield":        {2_000_000, yield},
	"spawn_join":   {1_000_000, spawnJoin},
	"timeout":      {500_000, timeout},
	"ping_pong":    {1_000_000, pingPong},
	"channel_mpmc": {1_000_000, channelMpmc},
	"mutex":        {1_000_000, mutex},
}

func yield(operations int) (done int) {
	for ; done < operations; done++ {
		runtime.Gosched()
	}
	return done
}

func spawnJoin(operations int) int {
	ran := make([]byte, operations)
	var children sync.WaitGroup
	children.Add(operations)
	for i := range ran {
		go func(mark *byte) {
			*mark = 1
			children.Done()
		}(&ran[i])
	}
	children.Wait()
	return bytes.Count(ran, []byte{1})
}

func timeout(operations int) (inTime int) {
	for i := 0; i < operations; i++ {
		limited, cancel := context.WithTimeout(context.Background(), time.Minute)
		runtime.Gosched()
		if limited.Err() == nil {
			inTime++
		}
		cancel()
	}
	return inTime
}

func pingPong(operations int) (ball int) {
	ping, pong := make(chan int), make(chan int)
	go func() {
		for ball := range ping {
			pong <- ball + 1
		}
	}()
	for i := 0; i < operations; i++ {
		ping <- ball
		ball = <-pong
	}
	close(ping)
	return ball
}

// Runs body in count goroutines, and waits for them.
func together(count int, body func()) {
	var group sync.WaitGroup
	group.Add(count)
	for i := 0; i < count; i++ {
		go func() {
			body()
			group.Done()
		}()
	}
	group.Wait()
}

func channelMpmc(operations int) (total int) {
	const sides = 4
	channel, sums := make(chan int, 64), make(chan int, sides)
	for i := 0; i < sides; i++ {
		go func() {
			sum := 0
			for number := range channel {
				sum += number
			}
			sums <- sum
		}()
	}
	together(sides, func() {
		for i := 0; i < operations/sides; i++ {
			channel <- 1
		}
	})
	close(channel)
	for i := 0; i < sides; i++ {
		total += <-sums
	}
	return total
}

func mutex(operations int) (counter int) {
	const goroutines = 100
	var lock sync.Mutex
	together(goroutines, func() {
		for i := 0; i < operations/goroutines; i++ {
			lock.Lock()
			counter++
			lock.Unlock()
		}
	})
	return counter
}

// Returns the nanoseconds for each operation.
func (r row) turn(seconds float64) float64 {
	start, done := time.Now(), 0
	for done == 0 || time.Since(start).Seconds() < seconds {
		if result := r.round(r.operations); result != r.operations {
			log.Fatalf("wrong result: %d, not %d", result, r.operations)
		}
		done += r.operations
	}
	return float64(time.Since(start).Nanoseconds()) / float64(done)
}

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: run WORKERS ROW")
	}
	workers, err := strconv.Atoi(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	chosen, found := rows[os.Args[2]]
	if !found {
		log.Fatal("no row is named ", os.Args[2])
	}
	runtime.GOMAXPROCS(workers)
	debug.SetGCPercent(400) // The live heap is tiny, so by default the collector would run every 4 MB.
	fmt.Println("Go", strings.TrimPrefix(runtime.Version(), "go"))
	for {
		var seconds float64
		if _, err := fmt.Scan(&seconds); err != nil {
			return
		}
		fmt.Printf("{\"ns\": %g}\n", chosen.turn(seconds))
	}
}
