"""OpenAI's Responses.

builtin      `shell`, `local_shell` and `apply_patch` as functions, there and back
results      what those three return, as text
definitions  each kind of tool as a function
tools        which tools the prompt lists, and which the history loads
choice       `tool_choice`
options      `reasoning` and `text`
sealing      reasoning in the opaque form that clients replay
history      input items into messages
request      the rest of a request
echo         what a response repeats of its request
calls        a call's arguments as its item holds them
items        a part of the turn as an output item
reply        the response, and the events of its stream
stored       a request that refers to stored responses, and a response to be stored
"""
