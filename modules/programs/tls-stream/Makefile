NAME := tls-stream

include ../tls-workload/workload.mk
