"""An HTTP server in front of an engine: three APIs, one neutral request, one pipeline."""
