"""The bus starts a device's network services on demand, and their tools then ask each how it is."""

from pinlab.scripting.dbus import ADDRESS, kernel_messages, start_bus

SERVICES = {
    "org.ofono": "/usr/sbin/ofonod --nodetach",
    "fi.w1.wpa_supplicant1": "/usr/sbin/wpa_supplicant -u",
    "org.freedesktop.Avahi": "/usr/sbin/avahi-daemon --no-chroot --no-drop-root",
    "net.connman": "/usr/sbin/connmand --nodaemon --nodnsproxy",
}
SEND = "dbus-send --system --print-reply"
# With what the answer must hold.
QUESTIONS = {
    f"{SEND} --dest=org.ofono / org.ofono.Manager.GetModems": "array [",
    f"{SEND} --dest=fi.w1.wpa_supplicant1 /fi/w1/wpa_supplicant1 org.freedesktop.DBus.Properties.GetAll "
    "string:fi.w1.wpa_supplicant1": "EapMethods",
    "avahi-resolve -4 --name machine.local": "127.0.0.1",
    "connmanctl state": "State = idle",
    "connmanctl clock": "TimeUpdates",
}
ENVIRONMENT = f"env LD_LIBRARY_PATH=/usr/local/lib DBUS_SYSTEM_BUS_ADDRESS={ADDRESS}"

machine.succeed(
    "echo avahi:*:901:901::/:/usr/sbin/nologin >>/etc/passwd; echo avahi:*:901: >>/etc/group",
    "mkdir -p /run/services /run/avahi-daemon /run/connman /var/lib/connman /var/lib/ofono",
    *(
        f"printf '[D-BUS Service]\\nName={name}\\nExec={command}\\n' >/run/services/{name}.service"
        for name, command in SERVICES.items()
    ),
)
start_bus(machine, lab.axes["bus"], "--config /etc/services-bus.conf", under=ENVIRONMENT)

with lab.region("start-up"):
    for name in SERVICES:
        machine.succeed(
            f"{ENVIRONMENT} {SEND} --dest=org.freedesktop.DBus / org.freedesktop.DBus.StartServiceByName "
            f"string:{name} uint32:0"
        )
    # They go on after taking their names. Idle time costs nothing.
    machine.sleep(2)
    for question, expected in QUESTIONS.items():
        assert expected in (answer := machine.succeed(f"{ENVIRONMENT} {question}")), (question, answer)

for name in ("ofonod", "wpa_supplicant", "avahi-daemon", "connmand"):
    machine.succeed(f"grep -q /usr/local/lib/libdbus-1 /proc/$(pgrep -o -x {name})/maps")
routed = kernel_messages(machine)
assert routed != 0, "the kernel could have routed messages, but routed none"

lab.record_counted("kernel_messages", routed or 0, "messages", better="neither")
lab.record_cost("daemon.instructions", process="dbus-daemon")
lab.record_cost("daemon.switches", event="switch", process="dbus-daemon")
