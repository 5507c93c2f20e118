// SPDX-License-Identifier: GPL-2.0
package main

import (
	"fmt"
	"syscall"
)

type queue struct{ ends [2]int }

func (q *queue) take(into []byte) {
	syscall.Read(q.ends[0], into) // label: read
}

//go:noinline
func serve(q *queue) {
	fmt.Println("ready")
	q.take(make([]byte, 1)) // label: serve
}

func main() {
	var q queue

	syscall.Pipe(q.ends[:])
	serve(&q) // label: main
}
