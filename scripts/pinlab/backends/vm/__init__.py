"""A QEMU guest per node, booting systemd, as in a NixOS test."""
