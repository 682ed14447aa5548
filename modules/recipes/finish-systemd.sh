# shellcheck shell=busybox
# Ends the unpacking of the systemd layer: starts the backdoor, and masks what only costs boot time.
units=etc/systemd/system
mkdir -p $units/multi-user.target.wants
ln -s ../backdoor.service $units/multi-user.target.wants/
ln -s ../pinlab-network.service $units/multi-user.target.wants/
ln -sf /usr/lib/systemd/system/multi-user.target $units/default.target
for unit in getty.target serial-getty@.service ldconfig.service modprobe@.service kmod-static-nodes.service \
	dev-hugepages.mount sys-kernel-config.mount sys-fs-fuse-connections.mount proc-sys-fs-binfmt_misc.automount \
	systemd-binfmt.service systemd-firstboot.service systemd-journal-catalog-update.service \
	systemd-machine-id-commit.service systemd-modules-load.service systemd-random-seed.service \
	systemd-remount-fs.service systemd-sysusers.service systemd-tmpfiles-setup-dev.service \
	systemd-tmpfiles-setup-dev-early.service systemd-update-done.service systemd-journal-flush.service \
	systemd-sysctl.service systemd-user-sessions.service systemd-tmpfiles-clean.timer tmp.mount; do
	ln -s /dev/null "$units/$unit"
done
rm -r usr/lib/systemd/system-generators
# logind starts when it is first asked for, and nothing bars logins during boot.
rm usr/lib/systemd/system/multi-user.target.wants/systemd-logind.service usr/lib/tmpfiles.d/systemd-nologin.conf
# The driver's shared folders are in /tmp, which must not be cleaned at boot.
rm -f usr/lib/tmpfiles.d/tmp.conf
