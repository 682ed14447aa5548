# shellcheck shell=busybox disable=SC2154
# $unpack and then $pack, keeping only the image: for large packages whose files nothing reads outside a guest.
# shellcheck source=modules/recipes/common.sh
. "$common"

mkdir unpacking packing
(cd unpacking && out=$scratch/tree "$busybox" sh "$unpack")
# The modes that a store would leave.
find tree -type f -perm -100 -exec chmod 555 {} +
find tree -type f ! -perm -100 -exec chmod 444 {} +
(cd packing && tree=$scratch/tree "$busybox" sh "$pack")
