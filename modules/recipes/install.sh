# shellcheck shell=busybox disable=SC2154
# Installs `lab` with all that it builds from. Each of $parts goes to the matching line of $targets.
# shellcheck source=modules/recipes/common.sh
. "$common"

home=$out/share/pinlab
mkdir -p "$home/tests" "$out/bin" "$out/libexec"
# shellcheck disable=SC2086
set -- $targets
for part in $parts; do
	cp -RP "$part" "$home/$1"
	shift
done

# What scripts/bootstrap runs, for a host that lacks any of it.
mkdir "$out/libexec/tools"
for tool in awk cat cut grep head id mkdir mv readlink rm sed sh sha256sum sleep tail tar tr uname wget xz; do
	ln -s "$busybox" "$out/libexec/tools/$tool"
done
for program in bin/lab libexec/lab-vm; do
	cat >"$out/$program" <<END
#!/bin/sh
export PATH="\${PATH:+\$PATH:}$out/libexec/tools"
self=\$(readlink -f -- "\$0")
exec "\${self%/*/*}/share/pinlab/scripts/${program#*/}" "\$@"
END
	chmod 555 "$out/$program"
done

install -D -m 444 "$home/scripts/completion/lab.bash" "$out/share/bash-completion/completions/lab"
install -D -m 444 "$home/scripts/completion/lab.zsh" "$out/share/zsh/site-functions/_lab"
install -D -m 444 "$home/scripts/completion/lab.fish" "$out/share/fish/vendor_completions.d/lab.fish"
