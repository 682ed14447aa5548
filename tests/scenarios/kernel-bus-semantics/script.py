"""Compares dbus-kernel with Debian's dbus, or runs dbus's own tests. A warning of the kernel fails the cell."""

import differential
import suite

from pinlab.scripting.kernel import require_no_warning

machine.succeed("insmod /usr/local/lib/modules/mcast.ko")
if lab.axes["build"] == "dbus-kernel-suite":
    suite.run(lab, machine)
else:
    differential.run(lab, machine)
machine.wait_until_succeeds("rmmod mcast", 60)
require_no_warning(lab, machine)
