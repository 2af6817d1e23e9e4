"""Options that several commands share. Each dataclass is a group: see `fastmeta.cli.option_groups`."""
