#!/bin/sh
# An administrator looks at the machine, runs a service and stops it again.
set -eu
# As root, systemctl would go around the bus.
export SYSTEMCTL_FORCE_BUS=1

hostnamectl status
timedatectl show
loginctl list-sessions
systemctl list-units
systemd-run --unit errand sleep 600
systemctl status errand
systemctl restart errand
systemctl stop errand
systemd-run --wait true
