// SPDX-License-Identifier: MIT

//go:build !amd64 && !arm64

package pinlab

// Region only runs work on this architecture.
func Region(name string, work func()) { work() }
