"""What `lab check` runs: linters, the flake's checks, and the tests."""
