NAME := tls-records

include ../tls-workload/workload.mk
