"""Every generated table of the manual, by name."""

from . import dbus, estimates, kernel_bus, method, network, stores, tls

TABLES = {
    table.name: table
    for module in (tls, method, estimates, stores, dbus, kernel_bus, network)
    for table in module.TABLES
}
