"""One module a command, each with `run(flags)`. None imports another."""
