# shellcheck shell=busybox disable=SC2154
# Installs `lab` with all that it builds from. Each of $parts goes to the matching line of $targets.
# shellcheck source=modules/recipes/common.sh
. "$common"

home=$out/share/pinlab
mkdir -p "$home/tests" "$out/bin" "$out/libexec"
# shellcheck disable=SC2086
set -- $targets
for part in $parts; do
	cp -a "$part" "$home/$1"
	shift
done
ln -s ../share/pinlab/scripts/lab "$out/bin/lab"
ln -s ../share/pinlab/scripts/lab-vm "$out/libexec/lab-vm"

install -D -m 444 "$home/scripts/completion/lab.bash" "$out/share/bash-completion/completions/lab"
install -D -m 444 "$home/scripts/completion/lab.zsh" "$out/share/zsh/site-functions/_lab"
install -D -m 444 "$home/scripts/completion/lab.fish" "$out/share/fish/vendor_completions.d/lab.fish"
