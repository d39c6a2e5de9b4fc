"""OpenAI's Responses.

tools      the kinds of tool that are not functions, there and back
sealing    reasoning in the opaque form that clients replay
history    input items into messages
request    the rest of a request
items      a part of the turn as an output item
reply      the response, and the events of its stream
"""
