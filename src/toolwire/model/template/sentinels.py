"""The words that probes put through a template. No template holds one, so each can be found in the render."""

ASK = "Qask7"
AGAIN = "Qagain7"
ANSWER = "Qanswer7"
SYSTEM = "Qsystem7"
LATE = "Qlate7"  # A system message in mid-conversation.
RESULT = "Qresult7"
THOUGHT = "Qthought7"
REMARK = "Qremark7"  # Content beside a call.
ABOUT = "Qabout7"  # A tool's description.

NAMES = ("zqfirst", "zqsecond", "zqthird")
IDS = ("Zqidfirst", "Zqidagain", "Zqidthird")  # Nine letters, as the strictest template demands.
KEYS = ("zqkeya", "zqkeyb")  # In alphabetical order, which some templates impose.
VALUES = ("Zqvaluea", "Zqvalueb")
NUMBER = 86753
