NAME := tls-handshake

include ../tls-workload/workload.mk
