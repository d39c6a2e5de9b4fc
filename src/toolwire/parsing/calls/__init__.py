"""From an opener to the end of its calls: `section.open`, then `call.open body call.close` for each, `section.close`.

The turn hands over at an opener and gets a verdict back. A reader that meets a fault raises `BrokenCall`, and one
place, `CallReader.read`, decides whether that makes the call cut, recovered, malformed, or no call at all. Repairs are
only noted while a call is read, and are reported once it is complete. Unless the verdict is ABSENT, all the text that
was read is accounted for: as calls, as content, or in a problem.

    ids, call   the tool's name in a mangled id; the call being read, and the rules on names and repairs
    settling    the last look at a call's arguments, beside its tool's schema
    boundaries  the markers that show that a call is over
    rereading   giving a failed call to `recovery`, and emitting what that finds
    bodies/     a reader for each kind of body, and the table of them
    plan        one variant of a syntax, compiled
    aftermath   what follows a call: the remains of closers, or signs that it has not ended
    pending     the text that turns out to be no call
    reader      one call, from its head to its closer, and its verdict
    section     a run of calls, and whatever else stands inside their wrapper
"""
