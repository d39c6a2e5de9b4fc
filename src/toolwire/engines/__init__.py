"""Engines: one file each, behind the contract in `base`. `connect` picks and opens one."""
