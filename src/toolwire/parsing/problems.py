"""Every repair and loss that a parser reports. The codes are stable."""

REPAIRS = {
    "missing_wrapper": "The call lacked its opening wrapper.",
    "missing_closer": "A closing tag was missing.",
    "python_spelling": "Python spellings stood in JSON.",
    "raw_newline": "A string held a raw newline or another control character.",
    "invalid_escape": "A backslash in a string began no escape, and was kept.",
    "trailing_comma": "A comma stood before a closing bracket.",
    "noise": "Text that belongs to no call stood inside the wrapper, and was left out.",
    "missing_arguments": "A call to a tool that has no parameters left out its empty arguments.",
    "mangled_id": "The call's id was mangled, but matched exactly one declared tool.",
    "recovered_call": "The call was damaged, but had one reading that fits a declared tool.",
}

CODES = REPAIRS | {
    "malformed_call": "The call could not be read.",
    "truncated_call": "The output was cut inside a call or a marker.",
    "undeclared_tool": "The call names a tool that was not declared.",
    "unknown_recipient": "A message went to a recipient that is no declared tool, and was left out.",
    "missing_required": "The call lacks a required argument.",
    "undeclared_argument": "The call has an argument that its tool does not declare.",
    "type_mismatch": "A value does not fit its type, and is passed on as it was written.",
    "ambiguous_value": "A raw value holds a closer that it did not open. It was kept in it.",
    "duplicate_key": "An argument was given twice with the same value, and is passed on once.",
    "stray_marker": "A marker stood in the answer, where it has no place, and was kept as text.",
    "undecided_call": "A call may be only talk, and was cut, too long to hold, or amid prose. It stays text.",
    "dropped_text": "Text came after the end of the turn, and was left out.",
}
