# shellcheck shell=bash
# router.sh SNOOPING GROUP SOURCE...: bridges the router's ports, and routes the group from each source to them.
set -eu
snooping=$1 group=$2
shift 2

# The bridge is the querier. It floods until its first query has had time to be answered, here one second.
ip link add br0 type bridge mcast_snooping "$snooping" mcast_querier 1 mcast_igmp_version 3 mcast_mld_version 2 \
	mcast_query_response_interval 100
echo 0 >/proc/sys/net/ipv6/conf/br0/accept_dad
for port in eth2 eth3 eth4 eth5 eth6; do
	addresses=$(ip -o address show dev $port scope global | awk '{ print $4 }')
	ip address flush dev $port
	ip link set $port master br0
	for address in $addresses; do ip address add "$address" dev br0; done
done
ip link set br0 up

{
	echo "phyint eth1 enable"
	echo "phyint br0 enable"
	for source; do echo "mroute from eth1 source $source group $group to br0"; done
} >/etc/smcroute.conf
smcrouted -n -N -f /etc/smcroute.conf </dev/null >/var/log/smcroute.log 2>&1 &
