// Parses, formats and compresses generated Go source, with the standard library and its garbage collector.
package main

import (
	"bytes"
	"compress/flate"
	"fmt"
	"go/format"
	"hash/crc32"
	"os"
	"runtime"
	"strconv"
)

const function = `// f%[1]d folds a list.
func f%[1]d(items []int,seen map[string]int)(total int){
for i,item:=range items{ switch{case item%%%[2]d==0: total+=item<<2|i
case i>%[1]d: seen["key %[2]d"]++ ;default: total-=f%[2]d(items[i+1:],seen)} }
return total*%[2]d}
`

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func main() {
	runtime.GOMAXPROCS(1) // as in Wasm
	for round := range must(strconv.Atoi(os.Args[1])) {
		source := bytes.NewBufferString("package sample\n")
		for i := range 300 {
			fmt.Fprintf(source, function, i, (i*7919+round)%300+1)
		}
		formatted := must(format.Source(source.Bytes()))
		var packed bytes.Buffer
		writer := must(flate.NewWriter(&packed, flate.DefaultCompression))
		must(writer.Write(formatted))
		must(0, writer.Close())
		// The packed size is not printed, since it may differ between versions of Go.
		unpacked := new(bytes.Buffer)
		must(unpacked.ReadFrom(flate.NewReader(&packed)))
		fmt.Println(unpacked.Len(), crc32.ChecksumIEEE(unpacked.Bytes()))
	}
}
