"""The one machine that reads every format."""
