"""What a vLLM that is too old imports for either parser. The error stops the server as it starts."""

from toolwire.errors import ToolwireError
from toolwire.plugins.vllm import version_refusal

raise ToolwireError(version_refusal())
