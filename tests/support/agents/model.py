"""A scripted model with a context, for an `Upstream`. Only this ever drives an agent that can run commands."""

from dataclasses import replace

from tests.support.upstream import Reply

CONTEXT = 32768
ANSWER = "The work is done."
SUMMARY = "So far the logs were read."
_BYTES_A_TOKEN = 4


def _refusal(tokens):
    message = f"This model's maximum context length is {CONTEXT} tokens. Your prompt has {tokens} input tokens."
    return Reply(status=400, error={"error": {"message": message}})


class ScriptedModel:
    """`turns` yields the model's turns, after which it answers. `prompts` has the prompt of each."""

    def __init__(self, turns):
        self.prompts = []
        self._turns = iter(turns)

    def __call__(self, body):
        prompt = body["prompt"]
        tokens = len(prompt.encode()) // _BYTES_A_TOKEN
        if tokens >= CONTEXT:
            return _refusal(tokens)
        if _is_chore(prompt):
            reply = f"<summary>{SUMMARY}</summary>"
        else:
            self.prompts.append(prompt)
            reply = next(self._turns, ANSWER)
        return replace(reply if isinstance(reply, Reply) else Reply(reply), size=64, prompt_tokens=tokens)


def _is_chore(prompt):
    """A title or a summary. Claude Code keeps its tools for those, and forbids them at the end."""
    return "<tools>" not in prompt or "Do NOT call any tools" in prompt[-400:]
