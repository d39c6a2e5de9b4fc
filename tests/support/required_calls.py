"""Twenty seeded requests for a call, to a model that cannot call tools."""

import json

import jsonschema
import openai

SCHEMAS = {
    "get_weather": {"city": {"type": "string", "maxLength": 20}, "unit": {"enum": ["celsius", "fahrenheit"]}},
    "set_timer": {"minutes": {"type": "integer", "minimum": 1, "maximum": 90}, "loud": {"type": "boolean"}},
}
TOOLS = [
    {
        "type": "function",
        "function": {
            "name": name,
            "parameters": {"type": "object", "properties": keys, "required": [*keys], "additionalProperties": False},
        },
    }
    for name, keys in SCHEMAS.items()
]
QUESTIONS = ["What is the weather in Paris?", "Set a loud timer for ten minutes."]


def client_for(url):
    return openai.OpenAI(base_url=f"{url}/v1", api_key="none", max_retries=0, timeout=600)


def valid_calls(url, tool_choice="required"):
    """How many of the twenty replies are one call that fits its schema."""
    schemas = {tool["function"]["name"]: tool["function"]["parameters"] for tool in TOOLS}
    valid = 0
    for seed in range(20):
        reply = client_for(url).chat.completions.create(
            model="any",
            messages=[{"role": "user", "content": QUESTIONS[seed % 2]}],
            tools=TOOLS,
            tool_choice=tool_choice,
            parallel_tool_calls=False,
            temperature=0.8,
            seed=seed,
            max_tokens=150,
        )
        for call in reply.choices[0].message.tool_calls or ():
            schema = schemas.get(call.function.name, False)
            valid += jsonschema.Draft202012Validator(schema).is_valid(json.loads(call.function.arguments))
    return valid
