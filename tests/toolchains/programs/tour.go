// The tour in Go. toolchains.py says what each line must be.
package main

import (
	"errors"
	"fmt"
	"io"
	"math/big"
	"os"
	"time"
)

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func tourFiles() {
	data := make([]byte, 100000)
	for position := range data {
		data[position] = byte(position % 251)
	}
	check(os.Mkdir("/work/folder", 0o777))
	check(os.WriteFile("/work/folder/draft", data, 0o666))
	check(os.Rename("/work/folder/draft", "/work/folder/final"))

	file := must(os.Open("/work/folder/final"))
	must(file.Seek(1000, io.SeekStart))
	sum := 0
	for _, value := range must(io.ReadAll(file)) {
		sum += int(value)
	}
	fmt.Printf("file: %d bytes, sum %d\n", must(file.Stat()).Size(), sum)
	check(file.Close())

	entries := must(os.ReadDir("/work"))
	fmt.Printf("listing: %d entries, from %s to %s\n", len(entries), entries[0].Name(), entries[len(entries)-1].Name())
	check(os.RemoveAll("/work/folder"))
	_, err := os.Stat("/work/folder")
	fmt.Println("removed:", errors.Is(err, os.ErrNotExist))
}

func main() {
	fmt.Printf("arguments: %s|%s\ngreeting: %s\n", os.Args[1], os.Args[2], os.Getenv("GREETING"))
	fmt.Printf("stdin: %d bytes\n", len(must(io.ReadAll(os.Stdin))))
	tourFiles()
	start := time.Now()
	time.Sleep(20 * time.Millisecond)
	fmt.Println("slept:", time.Since(start) >= 20*time.Millisecond)

	primes := make(chan int64)
	go func() {
		for number := int64(2); number < 200000; number++ {
			if big.NewInt(number).ProbablyPrime(0) {
				primes <- number
			}
		}
		close(primes)
	}()
	count := 0
	for range primes {
		count++
	}
	fmt.Println("primes:", count)
	os.Exit(7)
}
