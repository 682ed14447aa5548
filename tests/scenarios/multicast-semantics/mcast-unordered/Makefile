MODULE_SOURCE = $(abspath ../mcast)
include ../kernel-module/module.mk

modules: mutated
mutated:
	patch -d $(MODULE_SOURCE) -p1 --fuzz=0 <mutation.patch
