"""Where a cell's nodes run. Each back end implements `base.Backend`."""
