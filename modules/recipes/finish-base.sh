# shellcheck shell=busybox
# Ends the unpacking of a node's root: mount points, and the accounts that daemons expect.
mkdir -p dev proc sys run tmp root home var/lib var/log var/tmp usr/local/bin
rm -rf var/run
ln -s ../run var/run
id=100
for account in messagebus systemd-journal systemd-network systemd-timesync tcpdump; do
	echo "$account:*:$id:$id::/nonexistent:/usr/sbin/nologin" >>etc/passwd
	echo "$account:*:$id:" >>etc/group
	id=$((id + 1))
done
echo "user:*:1000:1000::/tmp:/bin/bash" >>etc/passwd
echo "user:*:1000:" >>etc/group
