// SPDX-License-Identifier: MIT

//go:build amd64 || arm64

// Package pinlab marks a measured region, as pinlab.h does. Copy this folder into your module.
package pinlab

func begin(name *byte)
func end(name *byte)

// Region counts all that work does under name. Outside pinlab's exact back end it only runs it.
func Region(name string, work func()) {
	text := append([]byte(name), 0)
	begin(&text[0])
	defer end(&text[0])
	work()
}
