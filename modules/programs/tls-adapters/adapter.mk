# Included by a program that uses the adapters. Gives ADAPTER_SOURCE, ADAPTER_CFLAGS and ADAPTER_LIBS for SUBJECT.
ADAPTER_DIR := $(dir $(lastword $(MAKEFILE_LIST)))
ADAPTER_SOURCE := $(ADAPTER_DIR)$(SUBJECT).c

ifeq ($(wildcard $(ADAPTER_SOURCE)),)
$(error SUBJECT must be one of: $(basename $(notdir $(wildcard $(ADAPTER_DIR)*.c))))
endif

ADAPTER_CFLAGS := -I$(ADAPTER_DIR) $(shell pkg-config --cflags $(SUBJECT))
ADAPTER_LIBS := $(shell pkg-config --libs $(SUBJECT))

ifeq ($(strip $(ADAPTER_LIBS)),)
$(error pkg-config does not find $(SUBJECT))
endif
