"""GnuPG imports Debian's keys into an empty store, lists them in three ways, and works out whom to trust."""

from key_store import KeyStore, first_keys

keys = first_keys(machine, int(lab.axes["keys"]))
store = KeyStore(machine, lab, lab.axes["store"])

store.measure("import", f"--import {keys.file}")
store.check_format()

store.measure("list-keys", "--list-keys")
assert store.listed_keys() == keys.fingerprints, "the store lists other keys than it was given"

store.measure("fast-list-sigs", "--fast-list-mode --list-sigs")
signatures = store.count_lines("^(sig|rev):")

# Only here is each signer looked up, and most are not in the store.
READS = {"x86_64": (0, 17), "aarch64": (63, 67)}[lab.arch]
with lab.perf(machine, "list-sigs"), lab.bpftrace(machine, "reads.bt", *READS):
    store.measure("list-sigs", "--list-sigs")
assert store.listed_keys() == keys.fingerprints, "the store lists other keys with their signatures"
assert store.count_lines("^(sig|rev):") == signatures, "the two listings of signatures differ"
lab.record("signatures", signatures, "signatures", better="neither")
lab.record("unknown_signers", store.unknown_signers(), "keys", better="neither")

# Without a trusted key there would be no web of trust to walk.
store.trust_everyone(ultimately=store.busiest_signer())
store.measure("check-trustdb", "--check-trustdb")
lab.record("valid_keys", store.valid_keys(), "keys", better="neither")

store.record_counts()
