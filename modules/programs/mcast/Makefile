include ../kernel-module/module.mk
