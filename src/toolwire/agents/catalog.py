"""The agents. `spec` explains the blanks, and tests/agents runs each of them with these settings."""

from functools import partial

from toolwire.agents.endpoint import KEY_VARIABLE
from toolwire.agents.quoting import json_text, toml_text
from toolwire.agents.spec import Agent, AsFlags, AsJson, BelowContext, ConfigFile, OrElse

_indented_json = partial(json_text, indent=2)

# A field of each request, for an agent that ends its run when the token limit leaves it no call.
_GO_ON_AFTER_CUT = {"toolwire": {"hand_back_cut": True}}

_CLAUDE_ENVIRONMENT = {
    "ANTHROPIC_BASE_URL": "{url}",
    "ANTHROPIC_MODEL": "{model}",
    **{f"CLAUDE_CODE_USE_{cloud}": "" for cloud in ("BEDROCK", "VERTEX", "FOUNDRY")},
    # Subagents and small chores ask for these, and would otherwise get the gateway's first model.
    **{f"ANTHROPIC_DEFAULT_{tier}_MODEL": "{model}" for tier in ("FABLE", "OPUS", "SONNET", "HAIKU")},
    "CLAUDE_CODE_MAX_CONTEXT_TOKENS": "{context:d}",
    "CLAUDE_CODE_MAX_OUTPUT_TOKENS": "{output:d}",
    # Its margin would fill a small context, so it would compact again and again and then give up.
    # With this it waits for the gateway to say that the prompt is too long.
    "CLAUDE_CODE_DISABLE_UNKNOWN_MODEL_WINDOW_ENFORCEMENT": BelowContext(64_000, "1"),
    # The user's key for Anthropic must not go to the gateway. A key here would also need approval, unlike a token.
    "ANTHROPIC_API_KEY": "",
}
# These outrank the user's own settings file, which outranks the environment. They stand on a command line, so the key
# comes through a helper.
_CLAUDE_SETTINGS = {
    "env": {**_CLAUDE_ENVIRONMENT, "ANTHROPIC_AUTH_TOKEN": OrElse("{dummy_if_no_key}", "")},
    "apiKeyHelper": OrElse("printenv {key_variable}", "echo {dummy_if_no_key}"),
}
CLAUDE_CODE = Agent(
    name="claude",
    title="Claude Code",
    program="claude",
    package="@anthropic-ai/claude-code",
    environment={**_CLAUDE_ENVIRONMENT, "ANTHROPIC_AUTH_TOKEN": "{key_or_dummy}", KEY_VARIABLE: "{key}"},
    arguments=("--settings", AsJson(_CLAUDE_SETTINGS)),
    file=ConfigFile(
        "~/.claude/settings.json",
        _indented_json,
        {"env": {**_CLAUDE_ENVIRONMENT, "ANTHROPIC_AUTH_TOKEN": "{dummy_if_no_key}"}},
        key_variable="ANTHROPIC_AUTH_TOKEN",
    ),
)

_CODEX_CONFIG = {
    "model": "{model}",
    "model_provider": "toolwire",
    "model_context_window": "{context}",
    # Its turn ends at a refused prompt, and its own margin of a tenth can be less than one result of a tool.
    "model_auto_compact_token_limit": "{input}",
    "web_search": "disabled",  # It is a hosted tool.
    "model_providers": {
        "toolwire": {"name": "toolwire", "base_url": "{url}/v1", "wire_api": "responses", "env_key": "{key_variable}"}
    },
}
CODEX = Agent(
    name="codex",
    title="Codex",
    program="codex",
    package="@openai/codex",
    environment={KEY_VARIABLE: "{key}"},
    arguments=(AsFlags("-c", _CODEX_CONFIG),),
    file=ConfigFile("~/.codex/config.toml", toml_text, _CODEX_CONFIG),
)

# OpenCode and pi are told that every model takes images. The gateway knows which do, and gives the others a note.
_OPENCODE_CONFIG = {
    "model": "toolwire/{model}",
    "small_model": "toolwire/{model}",
    "provider": {
        "toolwire": {
            "npm": "@ai-sdk/openai-compatible",
            "env": ["{key_variable}"],
            "options": {"baseURL": "{url}/v1"},
            "models": {
                "{model}": {
                    "attachment": True,
                    "modalities": {"input": ["text", "image"], "output": ["text"]},
                    "limit": {"context": "{context}", "output": "{output}"},
                    "options": _GO_ON_AFTER_CUT,
                }
            },
        }
    },
}
OPENCODE = Agent(
    name="opencode",
    title="OpenCode",
    program="opencode",
    package="opencode-ai",
    environment={KEY_VARIABLE: "{key}", "OPENCODE_CONFIG_CONTENT": AsJson(_OPENCODE_CONFIG)},
    file=ConfigFile("~/.config/opencode/opencode.json", _indented_json, _OPENCODE_CONFIG),
)

_PI_PROVIDER = {
    "baseUrl": "{url}/v1",
    "api": "openai-completions",
    "apiKey": OrElse("${key_variable}", "{dummy_if_no_key}"),
    "models": [
        {
            "id": "{model}",
            "name": "{model}",
            "input": ["text", "image"],
            "cost": {"input": 0, "output": 0, "cacheRead": 0, "cacheWrite": 0},
            "contextWindow": "{context}",
            "maxTokens": "{output}",
            "samplingParams": _GO_ON_AFTER_CUT,
        }
    ],
}
PI = Agent(
    name="pi",
    title="pi",
    program="pi",
    package="@earendil-works/pi-coding-agent",
    environment={KEY_VARIABLE: "{key}", "TOOLWIRE_PI_PROVIDER": AsJson(_PI_PROVIDER)},
    arguments=("--extension", "{folder}/pi.mjs", "--model", "toolwire/{model}"),
    file=ConfigFile("~/.pi/agent/models.json", _indented_json, {"providers": {"toolwire": _PI_PROVIDER}}),
)

AI_SDK = Agent(
    name="ai-sdk",
    title="The AI SDK",
    environment={"OPENAI_BASE_URL": "{url}/v1", "OPENAI_API_KEY": "{key_or_dummy}", "OPENAI_MODEL": "{model}"},
)

AGENTS = {agent.name: agent for agent in (CLAUDE_CODE, CODEX, OPENCODE, PI, AI_SDK)}
