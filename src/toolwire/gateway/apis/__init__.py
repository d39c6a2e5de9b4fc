"""One module a protocol: it reads a body into a `Request`, and writes events in its own shape."""
