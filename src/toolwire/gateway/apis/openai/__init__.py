"""What Chat Completions and Responses share: some fields of a `request`, and the errors of a `reply`."""
