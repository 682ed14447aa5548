# shellcheck shell=sh
# What a user does on a host, as a function for each column of the matrix. Each starts in an empty folder.
lab() { "$PINLAB/scripts/lab" "$@"; }
one_cell="tls-throughput --with tls=openssl --seeds 1"
flakes="path:$PINLAB git+file://$PINLAB"

# The template's lab, whose scenario is to run on every back end.
on_every_backend() { sed -i 's/^backends = .*/backends = ["exact", "vm", "native"]/' own/tests/scenarios/*/scenario.toml; }

# refused TEXT COMMAND...
refused() {
  text=$1
  shift
  if "$@" >said 2>&1; then return 1; fi
  cat said
  grep -q -e "$text" said
}

step_advice() {
  PINLAB_CACHE=$PWD/empty lab list 2>said
  head -n 4 said | grep 'set PINLAB_MIRROR'
}

step_read_only() {
  refused 'set PINLAB_CACHE' env -u PINLAB_CACHE "$PINLAB/scripts/lab" list
  refused '--out' env -C "$PINLAB" scripts/lab run
}

step_flake_check() {
  nix flake new -t "path:$PINLAB" own
  sed -i "s|flake:pinlab|path:$PINLAB|" own/flake.nix
  on_every_backend
  nix flake check --print-build-logs ./own 2>said || { cat said && false; }
  if grep "preserve ownership" said; then return 1; fi
  nix flake check --no-build "$PINLAB"
}

step_nix_run() {
  for flake in $flakes; do nix run "$flake" -- list | grep tls-throughput; done
}

step_nix_develop() {
  for flake in $flakes; do nix develop "$flake" --command lab list | grep tls-throughput; done
}

step_nix_profile() {
  for flake in $flakes; do
    nix profile install --profile "$PWD/${flake%%:*}" "$flake"
    env PATH= "$PWD/${flake%%:*}/bin/lab" list | grep tls-throughput
  done
}

step_lab_nix() {
  lab nix run "path:$PINLAB" -- list | grep tls-throughput
}

step_guix_build() {
  "$(guix build -f "$PINLAB/guix.scm")/bin/lab" init own
  on_every_backend
  for name in inih parse-ini-exact parse-ini-native parse-ini-vm; do
    guix build -L "$PINLAB/modules/guix" -e "(begin (use-modules (guix packages) (pinlab packages) (srfi srfi-1))
      (find (lambda (one) (equal? (package-name one) \"pinlab-$name\")) (lab-packages (lab (roots '(\"$PWD/own\"))))))"
  done
}

# Guix's own channel is a stand-in here, and the pull must stop at the first download that Guile is built from.
step_guix_pull() {
  mkdir -p guix/build-aux
  # shellcheck disable=SC2016
  echo '(use-modules (guix gexp))
    (lambda _ (gexp->derivation "guix" #~(symlink #$(computed-file "guix-command" #~(mkdir #$output)) #$output)))' \
    >guix/build-aux/build-self.scm
  git -C guix init -q -b main
  git -C guix add .
  git -C guix -c user.name=test -c user.email=test@localhost commit -qm all
  echo "(list (channel (name 'guix) (url \"$PWD/guix\") (branch \"main\"))
              (channel (name 'pinlab) (url \"$PINLAB\") (branch \"main\")))" >channels.scm
  refused "Updating channel 'pinlab'" guix pull --disable-authentication -C channels.scm -p profile
  grep -e -pinlab.drv said
  grep 'failed to produce output path' said
  guix repl -- "$PINLAB/tests/hosts/load-channel.scm" "$PINLAB/modules/guix" | grep pinlab-stock-openssl
}

# shellcheck disable=SC2086
step_lab_run() {
  lab doctor
  lab run $one_cell --trace none --out counted
}

step_measure() {
  lab measure --fresh --seeds 1 --out counted --copy "$PINLAB/LICENSE" -- gzip LICENSE
}

step_native() {
  lab measure --backend native --budget 0 --copy "$PINLAB/README.org" -- sh -c 'gzip README.org; echo >>/etc/passwd'
  lab run tls-throughput --with tls=openssl-3.0 --backend native --budget 0 --seeds 1
}

step_own_lab() {
  lab init own
  cd own || return
  lab run parse-ini --with build=inih --seeds 1 --out ../counted
  lab run parse-ini --with build=inih --seeds 1 --flags inih=-O0 --out ../after
  lab compare ../counted ../after | grep ini_parse
}

step_gate() {
  git init -q -b main .
  echo 'int main(void) { for (volatile int turn = 0; turn < 100000; turn++); }' >toy.c
  echo 'toy: toy.c' >Makefile
  git add .
  git -c user.name=test -c user.email=test@localhost commit -qm all
  sed -i s/100000/200000/ toy.c
  refused 'toy.c:1' lab gate main --source toy=. -- toy
}

step_lab_vm() {
  lab vm -- hostname | grep -x default
}
