"""What each coding agent must be told to use a running gateway, and how it is told without a change to its files.

    endpoint    asks the gateway for its model and context length
    quoting     values as JSON and TOML
    spec        what an `Agent` is: its variables, arguments and file, with blanks for the endpoint's facts
    catalog     the agents, as data
    launch      runs a command with an agent's settings
    pi.mjs      the extension through which pi takes a provider from the environment

A model's name comes from a server, so it stays a value until `quoting` writes it. A key goes only into the environment:
other users can read a command line, and a file outlives the run. This package uses only the standard library.
"""
